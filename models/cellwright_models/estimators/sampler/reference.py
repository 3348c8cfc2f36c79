"""One channel of the sampler.

Levels are the multiples of `step`. A channel is quiet while its reading stays strictly between `below` and `above`.
After a crossing, the window reaches to the next level onward, and `hysteresis` back past the level just crossed.
A sample raises at most one event, for the last threshold that it passed.
"""

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.logs.samples import READING_LIMIT, TICK_PERIOD

NONE, START, RISE, FALL, SILENCE, LOST = range(6)

FIRST_MISSING = READING_LIMIT + 1

TRACK = Struct(first="uint32_t", count="uint32_t", previous="int32_t", quiet_ms="uint32_t")
"""The chip keeps the window as the `count` readings from `first`. While it is not tracking, those are the missing
ones, or none before the first sample."""
STATE = Struct(elapsed_ms="uint32_t", due_ms="uint32_t", tracks=Array(TRACK, 3))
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
