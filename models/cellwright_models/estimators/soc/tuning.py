"""Chooses the filter's constants, and sizes the bound, on runs that the observer has not seen."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimators import clock, counter
from cellwright_models.estimators.capacity.parameters import CAPACITY_SIGMA
from cellwright_models.estimators.soc.fusion import OUTPUTS, fuse
from cellwright_models.estimators.soc.parameters import Parameters, Tuning, as_tuple
from cellwright_models.estimators.soc.reference import fusion_inputs
from cellwright_models.estimators.soc.state import STATE
from cellwright_models.gauge.estimator import CAPACITY, FULL_CENTIPERCENT, Model, soc_fraction
from cellwright_models.logs.runs import Run, Trial, rmse_points, trial_figure
from cellwright_models.logs.samples import CURRENT, TEMPERATURE, VOLTAGE, to_samples

# What each trial's error is measured against when they are added up.
USUAL_POINTS = {"clean": 0.5, "offset": 0.85, "cold_boot": 1.0, "all_offsets": 1.5}
COVERAGE = 0.97
STALE_CAPACITY = 0.01
NOISES_LOG2 = range(-2, 5)
OFFSET_SIGMAS = (0.35, 0.7, 1, 1.4)
"""As shares of the offset that the recipe allows for."""
# Held-out runs are usually like the others. Under a kind of load that training lacks, a bound needs at least the first
# of each of these to cover 95 %.
SIGMA_GAINS = (2.6, 3.3, 4, 5, 6.5, 8, 12, 20)
OFFSET_GAINS, DISPUTE_GAINS, SENSOR_GAINS = (1.5, 2, 3), (1.5,), (1, 1.25)
FIRST_GUESS = Tuning(
    noise_log2=0, offset_variance=2**28, sigma_gain=768, offset_gain=512, dispute_gain=128, sensor_gain=256
)


def bound_scores(outputs: Sequence[Ints], runs: Sequence[Run]) -> tuple[float, float]:
    """The share of samples on which the bound covers the truth, and its median in points. Columns: SOC, bound."""
    error = np.concatenate(
        [np.abs(soc_fraction(each[:, 0]) - run.soc) for each, run in zip(outputs, runs, strict=True)]
    )
    bound = np.concatenate([each[:, 1] for each in outputs])[np.isfinite(error)] / FULL_CENTIPERCENT
    if len(bound) == 0:
        return np.nan, np.nan
    return float(np.mean(error[np.isfinite(error)] <= bound)), 100 * float(np.median(bound))


def score_trial(trial: Trial, runs: Sequence[Sequence[Run]], outputs: Sequence[Sequence[Ints]]) -> dict[str, float]:
    """Both are by condition, then by run. Coverage is that of the worst condition, as the bound is of the widest."""
    pairs = list(zip(outputs, runs, strict=True))
    errors = np.array(
        [[rmse_points(soc_fraction(each[:, 0]), run) for each, run in zip(*pair, strict=True)] for pair in pairs]
    )
    coverage, bound = np.array([bound_scores(*pair) for pair in pairs]).T
    return {
        "rmse": trial_figure(trial, errors),
        "coverage": float(np.fmin.reduce(coverage)),
        "median_bound": float(np.fmax.reduce(bound)),
    }


def tune(
    model: Model[Parameters],
    timing: Model[clock.Parameters],
    held_out: Sequence[Run],
    trials: dict[str, Trial],
    offset_rate: float,
    least_gain: float,
) -> tuple[Tuning, dict[str, Any]]:
    """The best constants, and each trial's scores with them."""
    runs = {name: trial.apply(held_out) for name, trial in trials.items()}
    inputs = {
        name: [[_fusion_inputs(model, timing, run) for run in row] for row in rows] for name, rows in runs.items()
    }
    cell = as_tuple(model.parameters.cell)

    def scores(tuning: Tuning) -> dict[str, dict[str, float]]:
        gains = as_tuple(tuning)
        return {
            name: score_trial(
                trial, runs[name], [[_soc_and_bound(cell, gains, each) for each in row] for row in inputs[name]]
            )
            for name, trial in trials.items()
        }

    def total(tuning: Tuning, figure: str) -> float:
        return weighed({name: each[figure] for name, each in scores(tuning).items()})

    filters = (
        FIRST_GUESS.model_copy(
            update={"noise_log2": 256 * noise, "offset_variance": round((sigma * offset_rate) ** 2 * 2**40)}
        )
        for noise, sigma in itertools.product(NOISES_LOG2, OFFSET_SIGMAS)
    )
    best = min(filters, key=lambda tuning: total(tuning, "rmse"))

    def narrowest(offset_gain: float, dispute_gain: float, sensor_gain: float) -> Tuning:
        gains = {
            "offset_gain": round(256 * offset_gain),
            "dispute_gain": round(256 * dispute_gain),
            "sensor_gain": round(256 * sensor_gain),
        }
        ladder = [
            best.model_copy(update=gains | {"sigma_gain": round(256 * gain)})
            for gain in SIGMA_GAINS
            if gain >= least_gain
        ]
        return first_to_cover(ladder, lambda tuning: [each["coverage"] for each in scores(tuning).values()])

    best = min(
        itertools.starmap(narrowest, itertools.product(OFFSET_GAINS, DISPUTE_GAINS, SENSOR_GAINS)),
        key=lambda tuning: total(tuning, "median_bound"),
    )
    return best, scores(best)


def first_to_cover(ladder: Sequence[Tuning], coverages: Callable[[Tuning], Sequence[float]]) -> Tuning:
    """A trial that even the widest bound fails asks only for about as much as that gives, as width is no cure."""
    widest = np.array(coverages(ladder[-1]))
    wanted = np.where(widest >= COVERAGE, COVERAGE, widest - 0.02)
    return ladder[bisect.bisect(ladder, False, key=lambda tuning: not (coverages(tuning) < wanted).any())]


def weighed(figures: dict[str, float]) -> float:
    return float(np.nansum([figure / USUAL_POINTS[name] for name, figure in figures.items()]))


def _fusion_inputs(
    model: Model[Parameters], timing: Model[clock.Parameters], run: Run
) -> tuple[Any, Any, Ints, Ints, bool]:
    samples = to_samples(run.log, (VOLTAGE, CURRENT, TEMPERATURE), timing.parameters.longest_gap_ms)
    earlier = counter.count_samples(samples, timing.parameters.longest_gap_ms)
    if run.capacity_ah is not None:
        # The capacity that the gauge would have learned by then, a little out of date.
        earlier[CAPACITY.name] = np.full((len(samples), 1), round(1e6 * run.capacity_ah * (1 + STALE_CAPACITY)))
        earlier[CAPACITY_SIGMA] = np.full((len(samples), 1), round(STALE_CAPACITY * 2**16))
        earlier["capacity_flags"] = np.zeros((len(samples), 1), np.int64)
    return fusion_inputs(model, STATE.new(), samples, earlier)


def _soc_and_bound(cell: Any, gains: Any, inputs: tuple[Any, Any, Ints, Ints, bool]) -> Ints:
    """From a gauge that has just started."""
    return fuse(STATE.new(), np.zeros(len(OUTPUTS), np.int64), FULL_CENTIPERCENT, cell, gains, *inputs)[0][:, :2]
