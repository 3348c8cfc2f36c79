"""One channel of the sampler.

Levels are the multiples of `step`. A channel is quiet while its reading stays strictly between `below` and `above`.
After a crossing, the window reaches to the next level onward, and `hysteresis` back past the level just crossed.
A sample raises at most one event, for the last threshold that it passed.
"""

import enum

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import READING_LIMIT, TICK_PERIOD


class Channel(enum.IntEnum):
    """The readings that the sampler follows, as indices of its outputs."""

    VOLTAGE = 0
    """The voltage, in microvolts."""
    CURRENT = 1
    """The current, in microamps."""
    TEMPERATURE = 2
    """The temperature, in thousandths of a degree Celsius."""


class Event(enum.IntEnum):
    """A sample raises at most one event on a channel, for the last threshold that it passed."""

    NONE = 0
    """The sample raised no event."""
    START = 1
    """It is the first reading, or the first after a break in time or a missing one."""
    RISE = 2
    """The reading rose through a level."""
    FALL = 3
    """The reading fell through a level."""
    SILENCE = 4
    """The longest silence ran out."""
    LOST = 5
    """The reading went missing. The event's value is the one from before."""


# Compiled loops and arrays take the kinds as plain integers.
NONE, START, RISE, FALL, SILENCE, LOST = (kind.value for kind in Event)

CHANNEL_COUNT: Shared[int] = len(Channel)
"""The number of channels."""
FIRST_MISSING = READING_LIMIT + 1

TRACK = Struct(first="uint32_t", count="uint32_t", previous="int32_t", quiet_ms="uint32_t")
"""The chip keeps the window as the `count` readings from `first`. While it is not tracking, those are the missing
ones, or none before the first sample."""
STATE = Struct(elapsed_ms="uint32_t", due_ms="uint32_t", tracks=Array(TRACK, CHANNEL_COUNT))
"""The chip adds `elapsed_ms` to each track's `quiet_ms` only when a sample needs a closer look."""


@compiled
def track(
    state: State,
    latest: tuple[int, int],
    readings: Ints,
    timing: tuple[Ints, Ints, Ints],
    step: int,
    hysteresis: int,
    silence_ms: int,
) -> tuple[Ints, Ints, Ints]:
    """For each sample: the kind of event that it raised, then the value and tick of the latest event."""
    kinds, values, ticks = np.empty_like(readings), np.empty_like(readings), np.empty_like(readings)
    (value, tick), (time_ms, interval_ms, clock_flags) = latest, timing
    tracking = state.count != 0 and state.first != FIRST_MISSING
    below = (state.first + 2**31) % 2**32 - 2**31 - 1
    above = below + 1 + state.count
    for i, reading in enumerate(readings):
        level_under, level_over = reading // step * step, -(-reading // step) * step
        state.quiet_ms += interval_ms[i]
        kind = NONE
        if abs(reading) > READING_LIMIT:
            kind = LOST if tracking else NONE
        elif not tracking or clock_flags[i]:
            kind, value = START, reading
            below, above = level_over - step, level_under + step
        elif reading >= above:
            kind, value = RISE, max(level_under, above)
            below, above = level_under - hysteresis, level_under + step
        elif reading <= below:
            kind, value = FALL, min(level_over, below)
            below, above = level_over - step, level_over + hysteresis
        elif state.quiet_ms >= silence_ms:
            kind, value = SILENCE, reading

        if kind != NONE:
            crossed = kind in (RISE, FALL)
            age_ms = interval_ms[i] * (reading - value) // (reading - state.previous) if crossed else 0
            tick, state.quiet_ms = (time_ms[i] - age_ms) % TICK_PERIOD, 0
        tracking, state.previous = abs(reading) <= READING_LIMIT, reading
        kinds[i], values[i], ticks[i] = kind, value, tick
    state.first, state.count = below + 1 if tracking else FIRST_MISSING, above - below - 1
    return kinds, values, ticks
