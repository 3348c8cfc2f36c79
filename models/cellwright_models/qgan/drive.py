"""What drives the generator: frames of a second or more, with the rate and its lags. No part depends on SOC."""

from typing import NamedTuple

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Bools, Ints, clip, compiled
from cellwright_models.estimator import Estimates
from cellwright_models.lags import lag_gain, mix, share
from cellwright_models.qgan.parameters import LAGS_S, LARGEST_RATE, RATE_BITS, Parameters
from cellwright_models.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples

FRAME_MS, DAY_MS, REFRESH_MS = 1000, 86_400_000, 4000
AT_REST, PARKED_MS, PRIOR_MS, RECALLED_MS = 2**RATE_BITS // 50, 30_000, 60_000, 600_000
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
    limit = LARGEST_RATE << RATE_BITS
    return (current_uA * parameters.charge_gain >> 44 - RATE_BITS).clip(-limit, limit)


@compiled
def _follow(
    elapsed_ms: Ints, breaks: Bools, is_usable: Bools, rates: Ints, charge_uAh: Ints, usual: Ints, from_rest: bool
) -> tuple[Ints, Ints]:
    """A gauge that starts under load has missed its past. Each lag's share of that is taken to have been at the mean
    rate since, which starts from training's. One that starts with half a minute of rest has missed nothing.
    """
    rows, frames, count = np.empty(len(rates), np.int64), np.empty((len(rates), 5 + LAG_COUNT), np.int64), 0
    seen, missed, means = np.zeros(LAG_COUNT, np.int64), np.full(LAG_COUNT, 0 if from_rest else 2**16), usual.copy()
    waited_ms, since_ms, age_ms, counted_uAh, is_broken, was_loaded = 0, REFRESH_MS, 0, 0, True, False
    for i, rate in enumerate(rates):
        waited_ms, is_broken = min(waited_ms + elapsed_ms[i], DAY_MS) if count else FRAME_MS, is_broken or breaks[i]
        if not is_usable[i] or waited_ms < FRAME_MS:
            continue
        age_ms, was_loaded = min(age_ms + waited_ms, RECALLED_MS), was_loaded or abs(rate) > AT_REST
        if not was_loaded and age_ms >= PARKED_MS:
            missed[:] = 0
        gain = share(waited_ms, min(age_ms + PRIOR_MS, RECALLED_MS))
        means[:] = (mix(means[0], rate, gain), mix(means[1], abs(rate), gain))
        for k, lag_s in enumerate(LAGS_S):
            gain, is_size = lag_gain(waited_ms, 1000 * lag_s), k == LAG_COUNT - 1
            target = 0 if is_broken and count else abs(rate) if is_size else rate
            seen[k], missed[k] = mix(seen[k], target, gain), missed[k] * (2**16 - gain) >> 16
            frames[count, 5 + k] = seen[k] + (means[int(is_size)] * missed[k] * was_loaded >> 16)
        since_ms += waited_ms
        moved_uAh = 0 if is_broken else clip(charge_uAh[i] - counted_uAh, -(2**30), 2**30)
        frames[count, :5] = (waited_ms, moved_uAh, rate, int(is_broken), int(since_ms >= REFRESH_MS))
        rows[count], count, since_ms = i, count + 1, since_ms * (since_ms < REFRESH_MS)
        waited_ms, is_broken, counted_uAh = 0, False, charge_uAh[i]
    return rows[:count], frames[:count]


def follow(parameters: Parameters, samples: Samples, earlier: Estimates, from_rest: bool = False) -> tuple[Ints, Drive]:
    """The sample at which each frame is taken, and the frames."""
    flags, current_uA = earlier["clock_flags"][:, 0], samples.readings[CURRENT.name]
    # The counter takes an impossible current at its word.
    breaks = (flags > 0) | ((np.abs(current_uA) > parameters.largest_uA) & (np.abs(current_uA) <= READING_LIMIT))
    rows, frames = _follow(
        clock.elapsed_ms(samples, flags, DAY_MS),
        breaks,
        usable(parameters, samples),
        rate_of(parameters, current_uA),
        earlier["charge_uAh"][:, 0],
        np.array(parameters.usual_rates),
        from_rest,
    )
    readings = (samples.readings[each.name][rows] for each in (TEMPERATURE, VOLTAGE))
    return rows, Drive._make([*frames[:, :5].T.copy(), frames[:, 5:], *readings])
