"""Scores a board's capacity and remaining life against a log's full discharges. Errors are in per cent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cellwright.arguments import Progress
from cellwright_hil.device import Device
from cellwright_models.arrays import Floats
from cellwright_models.estimators.life.fitting import SCORED_FROM, History, history_of, life_error
from cellwright_models.estimators.soc.fitting import known_only
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.logs.cycles import Cycle, find_cycles
from cellwright_models.logs.log import Log

Figures = dict[str, float]
CAPACITY_OUTPUTS = ("capacity_uAh", "capacity_bound_uAh")


def _rated_ah(gauge: Gauge) -> float:
    return gauge.models["capacity"].parameters.cell.rated_uAh / 1e6


def _against(truth_ah: Floats, outputs: Floats, rated_ah: float) -> Figures:
    """`outputs` has a capacity and a bound for each cycle. An unknown capacity is scored as the rated one."""
    capacity_ah, bound_ah = outputs.T / 1e6
    error_ah, known = np.where(capacity_ah > 0, capacity_ah, rated_ah) - truth_ah, capacity_ah > 0
    return {
        "RMSE": float(100 * np.sqrt(np.mean(error_ah**2)) / rated_ah),
        "unknown": float(100 * np.mean(~known)),
        "bound covers": float(100 * np.mean(np.abs(error_ah[known]) <= bound_ah[known])) if known.any() else np.nan,
    }


def score_whole_log(estimates: Estimates, gauge: Gauge, cycles: Sequence[Cycle]) -> Figures:
    """After each full discharge, when the gauge has seen all that went before."""
    outputs = np.hstack([estimates[name][[each.discharge.stop - 1 for each in cycles]] for name in CAPACITY_OUTPUTS])
    return _against(np.array([each.capacity_ah for each in cycles]), outputs / 1, _rated_ah(gauge))


def _pieces(window: dict[str, Any], log: Log, cycles: Sequence[Cycle]) -> Iterator[tuple[Log, float]]:
    """Of each cycle, the samples inside the window, and the true capacity."""
    direction = np.sign(window["current_a"])
    for cycle in cycles:
        if record := cycle.charge if direction > 0 else cycle.discharge:
            flowing = log.current_a[record.rows] / window["current_a"] > 0.05
            onward_v = np.where(flowing, direction * log.voltage_v[record.rows], -np.inf)
            first, last = (
                record.start + np.argmax(onward_v >= direction * window[each]) for each in ("from_v", "to_v")
            )
            yield log.rows(slice(first, max(first + 1, last))), cycle.capacity_ah


def score_one_window(device: Device, gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> Figures:
    """The gauge and its clock are reset before the best window of each cycle, and it is fed nothing else."""
    windows = gauge.models["capacity"].scores["windows"]
    if not windows or not (found := list(_pieces(windows[0], log, cycles))):
        return {}
    pieces, truth_ah = [piece for piece, _ in found], np.array([capacity_ah for _, capacity_ah in found])

    def scores(record: bytes | None) -> Figures:
        outputs = []
        for piece in pieces:
            device.reset()
            if record:
                device.restore(record)
            estimates = device.feed(gauge.samples(piece))
            outputs.append([estimates[name][-1, 0] for name in CAPACITY_OUTPUTS])
        return _against(truth_ah, np.array(outputs), _rated_ah(gauge))

    # What one full cycle taught about the window is kept, and the capacity that it gave is not.
    device.reset()
    device.feed(gauge.samples(log.rows(next((each for each in cycles if each.charge), cycles[0]).rows)))
    device.set("capacity_uAh", -1)
    commissioned = scores(device.save())["RMSE"]
    holds = float(100 * np.ptp(pieces[0].charge_ah) / truth_ah[0])
    return scores(None) | {"RMSE, commissioned": commissioned, "window holds": holds}


def score_life(estimates: Estimates, cycles: Sequence[Cycle], history: History, end_ah: float, first: float) -> Figures:
    """After each full discharge from cycle `first` on, beside a straight line through the true capacities so far."""
    ends = [each.discharge.stop - 1 for each in cycles]
    left, low, high = (estimates[name][ends, 0] / 1 for name in ("cycles_left", "cycles_left_low", "cycles_left_high"))
    truth = history.life - history.used
    scored = (history.used >= first) & (truth >= 0)
    if (left[scored] < 0).all():
        return {}
    inside = ((low <= truth) | history.censored) & (truth <= high)
    return {
        "error": life_error(left, history, first),
        "linear trend": life_error(_linear_trend(history, end_ah), history, first),
        "interval covers": float(100 * inside[scored].mean()),
        "its width, cycles": float(np.median((high - low)[scored])),
    }


def _linear_trend(history: History, end_ah: float) -> Floats:
    used, capacity_ah = history.used, history.capacity_ah
    x, y, xx, xy = np.cumsum([used, capacity_ah, used**2, used * capacity_ah], axis=1) / np.arange(1, len(used) + 1)
    slope = np.minimum((xy - x * y) / np.maximum(xx - x * x, 1e-9), -1e-9)
    return np.maximum(x + (end_ah - y) / slope - used, 0)


def score_ageing(device: Device, gauge: Gauge, log: Log, progress: Progress) -> dict[str, Any]:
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
