"""Searches of the unit cube for a small error. Each is a generator that yields a point and is sent its error.

The same seed and errors give the same points, which is what lets a search be resumed.
"""

import math
from collections.abc import Callable, Generator

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import missing_extra

Search = Generator[Floats, float, None]
POPULATION = 5


def tyrannosaurus(size: int, seed: int) -> Search:
    """Equations 14 to 17 of the paper, which gives no rates. The hunter stands on the best prey so far."""
    random = np.random.default_rng(seed)
    prey, errors = random.uniform(-1, 1, (POPULATION, size)), np.empty(POPULATION)
    for i in range(POPULATION):
        errors[i] = yield (prey[i] + 1) / 2
    while True:
        for i in range(POPULATION):
            # A fitter prey is likelier to be chased than given up.
            reach = 0.5 + 0.4 * np.mean(errors[i] <= errors)
            success, running, fleeing = random.uniform(0.5, 1, 3)
            chased = prey[i] + random.random(size) * success * (prey[errors.argmin()] * running - prey[i] * fleeing)
            moved = chased.clip(-1, 1) if random.random() < reach else random.uniform(-1, 1, size)
            if (error := (yield (moved + 1) / 2)) < errors[i]:
                prey[i], errors[i] = moved, error


def at_random(size: int, seed: int) -> Search:
    random = np.random.default_rng(seed)
    while True:
        yield random.random(size)


def tpe(size: int, seed: int) -> Search:
    with missing_extra("the tpe search"):
        import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=POPULATION, seed=seed % 2**32))
    while True:
        trial = study.ask()
        study.tell(trial, (yield np.array([trial.suggest_float(str(i), 0, 1) for i in range(size)])))


SEARCHES: dict[str, Callable[[int, int], Search]] = {"trex": tyrannosaurus, "tpe": tpe, "random": at_random}


def value_at(share: float, low: float, high: float) -> float:
    """Whole if both ends are, and spread by ratio over a positive range of ten times or more."""
    value = (
        math.exp(math.log(low) + share * math.log(high / low)) if 0 < 10 * low <= high else low + share * (high - low)
    )
    return (
        round(value) if isinstance(low, int) and isinstance(high, int) else min(max(float(f"{value:.3g}"), low), high)
    )
