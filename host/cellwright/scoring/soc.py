"""Scores a board's SOC under each condition, beside the baselines."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwright.arguments import Progress
from cellwright_hil.device import Device
from cellwright_models.arrays import Ints
from cellwright_models.estimators.soc import BOUND
from cellwright_models.estimators.soc.baselines import baselines_of, score_baseline
from cellwright_models.estimators.soc.fitting import known_only
from cellwright_models.estimators.soc.tuning import score_trial
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import SOC
from cellwright_models.logs.runs import Run, trials


def score_trials(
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
