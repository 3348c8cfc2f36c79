"""Fits the fleet gauge: the stack on the host, and from it the model for the chip."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.estimators.fleet import telemetry
from cellwright_models.estimators.fleet.columns import Feature
from cellwright_models.estimators.fleet.distilling import choose_design, fit_chip_model
from cellwright_models.estimators.fleet.parameters import Parameters, Reading, Settings
from cellwright_models.estimators.fleet.stacking import (
    CHIP,
    MODELS,
    STACK,
    Fitted,
    Plan,
    choose_mix,
    out_of_fold,
    validate_stack,
)
from cellwright_models.estimators.fleet.telemetry import GROUP_OF, NAMES, Rows, figures
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.log import Log
from cellwright_models.workers import Workers, workers_at

LEAST_ROWS, LEAST_TRIPS, LEAST_SPAN = 500, 4, 10
TEACHES_FROM = 0.02
"""The stack teaches the chip's model if it is better by this share."""
BASELINE, BASELINE_KNOTS = "Voltage alone", 20


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    parameters: Parameters
    folds: Ints
    models: dict[str, list[Fitted]]
    predictions: dict[str, Floats]
    """For each row, from models that did not see its fold."""
    mix: Floats
    stack_rounds: int
    taught: bool


def check(settings: Settings, training: Training) -> None:
    for log in training.logs:
        _check_log(log)
    if any(ends and not ends[0] < ends[1] for ends in (settings.voltage_v, settings.current_a)):
        raise InputError("voltage_v and current_a each take the lowest valid reading, and then the highest.")


def _check_log(log: Log) -> None:
    if not np.isfinite(log.column("reported_soc")).any():
        raise InputError(
            f"{log.name}: it has no SOC of the vehicle's own to learn. Name it with --column reported_soc=NAME."
        )
    if not (np.isfinite(log.current_a) & (log.voltage_v > 0)).any():
        raise InputError(f"{log.name}: the fleet recipe needs the pack's voltage and current.")


def fit_rows(
    settings: Settings, reading: Reading, rows: Rows, seed: int, workers: Workers, progress: Callable[[str], None]
) -> Outcome:
    folds = telemetry.folds_of(rows, settings.folds)
    progress("Choosing the model for the chip")
    design = choose_design(reading, rows.counts, rows.soc, folds, rows.driving, settings.flash_kb, seed, workers)
    plan, target, rounds = Plan(reading, design, settings.rounds, seed), rows.soc, 0
    mix = np.ones(1)
    models, predictions = out_of_fold([*(MODELS if settings.stack else ()), CHIP], plan, rows, folds, workers, progress)
    if settings.stack:
        progress(f"Fitting {STACK}")
        below = np.column_stack(list(predictions.values()))
        mix = choose_mix(below[rows.driving] - rows.soc[rows.driving, None], folds[rows.driving])
        rounds, predictions[STACK] = validate_stack(rows, below, mix, folds, settings.rounds // 2, seed, workers)
        host, chip = (np.abs(predictions[name] - rows.soc)[rows.driving].mean() for name in (STACK, CHIP))
        target = (rows.soc + predictions[STACK]) / 2 if host < (1 - TEACHES_FROM) * chip else rows.soc
    parameters = fit_chip_model(design, reading, rows.counts, target, seed)
    return Outcome(plan, parameters, folds, models, predictions, mix, rounds, target is not rows.soc)


def voltage_curve(rows: Rows) -> list[list[float]]:
    """The simple baseline: volts, and the mean SOC near each."""
    parts = np.array_split(np.argsort(rows.values[:, 0], kind="stable"), min(BASELINE_KNOTS, len(rows)))
    return [[float(each[part].mean()) for part in parts] for each in (rows.values[:, 0] / np.float64(1e6), rows.soc)]


def from_voltage(curve: list[list[float]], voltage_v: Any) -> Floats:
    return np.interp(voltage_v, curve[0], curve[1])


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    check(settings, training)
    settings = settings.model_copy(update={"stack": settings.stack and not training.is_trial})
    logs, gap_ms = training.logs, training.earlier["clock"].parameters.longest_gap_ms
    stride = (sum(map(len, logs)) - 1) // settings.most_rows + 1
    with workers_at(training.cluster) as workers:
        training.progress("Cutting the logs into trips")
        reading = telemetry.survey(logs, settings, gap_ms, workers)
        rows = telemetry.joined(workers.map(telemetry.rows_of, ((log, reading, gap_ms, stride) for log in logs)))
        check_rows(logs[0].name, rows, settings)
        outcome = fit_rows(settings, reading, rows, training.seed, workers, training.progress)

    baseline = np.empty(len(rows))
    for fold in range(outcome.folds.max() + 1):
        held_out = outcome.folds == fold
        curve = voltage_curve(rows[np.flatnonzero(~held_out)[:: len(rows) // 50_000 + 1]])
        baseline[held_out] = from_voltage(curve, rows.values[held_out, 0] / 1e6)
    scores: dict[str, Any] = {
        "notes": _notes(rows, outcome, stride),
        "validation": {
            name: figures(each[rows.driving], rows.soc[rows.driving])
            for name, each in {BASELINE: baseline, **dict(sorted(outcome.predictions.items()))}.items()
        },
    }
    return Model(outcome.parameters, scores=scores, baselines={"voltage": voltage_curve(rows)})


def check_rows(name: str, rows: Rows, settings: Settings) -> None:
    trips, driving = len(np.unique(rows.trip)), int(rows.driving.sum())
    if driving < LEAST_ROWS or trips < LEAST_TRIPS or telemetry.folds_of(rows, settings.folds).max() == 0:
        raise InputError(
            f"{name}: {driving:,} driving rows in {trips} trips are usable, and the fleet recipe needs {LEAST_ROWS} in "
            f"{LEAST_TRIPS}. A trip ends with ten minutes of no rows. Give more logs."
        )
    if np.ptp(rows.soc) < LEAST_SPAN:
        raise InputError(
            f"{name}: its SOC only runs from {rows.soc.min():g} to {rows.soc.max():g}. "
            "Give it in percent, over more of its range."
        )


def _notes(rows: Rows, outcome: Outcome, stride: int) -> list[str]:
    design, parameters, unknown = outcome.plan.design, outcome.parameters, np.isnan(rows.values).mean(axis=0)
    notes = [
        f"{design.rounds} trees of depth {design.depth} on {len(parameters.terms)} features, in "
        f"{2 * len(parameters.trees.code):,} bytes" + f", taught by {STACK}" * outcome.taught,
        f"{len(rows):,} rows{f' (one in {stride})' * (stride > 1)} in {rows.trip.max() + 1:,} trips, with SOC from "
        f"{rows.soc.min():g} to {rows.soc.max():g} %. No average or count runs over a parking gap",
    ]
    for what, chosen in (
        ("never known, so left out", unknown == 1),
        ("unknown in over half of the rows", (unknown > 0.5) & (unknown < 1)),
    ):
        names = [name if GROUP_OF[name] != "behaviour" else "driving behaviour" for name in np.array(NAMES)[chosen]]
        notes += [f"{what}: {', '.join(dict.fromkeys(names))}"] * bool(names)
    if any(term.feature == Feature.CHARGE_SINCE_FULL and term.weight for term in parameters.terms):
        notes.append("it leans on the charge drawn since it was full, so save its state over resets")
    return [*notes, "it learns the vehicle's own SOC reading, which is not a laboratory's"]
