"""Simpler gauges, fitted to the same logs, that `evaluate` scores beside the real one. All compute in float."""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.cell.ecm import Ecm, run_ekf
from cellwright_models.estimators.soc.tuning import weighed
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run, Trial, rmse_points, trial_figure
from cellwright_models.network import marquardt
from cellwright_models.network.restarts import FITTING_ROWS, fit_starts

Baseline = Callable[[Run], Floats]
REST_RATE, REST_S = 0.02, 600
# Sigmas: of the voltage, of the branches' currents, and of the offset.
EKF_NOISES = ((0.01, 0.03, 0.1, 0.3, 1.0), (0.001, 0.01, 0.03, 0.1), (0.002, 0.006, 0.02))


def score_baseline(baseline: Baseline, trial: Trial, runs: Sequence[Sequence[Run]]) -> float:
    return trial_figure(trial, np.array([[rmse_points(baseline(run), run) for run in row] for row in runs]))


def tune_ekf(ecm: Ecm, capacity_ah: float, held_out: Sequence[Run], trials: dict[str, Trial]) -> list[float]:
    """One sigma at a time, twice over, against the same measure as the gauge."""
    runs = {name: trial.apply(held_out) for name, trial in trials.items()}

    @functools.cache
    def total(noise: tuple[float, ...]) -> float:
        return weighed(
            {
                name: score_baseline(lambda run: run_ekf(ecm, noise, run.log, capacity_ah), trial, runs[name])
                for name, trial in trials.items()
            }
        )

    noise = tuple(each[len(each) // 2] for each in EKF_NOISES)
    for _, (i, choices) in itertools.product(range(2), enumerate(EKF_NOISES)):
        noise = min(((*noise[:i], each, *noise[i + 1 :]) for each in choices), key=total)
    return list(noise)


def fit_ffbpn(runs: Sequence[Run], random: np.random.Generator) -> dict[str, Any]:
    rows = np.concatenate([np.column_stack([_readings(run.log), run.soc]) for run in runs])
    rows = rows[np.isfinite(rows[:, [0, 1, 3]]).all(axis=1)]
    rows = rows[random.permutation(len(rows))[:FITTING_ROWS]]
    low, high = (np.nan_to_num(extreme.reduce(rows[:, :3])) for extreme in (np.fmin, np.fmax))
    ranges = {"middle": ((low + high) / 2).tolist(), "reach": ((high - low) / 2 + 1e-3).tolist()}
    problem, starts = fit_starts(_normalised(rows[:, :3], ranges), rows[:, 3], 2, random, lambda _: None)
    return ranges | {"parameters": min(starts, key=problem.cost).round(6).tolist()}


def baselines_of(stored: Mapping[str, Any], capacity_ah: float) -> dict[str, Baseline]:
    ecm, network = Ecm.from_dict(stored["circuit"]), stored["ffbpn"]

    def counter(run: Run) -> Floats:
        """It is given the true start, which no other gauge here gets."""
        first = np.argmax((run.soc > 0) & (run.soc < 1))  # The truth is clipped at its ends.
        return np.clip(run.soc[first] + (run.log.charge_ah - run.log.charge_ah[first]) / capacity_ah, 0, 1)

    def rested(run: Run) -> Floats:
        """It reads the rested voltage at its start, allowing for the load, and after every ten minutes of rest."""
        log, rows = run.log, np.arange(len(run.soc))
        rate = np.nan_to_num(log.current_a) / capacity_ah
        level_v = log.voltage_v - rate * ecm.resistances[0].mean(axis=0)[-1] + ecm.hysteresis_v
        rest_s = log.time_s - log.time_s[np.maximum.accumulate(rows * (np.abs(rate) > REST_RATE))]
        readable = np.isfinite(level_v)
        last = np.maximum.accumulate(np.where(readable & (rest_s >= REST_S), rows, np.argmax(readable)))
        return np.clip(
            np.interp(level_v[last], ecm.ocv_v, ecm.socs) + (log.charge_ah - log.charge_ah[last]) / capacity_ah,
            0,
            1,
        )

    return {
        "counter": counter,
        "rested": rested,
        "ekf": lambda run: run_ekf(ecm, stored["ekf_noise"], run.log, capacity_ah),
        "ffbpn": lambda run: np.clip(
            marquardt.predict(np.array(network["parameters"]), _normalised(_readings(run.log), network)), 0, 1
        ),
    }


def _readings(log: Log) -> Floats:
    return np.column_stack([log.current_a, log.voltage_v, log.temperature_degc])


def _normalised(readings: Floats, ranges: Mapping[str, Any]) -> Floats:
    return np.clip(np.nan_to_num((readings - ranges["middle"]) / ranges["reach"]), -1, 1)
