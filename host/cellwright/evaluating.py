"""`cellwright evaluate`"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.arguments import GaugeSource, LogSource, Progress, as_gauge, as_logs, silent
from cellwright.output_files import writing
from cellwright.pages import claim_page
from cellwright.readers import NO_OPTIONS
from cellwright.scoring.capacity import score_ageing
from cellwright.scoring.fleet import score_vehicle
from cellwright.scoring.soc import score_trials
from cellwright.scoring.spread import score_pack
from cellwright.scoring.voltage import score_model
from cellwright_hil.bench import Bench
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.soc.runs import Run


@dataclass(frozen=True)
class Evaluation:
    gauge_hash: str
    logs: list[str]
    notes: list[str]
    trials: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of SOC."""
    ageing: list[dict[str, Any]] = field(default_factory=list)
    """For each log with a full discharge: its `name`, and figures for `one_window`, `whole_log` and `life`."""
    packs: list[dict[str, Any]] = field(default_factory=list)
    """For each log with a spread: its `name`, the forecast's `figures` and `coverage`, and its `alarms`."""
    vehicles: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For the fleet recipe: each log's errors while driving, and its baseline's."""
    voltage: dict[str, Any] = field(default_factory=dict)
    """For the qgan recipe: its `runs`, its SOC after a `cold_boot`, and its `limits` if it has ratings."""


def evaluate(
    gauge: GaugeSource,
    logs: LogSource | Sequence[LogSource],
    *,
    offset_ma: float = 50,
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Evaluation:
    """Score the host build: SOC under each condition beside its baselines, and whatever else the gauge has."""
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect_logs(logs)
        write_page = claim_page(outputs, report)
        _check_request(gauge := as_gauge(gauge), offset_ma)
        outputs.protect_logs(loaded := as_logs(logs, options, gauge.recipe.log))
        result = _evaluate(gauge, loaded, offset_ma, progress)
        write_page("evaluation", result, gauge, loaded)
    return result


def _check_request(gauge: Gauge, offset_ma: float) -> None:
    if not {"soc", "capacity", "spread", "fleet", "qgan"} & gauge.models.keys():
        raise InputError("evaluate has no protocol for this recipe. Score the gauge with `cellwright replay`.")
    if "pack" in gauge.models and "spread" not in gauge.models:
        raise InputError("evaluate scores the gauge of one cell. Give the one that this was configured from.")
    if not 0 <= offset_ma < np.inf:
        raise InputError("--offset-ma must be 0 or more.")


def _evaluate(gauge: Gauge, logs: Sequence[Log], offset_ma: float, progress: Progress) -> Evaluation:
    has, notes, trained_on = gauge.models.keys(), [], {each["sha256"] for each in gauge.data}
    for log in logs:
        notes += [f"{log.name}: {remark}" for remark in gauge.remarks(log)]
        if log.digest() in trained_on:
            notes.append(f"{log.name}: the gauge was trained on it, so its score flatters")
    result = Evaluation(
        gauge.hash,
        [log.name for log in logs],
        notes,
        packs=[score_pack(gauge, log, progress) for log in logs if "spread" in has],
        vehicles={log.name: score_vehicle(gauge, log, progress) for log in logs if "fleet" in has},
    )
    if "pack" in has:
        notes.append("a pack's gauge is scored on its spread here, and on its SOC by a replay")
    if "pack" in has or not {"soc", "capacity", "qgan"} & has:
        return result

    every = [Run(log, gauge.true_soc(log)) for log in logs]
    if not (runs := [run for run in every if np.isfinite(run.soc).any()]):
        raise InputError("no log has a full charge or starts near full, so true SOC is unknown.")
    notes += [
        f"{run.log.name}: left out, as it has no full charge and does not start near full"
        for run in every
        if run not in runs
    ]
    with Bench("host", progress=progress).connect(gauge) as device:
        return replace(
            result,
            logs=[run.log.name for run in runs],
            trials=score_trials(device, gauge, runs, offset_ma, progress) if "soc" in has else {},
            ageing=[
                each for run in runs if "capacity" in has and (each := score_ageing(device, gauge, run.log, progress))
            ],
            voltage=score_model(gauge, runs, progress) if "qgan" in has else {},
        )
