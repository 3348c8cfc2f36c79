"""Scores the compiled C of a spread gauge: its forecasts beside the naive ones, and its alarms."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from cellwright_models.arrays import Bools, Floats
from cellwright_models.estimators import cells
from cellwright_models.estimators.cells.weakness import HIGH_RESISTANCE, LOW_CHARGE
from cellwright_models.estimators.spread import networks, reference
from cellwright_models.estimators.spread.fitting import hours_of, series_mV
from cellwright_models.estimators.spread.hours import HOUR_S, LOAD_BITS, Hours
from cellwright_models.estimators.spread.scores import compare, later, naive_forecasts
from cellwright_models.estimators.spread.state import STATE
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates, Training
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.log import Log

CAUSES = {0: "", LOW_CHARGE: " (low charge)", HIGH_RESISTANCE: " (high resistance)"}
CAUSES[LOW_CHARGE | HIGH_RESISTANCE] = " (low charge and high resistance)"


class Alarm(TypedDict):
    day: float
    """Since the log began."""
    kind: str
    """The name of the output that raised it."""
    value: int
    what: str


class PackScores(TypedDict):
    name: str
    figures: dict[str, dict[str, list[float | None]]]
    """For the gauge and each baseline: `mae`, `rmse`, `medae` and `r2` at each horizon."""
    coverage: float | None
    """The share of hours that fell within the 90 % interval."""
    alarms: list[Alarm]


@dataclass(frozen=True)
class Forecasts:
    """Arrays of (hours, horizons), in mV."""

    wanted: Floats
    scored: Bools
    by_name: dict[str, Floats]
    """The gauge's; the same before quantizing, if it has a network; and the naive ones."""
    covered: Bools


def hourly_log(name: str, hours: Hours) -> Log:
    """One row an hour, from which a gauge gathers those same hours. It then shows the forecast of each."""
    spread, load, centre_mV, _ = (np.insert(np.where(hours.spread >= 0, each, np.nan), 0, np.nan) for each in hours)
    extra = {"spread": spread / 1e4, "lowest_cell": centre_mV / 1e3, "highest_cell": centre_mV / 1e3}
    unknown = np.full(len(spread), np.nan)
    return Log(name, HOUR_S * np.arange(len(spread)) / 1, unknown, load * 2**LOAD_BITS / 1e6, unknown, extra=extra)


def forecasts_of(device: RunningGauge, gauge: Gauge, hours: Hours, first_hour: int = 0) -> Forecasts:
    """Scored are the observed hours from `first_hour` on, by the forecasts made since the hour before it."""
    device.reset()
    estimates = device.feed(gauge.samples(hourly_log("hours", hours)))
    middle, low, high = (estimates[f"forecast{part}_100uV"][1:] / 10 for part in ("", "_low", "_high"))
    model, series = gauge.models["spread"], series_mV(hours)
    by_name, parameters = {"gauge": middle}, model.parameters
    if lists := model.baselines.get("float_network"):
        known = reference.track(STATE.new(), hours, parameters.level, parameters.level_hours)
        learned = networks.float_forecasts(parameters.feed, networks.from_lists(lists), hours, known)
        members = reference.members(known, reference.arma_forecasts(STATE.new(), parameters.arma, known), learned)
        by_name["float"] = reference.blend(np.array(parameters.weights), known, members) / 10
    wanted = later(series)
    scored = np.isfinite(wanted) & (middle >= 0) & (np.arange(len(series)) >= first_hour - 1)[:, None]
    by_name |= naive_forecasts(series, model.baselines["mean_mv"])
    return Forecasts(wanted, scored, by_name, (low <= wanted) & (wanted <= high))


def alarms(log: Log, estimates: Estimates) -> list[Alarm]:
    """Each time that a weak cell is named, a warning begins, or a sensor is found bad."""
    found = []
    for kind in ("weak_cell", "spread_warning", "bad_sensor"):
        values = estimates[kind][:, 0]
        before = np.insert(values[:-1], 0, 0)
        for row in np.flatnonzero((values != 0) & ((values != before) if kind == "weak_cell" else (before == 0))):
            value, left_h = int(values[row]), estimates["hours_left"][row, 0]
            what = {
                "weak_cell": f"cell {value} is weak{CAUSES[estimates['weak_cause'][row, 0]]}",
                "spread_warning": f"the spread may pass its limit in {left_h} h"
                if left_h
                else "the spread is over its limit",
                "bad_sensor": f"the sensor of cell {value} is bad" if value > 0 else "the cells cannot be read",
            }[kind]
            day = float(log.time_s[row] - log.time_s[0]) / 86_400
            found.append(Alarm(day=day, kind=kind, value=value, what=what))
    return sorted(found, key=lambda each: each["day"])


def score_packs(job: Evaluating) -> list[PackScores]:
    return [_score_pack(job, log) for log in job.logs]


def _score_pack(job: Evaluating, log: Log) -> PackScores:
    cells.check(cells.Settings(), Training([log], job.gauge.recipe.cell, 0))
    gauge = job.gauge.with_room_for(log)
    result = forecasts_of(job.start(gauge), gauge, hours_of(log))
    job.progress(f"Following the cells of {log.name}")
    return PackScores(
        name=log.name,
        figures=compare(result.by_name, result.wanted, result.scored),
        coverage=float(result.covered[result.scored].mean()) if result.scored.any() else None,
        alarms=alarms(log, job.start(gauge).feed(gauge.samples(log))),
    )
