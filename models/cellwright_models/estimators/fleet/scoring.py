"""Scores a fleet gauge against the vehicle's own SOC."""

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.estimators.fleet.fitting import BASELINE, from_voltage
from cellwright_models.estimators.fleet.telemetry import figures
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import SOC
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.log import Log

VehicleScores = dict[str, dict[str, float]]
"""For the gauge and for its baseline: the MAE, MSE and R2 while driving."""


def score_vehicles(job: Evaluating) -> dict[str, VehicleScores]:
    return {log.name: _score_vehicle(job.start(job.gauge), job.gauge, log) for log in job.logs}


def _score_vehicle(device: RunningGauge, gauge: Gauge, log: Log) -> VehicleScores:
    soc = device.feed(gauge.samples(log))[SOC.name][:, 0] / 100
    truth = 100 * gauge.true_soc(log)
    scored = np.isfinite(truth * log.voltage_v) & (soc >= 0) & (log.column("charging") != 1)
    if not scored.any():
        raise InputError(f"{log.name}: no driving row has both an estimate and the vehicle's own SOC.")
    baseline = from_voltage(gauge.models["fleet"].baselines["voltage"], log.voltage_v)
    return {name: figures(each[scored], truth[scored]) for name, each in {"gauge": soc, BASELINE: baseline}.items()}
