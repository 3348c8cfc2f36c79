"""Scores the compiled C of a voltage model: its SOC after cold boots, and whether its current limits are safe."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import SOC, soc_fraction
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run, rmse_points, trials
from cellwright_models.papers.qgan.parameters import AHEAD_S
from cellwright_models.papers.qgan.scores import score_voltage


class VoltageScores(TypedDict, total=False):
    """It is empty for a gauge with no voltage model."""

    runs: dict[str, dict[str, float]]
    """For each log: the free-running RMSE of the `generator` and of `two_rc` in mV, and the share right `ahead`."""
    cold_boot: float
    """The RMSE of SOC, in points."""
    limits: dict[str, float]
    """Counts of stretches of 10 s, if the gauge has ratings."""


def score_cold_boots(device: RunningGauge, gauge: Gauge, runs: Sequence[Run]) -> list[float]:
    """For each run, the mean RMSE in points of starts at 25, 50 and 75 % of it."""

    def error(run: Run) -> float:
        device.reset()
        return rmse_points(soc_fraction(device.feed(gauge.samples(run.log))[SOC.name][:, 0]), run)

    return np.nanmean([list(map(error, each)) for each in trials(0)["cold_boot"].apply(runs)], axis=0).tolist()


def score_limits(device: RunningGauge, gauge: Gauge, logs: Sequence[Log]) -> dict[str, float]:
    """Counts the samples after which the voltage left its limits within ten seconds, and those whose load obeyed."""
    limits, counts = gauge.models["qgan"].parameters.limits, np.zeros(3)
    for log in logs:
        device.reset()
        estimates, ahead = device.feed(gauge.samples(log)), max(round(AHEAD_S / np.median(np.diff(log.time_s))), 1)
        voltage_v, current_a = (
            np.lib.stride_tricks.sliding_window_view(each[1:], ahead) for each in (log.voltage_v, log.current_a)
        )
        charge_a, discharge_a = (
            estimates[f"{way}_limit_uA"][: len(current_a)] / 1e6 for way in ("charge", "discharge")
        )
        too_low, too_high = (
            1e6 * voltage_v.min(axis=1) < limits.lowest_uV,
            1e6 * voltage_v.max(axis=1) > limits.highest_uV,
        )
        within = ((current_a <= charge_a) & (-current_a <= discharge_a)).all(axis=1)
        # A limit of 0 promises nothing of the voltage on its side.
        unsafe = within & ((too_low & (discharge_a[:, 0] > 0)) | (too_high & (charge_a[:, 0] > 0)))
        counts += (within.sum(), (too_low | too_high).sum(), unsafe.sum())
    return dict(
        zip(("kept to the current limits", "left the voltage limits", "did both"), counts.tolist(), strict=True)
    )


def score_model(job: Evaluating) -> VoltageScores:
    gauge, runs, device = job.gauge, job.runs, job.start(job.gauge)
    model = gauge.models["qgan"]
    return VoltageScores(
        runs=score_voltage(model, runs, model.baselines["two_rc"]),
        cold_boot=float(np.nanmean(score_cold_boots(device, gauge, runs))),
        limits=score_limits(device, gauge, [run.log for run in runs]) if model.parameters.limits.table else {},
    )
