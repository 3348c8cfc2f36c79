"""`cellwright inspect`"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from cellwright.arguments import LogSource, as_logs
from cellwright.readers import NO_OPTIONS
from cellwright_models.errors import InputError
from cellwright_models.estimator import Training
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.recipe import BUILT_IN, load_recipe
from cellwright_models.registry import ESTIMATORS
from cellwright_models.shortages import naming_shortages
from cellwright_models.soc.dumps import corrections


@dataclass(frozen=True)
class Cycle:
    kind: str
    start_s: float
    duration_s: float
    charge_ah: float


@dataclass(frozen=True)
class Inspection:
    name: str
    origin: dict[str, str]
    rows: int
    duration_s: float
    period_s: float | None
    """The median interval."""
    ranges: dict[str, tuple[float, float]]
    gaps: int
    gap_s: float
    repeated_times: int
    charged_ah: float
    discharged_ah: float
    counter_mismatch: float | None
    """The largest distance between our count and the instrument's own, as a share of all charge moved."""
    repairs: tuple[str, ...]
    cycles: list[Cycle]
    recipes: dict[str, str | None]
    """For each built-in recipe, why this log alone cannot train it, or None if it can."""
    corrections: list[dict[str, Any]]
    """In a recorder's dump: the row, time, SOC before and after, and reason of each."""


@naming_shortages()
def inspect(logs: LogSource | Sequence[LogSource], options: LogOptions = NO_OPTIONS) -> list[Inspection]:
    """What was read and repaired in each log, the cycles found, and what it can train."""
    return [_inspect(log) for log in as_logs(logs, options)]


def counter_mismatch(log: Log) -> float | None:
    """Gaps are left out, since only the instrument knows what flowed in them."""
    if "net_capacity" not in log.extra or not log.charge_ah.any():
        return None
    ours_ah, theirs_ah = np.diff(log.charge_ah), np.diff(log.extra["net_capacity"])
    theirs_ah[log.gaps - 1] = 0
    return float(np.abs(np.nancumsum(ours_ah - theirs_ah)).max() / np.abs(ours_ah).sum())


def _inspect(log: Log) -> Inspection:
    interval_s, step_ah = np.diff(log.time_s), np.diff(log.charge_ah)
    columns = {"voltage": log.voltage_v, "current": log.current_a, "temperature": log.temperature_degc, **log.extra}
    ends = [(each.kind, each.start, each.stop - 1) for each in log.records]
    return Inspection(
        name=log.name,
        origin=dict(log.origin),
        rows=len(log),
        duration_s=float(log.time_s[-1] - log.time_s[0]),
        period_s=float(np.median(interval_s)) if len(interval_s) else None,
        ranges={
            name: (float(np.nanmin(each)), float(np.nanmax(each)))
            for name, each in columns.items()
            if np.isfinite(each).any()
        },
        gaps=len(log.gaps),
        gap_s=float(interval_s[log.gaps - 1].sum()),
        repeated_times=int((interval_s == 0).sum()),
        charged_ah=float(step_ah[step_ah > 0].sum()),
        discharged_ah=abs(float(step_ah[step_ah < 0].sum())),
        counter_mismatch=counter_mismatch(log),
        repairs=log.repairs,
        cycles=[
            Cycle(
                kind,
                float(log.time_s[first]),
                float(log.time_s[last] - log.time_s[first]),
                float(log.charge_ah[last] - log.charge_ah[first]),
            )
            for kind, first, last in ends
        ],
        recipes={name: _obstacle(name, log) for name in BUILT_IN},
        corrections=[
            asdict(each) | {"time_s": float(log.time_s[each.row - 1])}
            for each in (corrections(log.dump) if log.dump else ())
        ],
    )


def _obstacle(name: str, log: Log) -> str | None:
    recipe = load_recipe(name)
    try:
        for estimator, settings in recipe.settings.items():
            ESTIMATORS[estimator].check(settings, Training([log], recipe.cell, recipe.seed))
    except InputError as error:
        return str(error).removeprefix(f"{log.name}: ")
    return None
