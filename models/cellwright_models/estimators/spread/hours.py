"""Gathers samples into hours: the median spread, and the mean load and cell voltage."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.cells.reading import Readings
from cellwright_models.estimators.spread.state import DAY_H, KEPT
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import is_present

HOUR_S: Shared[int] = 3600
"""The seconds in an hour."""
DAY_S: Shared[int] = DAY_H * HOUR_S
"""The seconds in a day."""
STALE_H: Shared[int] = 48
"""This many hours after the last observed one, there is no forecast."""
LONGEST_S: Shared[int] = (STALE_H + 2) * HOUR_S
"""Beyond this many seconds, whole days of a gap change nothing."""
LEAST_COVER_S: Shared[int] = 120
"""An hour counts as observed if its readings stand for this many seconds."""
LEAST_READINGS: Shared[int] = 3
"""An hour with fewer readings counts only if they stand for half of it."""
LOAD_BITS: Shared[int] = 14
"""Loads are counted in units of 2^14 microamps, so that an hour's sum fits an int32."""
COUNTS_PER_MV: Shared[int] = 10
"""Cell voltages come in tenths of a millivolt."""


class Hours(NamedTuple):
    """Hours count from the first sample. Of a gap of more than two days, whole days are left out."""

    spread: Ints
    """-1 for an hour that was not observed."""
    load: Ints
    centre_mV: Ints
    closed_by: Ints
    """The sample after which it is known."""


@compiled
def _median(values: Ints) -> int:
    ranked = np.sort(values)
    return (ranked[(len(values) - 1) // 2] + ranked[len(values) // 2] + 1) // 2


@compiled
def _take(hour: State, spread: int, pace_s: int, load: int, centre: int) -> None:
    """The median is of up to 32 evenly spaced readings: when that many are kept, every other one goes."""
    if spread < 0:
        hour.doubt_s += pace_s
        return
    if hour.taken % (1 << hour.halvings) == 0:
        if hour.count == KEPT:
            hour.kept[: KEPT // 2], hour.count, hour.halvings = hour.kept[::2].copy(), KEPT // 2, hour.halvings + 1
        hour.kept[hour.count], hour.count = spread, hour.count + 1
        hour.median = _median(hour.kept[: hour.count])
    hour.taken, hour.cover_s = hour.taken + 1, hour.cover_s + pace_s
    hour.load, hour.centre_mV = hour.load + load, hour.centre_mV + centre // COUNTS_PER_MV


@compiled
def _close_hour(state: State, row: int) -> tuple[int, int, int, int]:
    """Gives the hour's row of `Hours`."""
    hour, closed = state.hour, (-1, 0, 0, row)
    state.into_s -= HOUR_S
    if hour.cover_s >= max(LEAST_COVER_S if hour.taken >= LEAST_READINGS else HOUR_S // 2, hour.doubt_s):
        closed = (hour.median, abs(hour.load) // hour.taken * np.sign(hour.load), hour.centre_mV // hour.taken, row)
    hour.load = hour.centre_mV = hour.taken = hour.cover_s = hour.doubt_s = 0
    hour.count = hour.halvings = hour.median = 0
    return closed


@compiled
def _gather(state: State, readings: Readings, loads: Ints) -> Ints:
    """A sample belongs to the hour in which most of the time around it falls, so an hourly one closes its own hour."""
    most = (HOUR_S + np.minimum(readings.elapsed_s, LONGEST_S + DAY_S).sum()) // HOUR_S
    hours, closed = np.empty((most + 2, 4), np.int64), 0
    for i, pace_s in enumerate(readings.pace_s):
        state.into_s += readings.elapsed_s[i]
        if state.into_s > LONGEST_S:
            state.into_s = LONGEST_S + (state.into_s - LONGEST_S) % DAY_S
        while state.into_s > HOUR_S + pace_s // 2:
            hours[closed], closed = _close_hour(state, i), closed + 1
        if pace_s:
            _take(state.hour, readings.spread[i], pace_s, loads[i], readings.centre[i])
        while state.into_s > HOUR_S - max(pace_s // 2, 1):
            hours[closed], closed = _close_hour(state, i), closed + 1
    return hours[:closed]


def gather(state: State, readings: Readings, current_uA: Ints) -> Hours:
    return Hours(*_gather(state, readings, np.where(is_present(current_uA), current_uA >> LOAD_BITS, 0)).T.copy())
