"""Scores a board's capacity against a log's full discharges. Errors are in per cent."""

from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.accuracy import known_only
from cellwright_models.logs.cycles import Cycle, find_cycles
from cellwright_models.logs.log import Log

KEY = "ageing"
Figures = dict[str, float]
CAPACITY_OUTPUTS = ("capacity_uAh", "capacity_bound_uAh")


class AgeingScores(TypedDict):
    """Of a log with a full discharge. Each part has its figures by name, and is empty if it could not be scored."""

    name: str
    one_window: dict[str, float | None]
    whole_log: dict[str, float | None]
    life: dict[str, float | None]
    """The estimator of remaining life fills this in."""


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


def score_one_window(device: RunningGauge, gauge: Gauge, log: Log, cycles: Sequence[Cycle]) -> Figures:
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


def logs_with_cycles(job: Evaluating) -> Iterator[tuple[Log, Sequence[Cycle]]]:
    cell = job.gauge.models["capacity"].parameters.cell
    return ((run.log, cycles) for run in job.runs if (cycles := find_cycles(run.log, cell)))


def score_ageing(job: Evaluating) -> list[AgeingScores]:
    gauge, scores = job.gauge, []
    for log, cycles in logs_with_cycles(job):
        job.progress(f"Scoring the capacity of {log.name}")
        device = job.start(gauge)
        whole_log = known_only(score_whole_log(device.feed(gauge.samples(log)), gauge, cycles))
        one_window = known_only(score_one_window(device, gauge, log, cycles))
        scores.append(AgeingScores(name=log.name, one_window=one_window, whole_log=whole_log, life={}))
    return scores
