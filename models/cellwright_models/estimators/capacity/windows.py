"""Reads capacity from a voltage window: a weighted sum of the charge between its levels, under a steady current."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.capacity.parameters import SEGMENTS, WEIGHT_BITS, Window
from cellwright_models.estimators.capacity.view import (
    BROKEN,
    CURRENT_UA,
    LOAD_UA,
    MDEGC,
    VOLTAGE_UV,
    charge_at,
    is_outside,
    share_of,
)
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import READING_LIMIT

FIRST_UV, STEP_UV, LEAST_UA, MOST_UA, COLDEST, HOTTEST, INTERCEPT, SIGMA, FIRST_SEGMENT = range(9)


def read_windows(passage: State, limits: Any, windows: Sequence[Window], view: Ints) -> Ints:
    """For each row of the view: the window that ended, its reading and its sigma, which is 0 if none did."""
    rows = [
        [*each.model_dump(exclude={"segments"}).values(), *(value for part in each.segments for _, value in part)]
        for each in windows
    ]
    return _read(passage, limits, np.array(rows, np.int64).reshape(len(windows), FIRST_SEGMENT + 3 * SEGMENTS), view)


@compiled
def _suits(window: Ints, now: Ints) -> bool:
    low, high = min(now[CURRENT_UA], now[LOAD_UA]), max(now[CURRENT_UA], now[LOAD_UA])
    steady = window[LEAST_UA] <= low and high <= window[MOST_UA]
    return steady and not is_outside(now[MDEGC], window[COLDEST], window[HOTTEST])


@compiled
def _has_passed(window: Ints, level: int, voltage_uV: int) -> bool:
    level_uV = window[FIRST_UV] + level * window[STEP_UV]
    return voltage_uV >= level_uV if window[STEP_UV] > 0 else voltage_uV <= level_uV


@compiled
def _read(passage: State, limits: Any, windows: Ints, view: Ints) -> Ints:
    readings = np.zeros((len(view), 3), np.int64)
    active, level, last_uAh = passage.window if passage.open else -1, passage.level, passage.last_uAh
    total, sigma = passage.so_far.share, passage.so_far.sigma
    for row in range(1, len(view)):
        before, now = view[row - 1], view[row]
        if now[BROKEN] or (active >= 0 and not _suits(windows[active], now)):
            active = -1
        for number, window in enumerate(windows):
            enters = _has_passed(window, 0, now[VOLTAGE_UV]) and not _has_passed(window, 0, before[VOLTAGE_UV])
            if active < 0 and not now[BROKEN] and enters and _suits(window, now):
                active, level, total, sigma = number, 0, window[INTERCEPT], window[SIGMA]
        while active >= 0 and _has_passed(windows[active], level, now[VOLTAGE_UV]):
            window = windows[active]
            at_uAh = charge_at(before, now, window[FIRST_UV] + level * window[STEP_UV])
            if level > 0:
                weight, least, most = window[FIRST_SEGMENT + 3 * level - 3 : FIRST_SEGMENT + 3 * level]
                segment = abs(share_of(limits, at_uAh - last_uAh))
                total += weight * segment >> WEIGHT_BITS
                # Beyond what training saw, a quarter of what a segment adds is in doubt.
                sigma += weight * max(least - segment, segment - most, 0) >> WEIGHT_BITS + 2
            last_uAh, level = at_uAh, level + 1
            if level > SEGMENTS:
                lacks_temperature = abs(now[MDEGC]) > READING_LIMIT and window[HOTTEST] < READING_LIMIT
                readings[row], active = (active, total, 2 * sigma if lacks_temperature else sigma), -1
    passage.open, passage.window, passage.level, passage.last_uAh = active >= 0, max(active, 0), level, last_uAh
    passage.so_far.share, passage.so_far.sigma = total, sigma
    return readings
