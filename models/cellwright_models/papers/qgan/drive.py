"""What drives the generator: frames of a second or more, with the rate and its lags. No part depends on SOC."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled
from cellwright_models.estimators import clock
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.papers.qgan.parameters import C_RATE_BITS, LAGS_S, LARGEST_C_RATE, Parameters
from cellwright_models.papers.qgan.state import FRAME_MS, REFRESH_MS

DAY_MS = 86_400_000
AT_REST, PARKED_MS, PRIOR_MS, RECALLED_MS = 2**C_RATE_BITS // 50, 30_000, 60_000, 600_000
LAG_COUNT = len(LAGS_S)


class Drive(NamedTuple):
    """A row for each frame."""

    waited_ms: Ints
    moved_uAh: Ints
    rate: Ints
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


def rate_of(parameters: Parameters, current_uA: Ints) -> Ints:
    return (current_uA * parameters.charge_gain >> 44 - C_RATE_BITS).clip(-LARGEST_C_RATE, LARGEST_C_RATE)


@compiled
def _follow(
    state: State, elapsed_ms: Ints, breaks: Bools, is_usable: Bools, rates: Ints, charge_uAh: Ints
) -> tuple[Ints, Ints]:
    """A gauge that starts under load has missed its past. Each lag's share of that is taken to have been at the mean
    rate since, which starts from training's. One that starts with half a minute of rest has missed nothing.
    """
    rows, frames, count = np.empty(len(rates), np.int64), np.empty((len(rates), 5 + LAG_COUNT), np.int64), 0
    seen, missed, means = state.seen, state.missed, state.means
    for i, rate in enumerate(rates):
        if state.has_started:
            state.waited_ms = min(state.waited_ms + elapsed_ms[i], DAY_MS)
            state.is_broken |= breaks[i]
        if not is_usable[i] or state.waited_ms < FRAME_MS:
            continue
        waited_ms = state.waited_ms
        state.age_ms = min(state.age_ms + waited_ms, RECALLED_MS)
        state.was_loaded |= abs(rate) > AT_REST
        if not state.was_loaded and state.age_ms >= PARKED_MS:
            missed[:] = 0
        gain = share(waited_ms, min(state.age_ms + PRIOR_MS, RECALLED_MS))
        means[:] = (mix(means[0], rate, gain), mix(means[1], abs(rate), gain))
        for k, lag_s in enumerate(LAGS_S):
            gain, is_size = lag_gain(waited_ms, 1000 * lag_s), k == LAG_COUNT - 1
            target = 0 if state.is_broken and state.has_started else abs(rate) if is_size else rate
            seen[k], missed[k] = mix(seen[k], target, gain), missed[k] * (2**16 - gain) >> 16
            frames[count, 5 + k] = seen[k] + (means[int(is_size)] * missed[k] * state.was_loaded >> 16)
        refreshes = state.since_ms + waited_ms >= REFRESH_MS
        moved_uAh = 0 if state.is_broken else clip(charge_uAh[i] - state.counted_uAh, -(2**30), 2**30)
        frames[count, :5] = (waited_ms, moved_uAh, rate, state.is_broken, int(refreshes))
        rows[count], count, state.since_ms = i, count + 1, 0 if refreshes else state.since_ms + waited_ms
        state.waited_ms, state.is_broken, state.has_started, state.counted_uAh = 0, False, True, charge_uAh[i]
    return rows[:count], frames[:count]


def follow(parameters: Parameters, state: State, samples: Samples, earlier: Estimates) -> tuple[Ints, Drive]:
    """The sample at which each frame is taken, and the frames."""
    flags, current_uA = earlier["clock_flags"][:, 0], samples.readings[CURRENT.name]
    # The counter takes an impossible current at its word.
    breaks = (flags > 0) | ((np.abs(current_uA) > parameters.largest_uA) & (np.abs(current_uA) <= READING_LIMIT))
    rows, frames = _follow(
        state,
        clock.elapsed_ms(samples, flags, DAY_MS),
        breaks,
        usable(parameters, samples),
        rate_of(parameters, current_uA),
        earlier["charge_uAh"][:, 0],
    )
    readings = (samples.readings[each.name][rows] for each in (TEMPERATURE, VOLTAGE))
    return rows, Drive._make([*frames[:, :5].T.copy(), frames[:, 5:], *readings])
