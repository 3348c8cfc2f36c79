"""Remaining life as the chip gives it: what the training cells had left at this capacity, at this cell's own pace."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.capacity.parameters import Flag
from cellwright_models.gauge.estimator import CAPACITY, Estimates, Model
from cellwright_models.gauge.state import State, Struct
from cellwright_models.in_c import InC
from cellwright_models.logs.samples import Samples
from cellwright_models.settings import Pointed, Table

OUTPUTS = ("cycles_left", "cycles_left_low", "cycles_left_high")
LONGEST = 30_000
HEAD_START = 10
"""Cycles that are added to every age, so that the pace of a new cell is not taken too seriously."""
RECOVERY_BITS, SLACK = 8, 2
READINGS = (Flag.FROM_WINDOW | Flag.FROM_COUNT).value
LEFT, PER_CYCLE, YOUNGEST = range(3)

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


@compiled
def _look_up(column: Ints, above_uAh: int, step_uAh: int) -> int:
    k = min(above_uAh // step_uAh, len(column) - 2)
    part = (min(above_uAh - k * step_uAh, step_uAh) << 30) // step_uAh
    return column[k] + ((column[k + 1] - column[k]) * part + 2**29 >> 30)


@compiled
def _follow(
    state: State,
    constants: tuple[int, int, int, int, int],
    knots: Ints,
    capacity_uAh: Ints,
    decicycles: Ints,
    read: Ints,
) -> Ints:
    end_uAh, step_uAh, pace_weight, low_gain, high_gain = constants
    outputs = np.full((len(read), 3), -1)
    for row in range(len(read)):
        if read[row]:
            # Capacity that comes back after a rest soon goes again, so the floor follows it down at once and up slowly.
            if state.floor_uAh == 0:
                youngest = _look_up(knots[YOUNGEST], max(capacity_uAh[row] - end_uAh, 0), step_uAh)
                state.floor_uAh, state.unseen_cycles = capacity_uAh[row], max(youngest - decicycles[row] // 10, 0)
            recovered_uAh = (capacity_uAh[row] - state.floor_uAh) >> RECOVERY_BITS
            state.floor_uAh, state.read_at = min(capacity_uAh[row], state.floor_uAh + recovered_uAh), decicycles[row]
        if state.floor_uAh == 0:
            continue
        above_uAh, age = max(state.floor_uAh - end_uAh, 0), min(state.unseen_cycles + state.read_at // 10, LONGEST)
        usual = _look_up(knots[LEFT], above_uAh, step_uAh)
        paced = min(_look_up(knots[PER_CYCLE], above_uAh, step_uAh) * (age + HEAD_START) + 128 >> 8, LONGEST)
        middle = usual + ((paced - usual) * pace_weight + 128 >> 8)
        low, high = (min(usual, paced) * low_gain >> 8) - SLACK, (max(usual, paced) * high_gain >> 8) + SLACK
        since = max(decicycles[row] - state.read_at, 0) // 10
        for k, cycles in enumerate((middle, low, high)):
            outputs[row, k] = min(max(cycles - since, 0), LONGEST)
    return outputs


def predict(parameters: Parameters, state: State, capacity_uAh: Ints, decicycles: Ints, read: Ints) -> Ints:
    """For each row, the values of OUTPUTS. `read` marks those with a new capacity."""
    if len(parameters.knots) < 2:
        return np.full((len(read), len(OUTPUTS)), -1)
    constants = (
        parameters.end_uAh,
        parameters.step_uAh,
        parameters.pace_weight,
        parameters.low_gain,
        parameters.high_gain,
    )
    knots = np.array([[value for _, value in knot] for knot in parameters.knots]).T.copy()
    return _follow(state, constants, knots, *map(np.ascontiguousarray, (capacity_uAh, decicycles, read)))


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
