"""`cellwright evaluate`"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cellwright.arguments import GaugeSource, LogSource, Progress, as_gauge, as_logs, silent
from cellwright.capacity_scores import score_life, score_one_window, score_whole_log
from cellwright.pages import page_at
from cellwright.readers import NO_OPTIONS
from cellwright.spread_scores import score_pack
from cellwright.voltage_scores import score_cold_boots, score_limits
from cellwright_hil.bench import Bench
from cellwright_hil.device import Device
from cellwright_models.arrays import Ints
from cellwright_models.capacity.cycles import find_cycles
from cellwright_models.errors import InputError
from cellwright_models.estimator import SOC
from cellwright_models.fleet.fitting import BASELINE, from_voltage
from cellwright_models.fleet.telemetry import figures
from cellwright_models.gauge import Gauge
from cellwright_models.life.fitting import SCORED_FROM, history_of
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.qgan.scores import score_voltage
from cellwright_models.soc import BOUND
from cellwright_models.soc.baselines import baselines_of, score_baseline
from cellwright_models.soc.fitting import known_only
from cellwright_models.soc.runs import Run, trials
from cellwright_models.soc.tuning import score_trial


@dataclass(frozen=True)
class Evaluation:
    gauge_hash: str
    logs: list[str]
    trials: dict[str, dict[str, Any]]
    """Of SOC."""
    ageing: list[dict[str, Any]]
    """For each log with a full discharge: its `name`, and figures for `one_window`, `whole_log` and `life`."""
    notes: list[str]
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
    gauge = as_gauge(gauge)
    if not {"soc", "capacity", "spread", "fleet", "qgan"} & gauge.models.keys():
        raise InputError("evaluate has no protocol for this recipe. Score the gauge with `cellwright replay`.")
    if "pack" in gauge.models and "spread" not in gauge.models:
        raise InputError("evaluate scores the gauge of one cell. Give the one that this was configured from.")
    if not 0 <= offset_ma < np.inf:
        raise InputError("--offset-ma must be 0 or more.")
    with page_at(report) as write_page:
        result = _evaluate(gauge, loaded := as_logs(logs, options, gauge.recipe.log), offset_ma, progress)
        write_page("evaluation", result, gauge, loaded)
    return result


def _evaluate(gauge: Gauge, logs: Sequence[Log], offset_ma: float, progress: Progress) -> Evaluation:
    runs, notes, trained_on = [], [], {each["sha256"] for each in gauge.data}
    packs, vehicles, of_cells = [], {}, bool({"soc", "capacity", "qgan"} & gauge.models.keys())
    for log in logs:
        notes += [f"{log.name}: {remark}" for remark in gauge.remarks(log)]
        if log.digest() in trained_on:
            notes.append(f"{log.name}: the gauge was trained on it, so its score flatters")
        if "spread" in gauge.models:
            packs.append(score_pack(gauge, log, progress))
        if "fleet" in gauge.models:
            vehicles[log.name] = _score_vehicle(gauge, log, progress)
        elif "pack" in gauge.models:
            notes.append(f"{log.name}: a pack's gauge is scored on its spread here, and on its SOC by a replay")
        elif np.isfinite(soc := gauge.true_soc(log)).any():
            runs.append(Run(log, soc))
        elif of_cells:
            notes.append(f"{log.name}: left out, as it has no full charge and does not start near full")
    if (packs or vehicles) and not runs:
        return Evaluation(
            gauge.hash, list(vehicles) or [each["name"] for each in packs], {}, [], notes, packs, vehicles
        )
    if not runs:
        raise InputError("no log has a full charge or starts near full, so true SOC is unknown.")

    if "qgan" in gauge.models:
        return Evaluation(
            gauge.hash,
            [run.log.name for run in runs],
            {},
            [],
            notes,
            packs,
            voltage=_score_voltage(gauge, runs, progress),
        )
    with Bench("host", progress=progress).connect(gauge) as device:
        scores = _score_soc(device, gauge, runs, offset_ma, progress) if "soc" in gauge.models else {}
        ageing = [_score_ageing(device, gauge, run.log, progress) for run in runs if "capacity" in gauge.models]
    return Evaluation(
        gauge.hash, [run.log.name for run in runs], scores, [each for each in ageing if each], notes, packs
    )


def _score_soc(
    device: Device, gauge: Gauge, runs: Sequence[Run], offset_ma: float, progress: Progress
) -> dict[str, dict[str, Any]]:
    model, scores = gauge.models["soc"], {}
    baselines = baselines_of(model.baselines, model.parameters.cell.capacity_uAh / 1e6)

    def compiled(run: Run) -> Ints:
        device.reset()
        estimates = device.feed(gauge.samples(run.log))
        return np.hstack([estimates[SOC.name], estimates[BOUND.name]])

    for key, trial in trials(offset_ma / 1000).items():
        progress(f"Scoring: {trial.title}")
        faulty = trial.apply(runs)
        found = score_trial(trial, faulty, [[compiled(run) for run in row] for row in faulty])
        found |= {name: score_baseline(each, trial, faulty) for name, each in baselines.items()}
        scores[key] = {"title": trial.title, **known_only(found)}
    return scores


def _score_voltage(gauge: Gauge, runs: Sequence[Run], progress: Progress) -> dict[str, Any]:
    model, bench = gauge.models["qgan"], Bench("host", progress=progress)
    with bench.connect(gauge) as device:
        cold_boot = float(np.nanmean(score_cold_boots(device, gauge, runs)))
    limits = score_limits(bench, gauge, [run.log for run in runs]) if model.parameters.limits.table else {}
    return {"runs": score_voltage(model, runs, model.baselines["two_rc"]), "cold_boot": cold_boot, "limits": limits}


def _score_vehicle(gauge: Gauge, log: Log, progress: Progress) -> dict[str, Any]:
    with Bench("host", progress=progress).connect(gauge) as device:
        soc = device.feed(gauge.samples(log))[SOC.name][:, 0] / 100
    truth = 100 * gauge.true_soc(log)
    scored = np.isfinite(truth * log.voltage_v) & (soc >= 0) & (log.column("charging") != 1)
    if not scored.any():
        raise InputError(f"{log.name}: no driving row has both an estimate and the vehicle's own SOC.")
    baseline = from_voltage(gauge.models["fleet"].baselines["voltage"], log.voltage_v)
    return {name: figures(each[scored], truth[scored]) for name, each in {"gauge": soc, BASELINE: baseline}.items()}


def _score_ageing(device: Device, gauge: Gauge, log: Log, progress: Progress) -> dict[str, Any]:
    if not (cycles := find_cycles(log, gauge.models["capacity"].parameters.cell)):
        return {}
    progress(f"Scoring the capacity of {log.name}")
    device.reset()
    estimates = device.feed(gauge.samples(log))
    parts = {
        "one_window": score_one_window(device, gauge, log, cycles),
        "whole_log": score_whole_log(estimates, gauge, cycles),
        "life": {},
    }
    end_ah = gauge.models["life"].parameters.end_uAh / 1e6 if "life" in gauge.models else np.inf
    if history := history_of(cycles, end_ah):
        parts["life"] = score_life(estimates, cycles, history, end_ah, SCORED_FROM * history.life)
    return {"name": log.name} | {part: known_only(found) for part, found in parts.items()}
