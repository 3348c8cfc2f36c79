"""What drives the generator: frames of a second or more, with the C-rate and its lags. None depends on SOC."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled
from cellwright_models.estimators import clock
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.papers.qgan.parameters import (
    C_RATE_BITS,
    CHARGE_GAIN_BITS,
    LAG_GAIN_BITS,
    LAGS,
    LAGS_MS,
    LARGEST_C_RATE,
    WHOLE_GAIN,
    Parameters,
)
from cellwright_models.papers.qgan.state import FRAME_MS, REFRESH_MS

DAY_MS: Shared[int] = 86_400_000
"""The time between two frames is counted up to this many milliseconds."""
REST_C_RATE: Shared[int] = 2**C_RATE_BITS // 50
"""A cell is at rest up to this C-rate, which is C/50."""
PARKED_MS: Shared[int] = 30_000
"""A gauge that starts with this many milliseconds of rest has missed no load."""
PRIOR_MS: Shared[int] = 60_000
"""Training's mean C-rate counts for this many milliseconds of the cell's own."""
RECALLED_MS: Shared[int] = 600_000
"""The mean C-rate is over at most this many milliseconds."""
LARGEST_MOVE_UAH: Shared[int] = 2**30
"""The charge of one frame is limited to this many microamp-hours either way."""
FIRST_LAG = 5
"""In a row of frames, the lags follow the first five members of `Drive`."""


class Drive(NamedTuple):
    """A row for each frame."""

    waited_ms: Ints
    moved_uAh: Ints
    c_rate: Ints
    is_broken: Ints
    """The charge since the frame before is not known."""
    refreshes: Ints
    """The network runs again on this frame's lags."""
    lags: Ints
    mdegC: Ints
    voltage_uV: Ints


def usable(parameters: Parameters, samples: Samples) -> Bools:
    voltage_uV, current_uA = samples.readings[VOLTAGE.name], samples.readings[CURRENT.name]
    return (
        (parameters.lowest_uV <= voltage_uV)
        & (voltage_uV <= parameters.highest_uV)
        & (np.abs(current_uA) <= parameters.largest_uA)
    )


def c_rate_of(parameters: Parameters, current_uA: Ints) -> Ints:
    return ((current_uA * parameters.charge_gain) >> (CHARGE_GAIN_BITS - C_RATE_BITS)).clip(
        -LARGEST_C_RATE, LARGEST_C_RATE
    )


@compiled
def _follow(state: State, c_rate: int, lags: Ints) -> None:
    """Fills in the lags of one frame.

    A gauge that starts under load has missed its past. Each lag's part from then is taken to have been at the mean
    C-rate since, which starts from training's. One that starts with half a minute of rest has missed nothing.
    """
    seen, missed, means, waited_ms = state.seen, state.missed, state.means, state.waited_ms
    state.age_ms = min(state.age_ms + waited_ms, RECALLED_MS)
    state.was_loaded |= abs(c_rate) > REST_C_RATE
    was_parked = not state.was_loaded and state.age_ms >= PARKED_MS
    mean_gain = share(waited_ms, min(state.age_ms + PRIOR_MS, RECALLED_MS))
    means[0], means[1] = mix(means[0], c_rate, mean_gain), mix(means[1], abs(c_rate), mean_gain)
    for k, lag_ms in enumerate(LAGS_MS):
        gain, is_size = lag_gain(waited_ms, lag_ms), k == LAGS - 1
        target = abs(c_rate) if is_size else c_rate
        seen[k] = mix(seen[k], 0 if state.is_broken and state.has_started else target, gain)
        missed[k] = 0 if was_parked else (missed[k] * (WHOLE_GAIN - gain)) >> LAG_GAIN_BITS
        recalled = (means[int(is_size)] * missed[k]) >> LAG_GAIN_BITS
        lags[k] = seen[k] + (recalled if state.was_loaded else 0)


@compiled
def _take_frames(
    state: State, elapsed_ms: Ints, breaks: Bools, is_usable: Bools, c_rates: Ints, charge_uAh: Ints
) -> tuple[Ints, Ints]:
    rows, frames, count = np.empty(len(c_rates), np.int64), np.empty((len(c_rates), FIRST_LAG + LAGS), np.int64), 0
    for i, c_rate in enumerate(c_rates):
        if state.has_started:
            state.waited_ms = min(state.waited_ms + elapsed_ms[i], DAY_MS)
            state.is_broken |= breaks[i]
        if not is_usable[i] or state.waited_ms < FRAME_MS:
            continue
        waited_ms = state.waited_ms
        _follow(state, c_rate, frames[count, FIRST_LAG:])
        refreshes = state.since_ms + waited_ms >= REFRESH_MS
        moved_uAh = (
            0 if state.is_broken else clip(charge_uAh[i] - state.counted_uAh, -LARGEST_MOVE_UAH, LARGEST_MOVE_UAH)
        )
        frames[count, :FIRST_LAG] = (waited_ms, moved_uAh, c_rate, state.is_broken, int(refreshes))
        rows[count], count, state.since_ms = i, count + 1, 0 if refreshes else state.since_ms + waited_ms
        state.waited_ms, state.is_broken, state.has_started, state.counted_uAh = 0, False, True, charge_uAh[i]
    return rows[:count], frames[:count]


def follow(parameters: Parameters, state: State, samples: Samples, earlier: Estimates) -> tuple[Ints, Drive]:
    """The sample at which each frame is taken, and the frames."""
    flags, current_uA = earlier["clock_flags"][:, 0], samples.readings[CURRENT.name]
    # The counter takes an impossible current at its word.
    breaks = (flags > 0) | ((np.abs(current_uA) > parameters.largest_uA) & (np.abs(current_uA) <= READING_LIMIT))
    rows, frames = _take_frames(
        state,
        clock.elapsed_ms(samples, flags, DAY_MS),
        breaks,
        usable(parameters, samples),
        c_rate_of(parameters, current_uA),
        earlier["charge_uAh"][:, 0],
    )
    readings = (samples.readings[each.name][rows] for each in (TEMPERATURE, VOLTAGE))
    return rows, Drive._make([*frames[:, :FIRST_LAG].T.copy(), frames[:, FIRST_LAG:], *readings])
