"""The time at which a discharge passes each level, as the chip collects it from the sampler's events."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.sampler.reference import LOST, NONE, START, Channel
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import TICK_PERIOD
from cellwright_models.settings import Int32, Table

MOST_FEATURES: Shared[int] = 64
"""The most levels that the three ladders have together. The time of each is a feature."""
LATEST: Shared[int] = 2**15 - 1
"""The time of a level that was passed later than an int16 can say."""
VOLTAGE, CURRENT, TEMPERATURE = (channel.value for channel in Channel)
COUNT = 2
"""The place of `count` in a ladder, as compiled loops take it: (first, step, count)."""


class Ladder(Table):
    """Levels of one channel, in the order in which a discharge passes them."""

    first: Int32
    """The first level, in the unit of the channel's reading."""
    step: Int32
    """From each level to the next, in the same unit. It is negative for a reading that falls."""
    count: Annotated[int, InC("uint8_t")] = Field(ge=0, le=MOST_FEATURES)
    """The number of levels."""


class Layout(Table):
    """Which levels are timed, and when a discharge counts."""

    ladders: Annotated[tuple[Ladder, ...], Field(min_length=3, max_length=3)]
    """The levels of each CW_CHANNEL_."""
    full_uV: Int32
    """A discharge counts only if the voltage has reached this many microvolts since the one before."""
    load_uA: Int32
    """A discharge lasts while the current is at most this many microamps, and is timed from when it got there."""
    time_shift: Annotated[int, InC("uint8_t")] = Field(ge=0, le=16)
    """A time in milliseconds, shifted right by this, is a feature."""


STATE = Struct(
    origin_ms="uint32_t",
    times=Array("int16_t", MOST_FEATURES),
    passed=Array("uint8_t", 3),
    was_full="bool",
    running="bool",
)


def crossing_times(layout: Layout, state: State, events: Estimates) -> tuple[Ints, Ints]:
    """The rows on which a discharge passed its last voltage level, and the features of each, channel by channel."""
    rows = np.flatnonzero(events["event_kind"].any(axis=1))
    kinds, values, ticks = (events[name][rows] for name in ("event_kind", "event_value", "event_time_ms"))
    ends, features = _update(
        state, _as_array(layout.ladders), layout.full_uV, layout.load_uA, layout.time_shift, kinds, values, ticks
    )
    return rows[ends], features


def _as_array(ladders: Sequence[Ladder]) -> Ints:
    return np.array([(each.first, each.step, each.count) for each in ladders])


@compiled
def _has_passed(ladder: Ints, level: int, value: int) -> bool:
    first, step, _ = ladder
    return (value - (first + level * step)) * np.sign(step) >= 0


@compiled
def _collect(state: State, ladders: Ints, shift: int, values: Ints, ticks: Ints) -> bool:
    """Times the levels that these events have passed. Returns whether the last voltage level is among them."""
    passed, size = state.passed, 0
    for channel, ladder in enumerate(ladders):
        count, volts = ladder[COUNT], ladders[VOLTAGE, COUNT]
        since_ms = (ticks[channel] - state.origin_ms) % TICK_PERIOD
        # An event from before the discharge began has a negative age, which has wrapped.
        time = 0 if since_ms >= TICK_PERIOD // 2 else min(since_ms >> shift, LATEST)
        while passed[channel] < count and _has_passed(ladder, passed[channel], values[channel]):
            state.times[size + passed[channel]] = time
            passed[channel] += 1
        if passed[VOLTAGE] == volts:
            # A level that was never reached takes the time of the end.
            state.times[size + passed[channel] : size + count] = state.times[volts - 1]
        size += count
    return passed[VOLTAGE] == ladders[VOLTAGE, COUNT]


@compiled
def _breaks(kind: int) -> bool:
    return kind in (START, LOST)


@compiled
def _update(
    state: State, ladders: Ints, full_uV: int, load_uA: int, shift: int, kinds: Ints, values: Ints, ticks: Ints
) -> tuple[Ints, Ints]:
    size = ladders[:, COUNT].sum()
    ends, finished = [], []
    for row in range(len(kinds)):
        loaded = values[row, CURRENT] <= load_uA
        broken = _breaks(kinds[row, VOLTAGE]) or _breaks(kinds[row, CURRENT])
        was_full = state.was_full > 0 and not broken
        state.running = loaded and (was_full or (state.running > 0 and not broken))
        if loaded and was_full:
            state.origin_ms, state.passed[:] = ticks[row, CURRENT], 0
        is_full = kinds[row, VOLTAGE] != NONE and values[row, VOLTAGE] >= full_uV
        state.was_full = not loaded and (was_full or is_full)
        if state.running and _collect(state, ladders, shift, values[row], ticks[row]):
            ends.append(row)
            finished.append(state.times[:size].copy())
            state.running = False
    features = np.empty((len(ends), size), np.int64)
    for number in range(len(ends)):
        features[number] = finished[number]
    return np.array(ends, np.int64), features
