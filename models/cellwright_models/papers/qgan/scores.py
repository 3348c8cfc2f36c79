"""Scores the voltage model on labelled runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.estimators import counter
from cellwright_models.estimators.clock import USUAL_LONGEST_GAP_S
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run
from cellwright_models.papers.qgan.drive import Drive, follow
from cellwright_models.papers.qgan.generator import roll_out
from cellwright_models.papers.qgan.inversion import Fitted, invert
from cellwright_models.papers.qgan.parameters import AHEAD_S, Parameters
from cellwright_models.papers.qgan.reference import INPUTS
from cellwright_models.papers.qgan.state import FULL, STATE, start
from cellwright_models.papers.qgan.two_rc import two_rc_voltage

LONGEST_REST_S, CLOSE_V = 3000, 0.03


def by_second(run: Run) -> Run:
    """With a row each second. A gap becomes a rest of up to 50 minutes, in which nothing is known."""
    log, is_gap = run.log, np.isin(np.arange(len(run.log)), run.log.gaps)
    intervals_s = np.diff(log.time_s, prepend=log.time_s[0])
    time_s = np.cumsum(np.where(is_gap, np.minimum(intervals_s, LONGEST_REST_S), intervals_s))
    grid_s = np.arange(int(time_s[-1]) + 1.0)
    after = np.searchsorted(time_s, grid_s)
    in_gap = is_gap[after] & (time_s[after] > grid_s)
    voltage_v, degc, soc = (np.interp(grid_s, time_s, each) for each in (log.voltage_v, log.temperature_degc, run.soc))
    # The voltage between two rows is not known, as the current may have stepped anywhere.
    is_measured = np.abs(time_s[after] - grid_s) < 1
    current_a = np.where(in_gap, 0, log.current_a[after])
    return Run(Log(log.name, grid_s, np.where(is_measured, voltage_v, np.nan), current_a, degc), soc.clip(0, 1))


def _drive_of(parameters: Parameters, state: State, log: Log) -> tuple[Ints, Drive]:
    longest_gap_ms = round(1000 * max(1.5 * log.longest_period_s, USUAL_LONGEST_GAP_S))
    return follow(parameters, state, *counter.count_log(log, INPUTS, longest_gap_ms))


def inverted(model: Model[Parameters], log: Log) -> tuple[Ints, Drive, Fitted]:
    """For a gauge that boots at the log's start: the rows of its frames, the frames, and what it makes of them."""
    state = start(STATE.new(), model.parameters)
    rows, drive = _drive_of(model.parameters, state, log)
    return rows, drive, invert(model, state, drive)


def free_drive(parameters: Parameters, run: Run) -> Drive:
    """A frame for each second, whatever is known of the voltage."""
    log = run.log
    stand_in = (
        np.full(len(log), parameters.charge_uV / 1e6),
        np.nan_to_num(log.current_a).clip(-parameters.largest_uA / 1e6, parameters.largest_uA / 1e6),
    )
    state = start(STATE.new(), parameters)
    state.missed[:] = 0  # The run starts from rest, so no load was missed.
    return _drive_of(parameters, state, Log(log.name, log.time_s, *stand_in, log.temperature_degc))[1]


def _rmse_mV(voltage_v: Floats, run: Run) -> float:
    errors_v = (voltage_v - run.log.voltage_v)[np.isfinite(run.log.voltage_v + run.soc)]
    return float(1000 * np.sqrt(np.mean(errors_v**2)))


def free_running_mV(model: Model[Parameters], run: Run) -> float:
    """The run has a row a second."""
    soc = np.rint(FULL * np.nan_to_num(run.soc)).astype(np.int64)
    return _rmse_mV(roll_out(model, free_drive(model.parameters, run), soc) / 1e6, run)


def ahead_errors_v(model: Model[Parameters], log: Log) -> Floats:
    """Of the voltage ten seconds on, given the current that followed. SOC is the gauge's own from before the start."""
    rows, drive, fitted = inverted(model, log)
    time_s, counted = log.time_s[rows], np.cumsum(drive.moved_uAh) * FULL // model.parameters.capacity_uAh
    earlier = np.maximum(np.searchsorted(time_s, time_s - 2 * AHEAD_S, side="right") - 1, 0)
    soc = (fitted.soc[earlier] + counted - counted[earlier]).clip(0, FULL)
    residual_v = (roll_out(model, drive, soc) - drive.voltage_uV) / 1e6
    later = np.searchsorted(time_s, time_s + AHEAD_S - 0.5).clip(max=len(rows) - 1)
    return (residual_v[later] - residual_v)[np.abs(time_s[later] - time_s - AHEAD_S) < AHEAD_S]


def score_voltage(model: Model[Parameters], runs: Sequence[Run], two_rc: dict[str, Any]) -> dict[str, dict[str, float]]:
    """For each run: the free-running RMSE in mV beside the ECM's, and how often the prediction is within 30 mV."""
    scores = {}
    for number, run in enumerate(runs):
        seconds, errors_v = by_second(run), ahead_errors_v(model, run.log)
        scores[run.log.name + f" ({number + 1})" * (run.log.name in scores)] = {
            "generator": free_running_mV(model, seconds),
            "two_rc": _rmse_mV(two_rc_voltage(two_rc, seconds), seconds),
            "ahead": float(np.mean(np.abs(errors_v) <= CLOSE_V)) if len(errors_v) else 0.0,
        }
    return scores
