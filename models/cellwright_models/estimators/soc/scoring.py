"""Scores a board's SOC under each condition, beside the baselines."""

from typing import TypedDict, cast

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimators.soc.baselines import baselines_of, score_baseline
from cellwright_models.estimators.soc.tuning import score_trial
from cellwright_models.gauge.estimator import SOC
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.logs.accuracy import known_only
from cellwright_models.logs.runs import Run, trials


class TrialScores(TypedDict):
    """Under one kind of fault. Errors are the mean of each run's RMSE in points, or None if nothing was scored."""

    title: str
    rmse: float | None
    coverage: float | None
    """The share of samples whose bound holds the truth."""
    median_bound: float | None
    counter: float | None
    """This and those below are the baselines' errors."""
    rested: float | None
    ekf: float | None
    ffbpn: float | None


def score_trials(job: Evaluating) -> dict[str, TrialScores]:
    gauge, device = job.gauge, job.start(job.gauge)
    model, scores = gauge.models["soc"], {}
    baselines = baselines_of(model.baselines, model.parameters.cell.capacity_uAh / 1e6)

    def compiled(run: Run) -> Ints:
        device.reset()
        estimates = device.feed(gauge.samples(run.log))
        return np.hstack([estimates[SOC.name], estimates["soc_bound_centipercent"]])

    for key, trial in trials(job.offset_a).items():
        job.progress(f"Scoring: {trial.title}")
        faulty = trial.apply(job.runs)
        found = score_trial(trial, faulty, [[compiled(run) for run in row] for row in faulty])
        found |= {name: score_baseline(each, trial, faulty) for name, each in baselines.items()}
        scores[key] = cast(TrialScores, {"title": trial.title, **known_only(found)})
    return scores
