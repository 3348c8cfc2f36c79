"""Labelled recordings, and the faults of sensors and of starting that a gauge is trained and scored under."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.logs.log import Log


@dataclass(frozen=True, eq=False)
class Run:
    log: Log
    soc: Floats
    capacity_ah: float | None = None
    """What SOC is a share of, in one cycle of a cell whose gauge learns that."""

    def rows(self, rows: slice) -> "Run":
        return Run(self.log.rows(rows), self.soc[rows], self.capacity_ah)


@dataclass(frozen=True)
class Condition:
    boot: float = 0.0
    """The share of the run's time that has passed when the gauge starts."""
    voltage_v: float = 0.0
    current_a: float = 0.0
    temperature_degc: float = 0.0

    def apply(self, run: Run) -> Run:
        time_s = run.log.time_s
        run = run.rows(slice(int(np.searchsorted(time_s, time_s[0] + self.boot * np.ptp(time_s))), None))
        log = run.log
        faulty = replace(
            log,
            voltage_v=log.voltage_v + self.voltage_v,
            current_a=log.current_a + self.current_a,
            temperature_degc=log.temperature_degc + self.temperature_degc,
        )
        return Run(faulty, np.clip(run.soc, 0, 1), run.capacity_ah)


@dataclass(frozen=True)
class Trial:
    """Conditions that give one figure: that of the worst, or their mean."""

    title: str
    conditions: tuple[Condition, ...]
    takes_worst: bool = True

    def apply(self, runs: Sequence[Run]) -> list[list[Run]]:
        """By condition, then by run."""
        return [[each.apply(run) for run in runs] for each in self.conditions]


def trials(offset_a: float) -> dict[str, Trial]:
    signs = itertools.product((1, -1), repeat=3)
    return {
        "clean": Trial("Clean", (Condition(),)),
        "offset": Trial(
            f"Offset of {1000 * offset_a:g} mA, worse sign",
            tuple(Condition(current_a=sign * offset_a) for sign in (1, -1)),
        ),
        "cold_boot": Trial("Cold boot at 25, 50 and 75 %", tuple(map(Condition, (0.25, 0.5, 0.75))), takes_worst=False),
        "all_offsets": Trial(
            f"4 mV, {2200 * offset_a:g} mA and 5 degC, worst signs",
            tuple(Condition(0, 0.004 * v, 2.2 * offset_a * i, 5 * t) for v, i, t in signs),
        ),
    }


def rmse_points(estimate: Floats, run: Run) -> float:
    """NaN if no row has both."""
    error = (estimate - run.soc)[np.isfinite(estimate + run.soc)]
    return 100 * float(np.sqrt(np.mean(error**2))) if len(error) else np.nan


def trial_figure(trial: Trial, errors: Floats) -> float:
    """From each run's RMSE, as (conditions, runs)."""
    scored = np.isfinite(errors)
    means = np.where(scored, errors, 0).sum(axis=1)[scored.any(axis=1)] / scored.sum(axis=1)[scored.any(axis=1)]
    return float(means.max() if trial.takes_worst else means.mean()) if len(means) else np.nan
