"""Fits remaining life to the fade of the training cells, and validates it on each of them in turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Floats
from cellwright_models.estimators.life.reference import GAIN_BITS, HEAD_START, LONGEST, STATE, Knot, Parameters, predict
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.cycles import Cycle, find_cycles
from cellwright_models.settings import Table

KNOTS = 17
LEAST_CYCLES = 10
LEAST_PROGRESS = 0.25
"""A cell must have faded by this share of the way to its end of life, to show how it goes on."""
PACE_WEIGHTS = (0.25, 0.5, 0.75, 1)
CELLS_TO_CHOOSE = 6
"""With fewer, validation is too noisy to choose among those, and the weight is a half."""
SCORED_FROM = 0.3
"""Of a cell's life."""
NARROWEST, WITH_FEW_CELLS = (0.7, 1.4), (0.5, 2.0)


class Settings(Table):
    end_of_life: float = Field(default=0.7, ge=0.3, lt=1)


@dataclass(frozen=True, eq=False)
class History:
    used: Floats
    capacity_ah: Floats
    life: float
    """Cycles to the end of life, or to the end of the log if it is not reached."""
    censored: bool
    expected_life: float
    """Where it is not reached, the fade of the last half goes on."""

    def age_at(self, capacities_ah: Floats) -> Floats:
        """When the capacity first fell to each, the first being the end of life."""
        floor_ah = np.minimum.accumulate(self.capacity_ah)
        falls = (np.diff(floor_ah, prepend=np.inf) < 0) & (floor_ah > capacities_ah[0])
        return np.interp(
            capacities_ah, [capacities_ah[0], *floor_ah[falls][::-1]], [self.expected_life, *self.used[falls][::-1]]
        )


def history_of(cycles: Sequence[Cycle], end_ah: float) -> History | None:
    if len(cycles) < LEAST_CYCLES:
        return None
    used, measured_ah = np.array([(each.used, each.capacity_ah) for each in cycles]).T
    # One cycle that falls short, between two that do not, is no end of life.
    capacity_ah = np.maximum(measured_ah, np.minimum(np.roll(measured_ah, 1), np.roll(measured_ah, -1)) * 0.99)
    if capacity_ah[0] <= end_ah:
        return None
    if capacity_ah.min() < end_ah:
        life = float(used[np.argmax(capacity_ah < end_ah)])
        return History(used, capacity_ah, life, False, life)
    floor_ah, half = np.minimum.accumulate(capacity_ah), len(used) // 2
    fade = (floor_ah[half] - floor_ah[-1]) / (used[-1] - used[half])
    if fade <= 0 or floor_ah[0] - floor_ah[-1] < LEAST_PROGRESS * (floor_ah[0] - end_ah):
        return None
    return History(used, capacity_ah, float(used[-1]), True, float(used[-1] + (floor_ah[-1] - end_ah) / fade))


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    cell = training.earlier["capacity"].parameters.cell
    end_ah = settings.end_of_life * cell.rated_uAh / 1e6
    histories = [each for log in training.logs if (each := history_of(find_cycles(log, cell), end_ah))]
    if not histories:
        note = f"no log fades a quarter of the way to {end_ah:.4g} Ah, so remaining life stays unknown"
        nothing = Parameters(
            end_uAh=round(1e6 * end_ah), step_uAh=1, knots=(), pace_weight=0, low_gain=0, high_gain=2**GAIN_BITS
        )
        return Model(nothing, scores={"notes": [note]})

    lives = ", ".join(f"{each.expected_life:.0f}{' (extrapolated)' * each.censored}" for each in histories)
    scores: dict[str, Any] = {"notes": [f"life ends at {end_ah:.4g} Ah, which took {lives} cycles"]}
    weight, gains = 0.5, WITH_FEW_CELLS
    if len(histories) >= 3:
        errors = {
            each: _validate(histories, end_ah, each)
            for each in (PACE_WEIGHTS if len(histories) >= CELLS_TO_CHOOSE else [weight])
        }
        weight = min(errors, key=lambda each: errors[each][0])
        error, ratios = errors[weight]
        low, high = np.quantile(ratios, [0.05, 0.95]) if len(ratios) else WITH_FEW_CELLS
        gains = (min(low, NARROWEST[0]), min(max(high, NARROWEST[1]), 16))
        others = [[each.expected_life for each in histories if each is not held] for held in histories]
        baseline = [
            life_error(np.mean(lives) - held.used, held, SCORED_FROM * held.life)
            for held, lives in zip(histories, others, strict=True)
        ]
        scores |= {"error": error, "mean_life_error": float(np.mean(baseline))}
    else:
        scores["notes"].append("it takes three cells to validate remaining life, so its interval is wide")
    return Model(_tabulate(histories, end_ah, weight, gains), scores=scores)


def life_error(cycles_left: Floats, history: History, first: float) -> float:
    """The mean, in per cent of the cell's life, from cycle `first` on. A censored cell can only be underrated."""
    scored = (history.used >= first) & (history.used <= history.life)
    error = (cycles_left - (history.life - history.used))[scored]
    return float(100 * np.abs(np.minimum(error, 0) if history.censored else error).mean() / history.life)


def _validate(histories: Sequence[History], end_ah: float, weight: float) -> tuple[float, Floats]:
    """The mean error, and the ratios of the truth to the estimate."""
    errors, ratios = [], []
    for held in histories:
        parameters = _tabulate([each for each in histories if each is not held], end_ah, weight, NARROWEST)
        capacity_uAh, decicycles = (np.rint(each).astype(np.int64) for each in (1e6 * held.capacity_ah, 10 * held.used))
        left = predict(parameters, STATE.new(), capacity_uAh, decicycles, np.ones_like(decicycles))[:, 0].astype(
            np.float64
        )
        errors.append(life_error(left, held, SCORED_FROM * held.life))
        early = (left >= 5) & (held.used <= held.life)
        ratios.append((held.expected_life - held.used[early]) / left[early])
    return float(np.mean(errors)), np.concatenate(ratios)


def _tabulate(histories: Sequence[History], end_ah: float, weight: float, gains: tuple[float, float]) -> Parameters:
    capacities_ah = np.linspace(end_ah, max(each.capacity_ah[0] for each in histories), KNOTS)
    ages = np.array([each.age_at(capacities_ah) for each in histories])
    left = ages[:, :1] - ages
    columns = (np.median(left, axis=0), 2**GAIN_BITS * np.mean(left / (ages + HEAD_START), axis=0), ages.min(axis=0))
    return Parameters(
        end_uAh=round(1e6 * end_ah),
        step_uAh=max(round(1e6 * (capacities_ah[1] - end_ah)), 1),
        knots=tuple(
            Knot(left=a, per_cycle=b, youngest=c)
            for a, b, c in np.rint(np.clip(columns, 0, LONGEST)).astype(int).T.tolist()
        ),
        pace_weight=round(2**GAIN_BITS * weight),
        low_gain=round(2**GAIN_BITS * gains[0]),
        high_gain=round(2**GAIN_BITS * gains[1]),
    )
