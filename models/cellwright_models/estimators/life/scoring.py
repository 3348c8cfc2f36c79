"""Scores a board's remaining life against a log's full discharges. Errors are in per cent."""

from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.estimators.capacity.scoring import KEY, AgeingScores, Figures, logs_with_cycles
from cellwright_models.estimators.life.fitting import SCORED_FROM, History, history_of, life_error
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.presentation import Evaluating
from cellwright_models.logs.accuracy import known_only
from cellwright_models.logs.cycles import Cycle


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


def add_life(job: Evaluating) -> list[AgeingScores]:
    """To the capacity's scores of each log."""
    gauge, scores = job.gauge, []
    end_ah = gauge.models["life"].parameters.end_uAh / 1e6
    for (log, cycles), earlier in zip(logs_with_cycles(job), job.earlier[KEY], strict=True):
        found = {}
        if history := history_of(cycles, end_ah):
            estimates = job.start(gauge).feed(gauge.samples(log))
            found = score_life(estimates, cycles, history, end_ah, SCORED_FROM * history.life)
        scores.append(earlier | {"life": known_only(found)})
    return scores
