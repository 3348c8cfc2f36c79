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
    ends, features = _collect(
        state, _as_array(layout.ladders), layout.full_uV, layout.load_uA, layout.time_shift, kinds, values, ticks
    )
    return rows[ends], features


def _as_array(ladders: Sequence[Ladder]) -> Ints:
    return np.array([(each.first, each.step, each.count) for each in ladders])


@compiled
def _collect(
    state: State, ladders: Ints, full_uV: int, load_uA: int, shift: int, kinds: Ints, values: Ints, ticks: Ints
) -> tuple[Ints, Ints]:
    counts = ladders[:, 2]
    starts = np.cumsum(counts) - counts
    times, passed = state.times[: counts.sum()], state.passed
    ends, finished = [], []
    was_full, running, origin = state.was_full > 0, state.running > 0, state.origin_ms
    for row in range(len(kinds)):
        loaded = values[row, CURRENT] <= load_uA
        broken = kinds[row, VOLTAGE] in (START, LOST) or kinds[row, CURRENT] in (START, LOST)
        running = running and loaded and not broken
        if loaded and was_full and not broken:
            running, origin, passed[:] = True, ticks[row, CURRENT], 0
        was_full = not loaded and (
            (was_full and not broken) or (kinds[row, VOLTAGE] != NONE and values[row, VOLTAGE] >= full_uV)
        )
        if not running:
            continue
        for channel, (first, step, count) in enumerate(ladders):
            since_ms = (ticks[row, channel] - origin) % TICK_PERIOD
            time = 0 if since_ms >= 2**31 else min(since_ms >> shift, LATEST)
            while (
                passed[channel] < count and (values[row, channel] - first - passed[channel] * step) * np.sign(step) >= 0
            ):
                times[starts[channel] + passed[channel]] = time
                passed[channel] += 1
        if passed[VOLTAGE] == counts[VOLTAGE]:
            # A level that was never reached takes the time of the end.
            for channel in (CURRENT, TEMPERATURE):
                times[starts[channel] + passed[channel] : starts[channel] + counts[channel]] = times[
                    counts[VOLTAGE] - 1
                ]
            ends.append(row)
            finished.append(times.copy())
            running = False
    state.was_full, state.running, state.origin_ms = was_full, running, origin
    features = np.empty((len(ends), len(times)), np.int64)
    for number in range(len(ends)):
        features[number] = finished[number]
    return np.array(ends, np.int64), features
