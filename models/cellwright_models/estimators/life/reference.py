"""Remaining useful life (RUL): what the training cells had left at this capacity, at this cell's own pace."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators.capacity.parameters import Flag
from cellwright_models.gauge.estimator import CAPACITY, Estimates, Model
from cellwright_models.gauge.state import State, Struct
from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import Samples
from cellwright_models.settings import Pointed, Table

OUTPUTS = ("cycles_left", "cycles_left_low", "cycles_left_high")
LONGEST: Shared[int] = 30_000
"""Ages and remaining lives are limited to this many cycles, so that they fit an int16."""
HEAD_START: Shared[int] = 10
"""These cycles are added to every age, so that the pace of a new cell is not taken too seriously."""
RECOVERY_BITS: Shared[int] = 8
"""On each reading, the floor of the capacity rises by 1/2^8 of the way up to that reading."""
SLACK: Shared[int] = 2
"""Each end of the interval is moved out by this many cycles, as a gain adds little to a short life."""
GAIN_BITS: Shared[int] = 8
"""The fraction bits of a knot's per_cycle, of pace_weight, and of both gains."""
PART_BITS: Shared[int] = 30
"""The fraction bits of the way from one knot to the next."""
DECICYCLES_PER_CYCLE: Shared[int] = 10
"""The capacity estimator counts the cell's use in tenths of a cycle."""
READINGS = (Flag.FROM_WINDOW | Flag.FROM_COUNT).value

Cycles = Annotated[int, Field(ge=0, le=LONGEST), InC("int16_t")]


class Knot(Table):
    """What the training cells had left when they were down to one capacity."""

    left: Cycles
    """Their usual remaining life, in cycles."""
    per_cycle: Cycles
    """The cycles that they had left for each one used, in Q8."""
    youngest: Cycles
    """The age of the youngest of them, in cycles."""


class Parameters(Table):
    end_uAh: int = Field(ge=1, lt=2**31)
    """The capacity at the end of life, in microamp-hours."""
    step_uAh: int = Field(ge=1, lt=2**31)
    """The capacity from one knot to the next, in microamp-hours."""
    knots: Annotated[tuple[Knot, ...], Pointed("cw_life_knot", "knot_count"), Field(max_length=255)]
    """The knots from the end of life up. With fewer than two, the remaining life is unknown."""
    pace_weight: Annotated[int, InC("int16_t")] = Field(ge=0, le=256)
    """The weight of the cell's own pace of ageing against the usual one, in Q8."""
    low_gain: Annotated[int, InC("int16_t")] = Field(ge=0, le=256)
    """The lower of those two estimates times this, in Q8, is the low end of the interval."""
    high_gain: Annotated[int, InC("int16_t")] = Field(ge=256, le=4096)
    """The higher of them times this, in Q8, is the high end of the interval."""


STATE = Struct(floor_uAh="int32_t", unseen_cycles="int32_t", read_at="int32_t", shown_at="int32_t")


class _Config(NamedTuple):
    """The parameters but for the knots, in a form that numba can take."""

    end_uAh: int
    step_uAh: int
    pace_weight: int
    low_gain: int
    high_gain: int


@compiled
def _between(low: int, high: int, part: int) -> int:
    return low + (((high - low) * part + (1 << (PART_BITS - 1))) >> PART_BITS)


@compiled
def _look_up(config: _Config, knots: Ints, capacity_uAh: int) -> tuple[int, int, int]:
    """The members of a `Knot` at this capacity, on the straight line between the two around it."""
    above_uAh, step_uAh = max(capacity_uAh - config.end_uAh, 0), config.step_uAh
    k = min(above_uAh // step_uAh, len(knots) - 2)
    part = (min(above_uAh - k * step_uAh, step_uAh) << PART_BITS) // step_uAh
    return (
        _between(knots[k, 0], knots[k + 1, 0], part),
        _between(knots[k, 1], knots[k + 1, 1], part),
        _between(knots[k, 2], knots[k + 1, 2], part),
    )


@compiled
def _take_reading(state: State, config: _Config, knots: Ints, capacity_uAh: int, decicycles: int) -> None:
    """Capacity that comes back after a rest soon goes again, so the floor follows it down at once and up slowly."""
    if state.floor_uAh == 0:
        _, _, youngest = _look_up(config, knots, capacity_uAh)
        state.floor_uAh = capacity_uAh
        state.unseen_cycles = max(youngest - decicycles // DECICYCLES_PER_CYCLE, 0)
    state.floor_uAh = min(capacity_uAh, state.floor_uAh + ((capacity_uAh - state.floor_uAh) >> RECOVERY_BITS))
    state.read_at = decicycles


@compiled
def _publish(state: State, config: _Config, knots: Ints, decicycles: int) -> tuple[int, int, int]:
    """The RUL and its interval, from the training cells' usual RUL and the one at this cell's pace."""
    usual, per_cycle, _ = _look_up(config, knots, state.floor_uAh)
    half = 1 << (GAIN_BITS - 1)
    age = min(state.unseen_cycles + state.read_at // DECICYCLES_PER_CYCLE, LONGEST)
    paced = min((per_cycle * (age + HEAD_START) + half) >> GAIN_BITS, LONGEST)
    since = max(decicycles - state.read_at, 0) // DECICYCLES_PER_CYCLE
    rul = usual + (((paced - usual) * config.pace_weight + half) >> GAIN_BITS)
    low = ((min(usual, paced) * config.low_gain) >> GAIN_BITS) - SLACK
    high = ((max(usual, paced) * config.high_gain) >> GAIN_BITS) + SLACK
    return clip(rul - since, 0, LONGEST), clip(low - since, 0, LONGEST), clip(high - since, 0, LONGEST)


@compiled
def _update(state: State, config: _Config, knots: Ints, capacity_uAh: Ints, decicycles: Ints, read: Ints) -> Ints:
    outputs = np.full((len(read), len(OUTPUTS)), -1)
    for row in range(len(read)):
        if read[row]:
            _take_reading(state, config, knots, capacity_uAh[row], decicycles[row])
        if state.floor_uAh:
            outputs[row] = _publish(state, config, knots, decicycles[row])
    return outputs


def predict(parameters: Parameters, state: State, capacity_uAh: Ints, decicycles: Ints, read: Ints) -> Ints:
    """For each row, the values of OUTPUTS. `read` marks those with a new capacity."""
    if len(parameters.knots) < 2:
        return np.full((len(read), len(OUTPUTS)), -1)
    config = _Config(**parameters.model_dump(include=set(_Config._fields)))
    knots = np.array([(knot.left, knot.per_cycle, knot.youngest) for knot in parameters.knots])
    return _update(state, config, knots, *map(np.ascontiguousarray, (capacity_uAh, decicycles, read)))


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    capacity_uAh, decicycles, flags = (earlier[name][:, 0] for name in (CAPACITY.name, "decicycles", "capacity_flags"))
    outputs = predict(model.parameters, gauge.life, capacity_uAh, decicycles, flags & READINGS)
    return {name: outputs[:, i : i + 1] for i, name in enumerate(OUTPUTS)}


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """The first reading of the capacity would replace what is set before it."""
    if name in ("unseen_cycles", "read_at_decicycles"):
        return gauge.life.floor_uAh != 0
    return name != "floor_uAh" or len(model.parameters.knots) >= 2


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    """A capacity that is set counts as a first reading."""
    estimate, was_set = gauge.estimate, name == CAPACITY.name
    if was_set:
        gauge.life.floor_uAh = 0
    row = np.array([[estimate.capacity_uAh], [estimate.decicycles], [was_set and estimate.capacity_uAh > 0]])
    for output, cycles in zip(OUTPUTS, predict(model.parameters, gauge.life, *row)[0], strict=True):
        estimate[output] = cycles
