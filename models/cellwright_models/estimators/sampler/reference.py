"""One channel of the sampler.

Levels are the multiples of `step`. A channel is quiet while its reading stays strictly between `below` and `above`.
After a crossing, the window reaches to the next level onward, and `hysteresis` back past the level just crossed.
A sample raises at most one event, for the last threshold that it passed.
"""

import enum
from typing import NamedTuple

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
FIRST_MISSING: Shared[int] = READING_LIMIT + 1
"""The least reading above 0 that counts as missing."""

TRACK = Struct(first="uint32_t", count="uint32_t", previous="int32_t", quiet_ms="uint32_t")
"""The chip keeps the window as the `count` readings from `first`. While it is not tracking, those are the missing
ones, or none before the first sample."""
STATE = Struct(elapsed_ms="uint32_t", due_ms="uint32_t", tracks=Array(TRACK, CHANNEL_COUNT))
"""The chip adds `elapsed_ms` to each track's `quiet_ms` only when a sample needs a closer look."""


class Window(NamedTuple):
    """A channel is quiet strictly between these readings."""

    below: int
    above: int


@compiled
def _move_window(window: Window, step: int, hysteresis: int, reading: int, kind: int) -> tuple[Window, int]:
    """For a reading that starts a track or has left the window: the next window, and the event's value."""
    level_under, level_over = (reading // step) * step, -(-reading // step) * step
    if kind == RISE:
        return Window(level_under - hysteresis, level_under + step), max(level_under, window.above)
    if kind == FALL:
        return Window(level_over - step, level_over + hysteresis), min(level_over, window.below)
    return Window(level_over - step, level_under + step), reading


@compiled
def _kind_of(window: Window, tracking: bool, reading: int, clock_flags: int, silence_ran_out: bool) -> int:
    if abs(reading) > READING_LIMIT:
        return LOST if tracking else NONE
    if not tracking or clock_flags:
        return START
    if reading >= window.above:
        return RISE
    if reading <= window.below:
        return FALL
    return SILENCE if silence_ran_out else NONE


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
    # The chip keeps `first` unsigned, and a snapshot brings it here in that form.
    first = ((state.first + 2**31) % 2**32) - 2**31
    window = Window(first - 1, first + state.count)
    for i, reading in enumerate(readings):
        state.quiet_ms += interval_ms[i]
        kind = _kind_of(window, tracking, reading, clock_flags[i], state.quiet_ms >= silence_ms)
        if kind == SILENCE:
            value = reading
        elif kind not in (NONE, LOST):
            window, value = _move_window(window, step, hysteresis, reading, kind)
        if kind != NONE:
            # A crossing is timed on the straight line from the previous reading, which lay inside the window.
            crossed = kind in (RISE, FALL)
            age_ms = (interval_ms[i] * (reading - value)) // (reading - state.previous) if crossed else 0
            tick, state.quiet_ms = (time_ms[i] - age_ms) % TICK_PERIOD, 0
        tracking, state.previous = abs(reading) <= READING_LIMIT, reading
        kinds[i], values[i], ticks[i] = kind, value, tick
    state.first = window.below + 1 if tracking else FIRST_MISSING
    state.count = window.above - window.below - 1
    return kinds, values, ticks
