"""Fits the 3-5-5-1 network from several random starts, as one start often ends in a poor minimum."""

from collections.abc import Callable

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.network import marquardt

FITTING_ROWS = 4000
STEPS = 300
DECAY_PER_SQUARED_ERROR = 1e-3
"""Weight decay is in proportion to the error that remains, which a first short fit shows."""


def fit_starts(
    inputs: Floats, targets: Floats, restarts: int, random: np.random.Generator, progress: Callable[[str], None]
) -> tuple[marquardt.Problem, list[Floats]]:
    problem, starts = _problem(inputs, targets, random), []
    for number in range(1, restarts + 1):
        progress(f"Fitting the 3-5-5-1 network: start {number} of {restarts}")
        starts.append(marquardt.minimise(problem, _random_start(inputs, random), STEPS))
    return problem, starts


def _random_start(inputs: Floats, random: np.random.Generator) -> Floats:
    return random.normal(0, 0.5, marquardt.parameter_count(inputs.shape[1]))


def _problem(inputs: Floats, targets: Floats, random: np.random.Generator) -> marquardt.Problem:
    plain = marquardt.Problem(inputs, targets, 0)
    squared_error = min(
        plain.cost(marquardt.minimise(plain, _random_start(inputs, random), STEPS // 3)) for _ in range(2)
    )
    return marquardt.Problem(inputs, targets, DECAY_PER_SQUARED_ERROR * squared_error)
