"""Gathers samples into hours: the median spread, and the mean load and cell voltage."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.cells.reading import Readings
from cellwright_models.samples import is_present

HOUR_S, DAY_H, STALE_H = 3600, 24, 48
LONGEST_S = (STALE_H + 2) * HOUR_S
KEPT, LEAST_COVER_S, LEAST_READINGS = 32, 120, 3
"""An hour with fewer readings counts only if they stand for half of it."""
LOAD_BITS = 14
"""Loads are counted in units of 2^14 microamps."""


class Hours(NamedTuple):
    """Hours count from the first sample. Of a gap of more than two days, whole days are left out."""

    spread: Ints
    """-1 for an hour that was not observed."""
    load: Ints
    centre_mV: Ints
    closed_by: Ints
    """The sample after which it is known."""


@compiled
def _gather(readings: Readings, loads: Ints) -> Ints:
    """A sample belongs to the hour in which most of the time around it falls, so an hourly one closes its own hour.

    The median is of up to 32 evenly spaced readings: when that many are kept, every other one goes.
    """
    most = np.minimum(readings.elapsed_s, LONGEST_S + DAY_H * HOUR_S).sum() // HOUR_S
    hours, closed, kept = np.empty((most + 2, 4), np.int64), 0, np.zeros(KEPT, np.int64)
    into_s, stride, count, taken, cover_s, doubt_s, load, centre_mV = 0, 1, 0, 0, 0, 0, 0, 0
    for i, pace_s in enumerate(readings.pace_s):
        into_s += readings.elapsed_s[i]
        if into_s > LONGEST_S:
            into_s = LONGEST_S + (into_s - LONGEST_S) % (DAY_H * HOUR_S)
        for is_placed in (False, True):
            if is_placed and pace_s and readings.spread[i] < 0:
                doubt_s += pace_s
            elif is_placed and pace_s:
                if count == KEPT and taken % stride == 0:
                    kept[: KEPT // 2], count, stride = kept[::2].copy(), KEPT // 2, 2 * stride
                if taken % stride == 0:
                    kept[count], count = readings.spread[i], count + 1
                taken, cover_s = taken + 1, cover_s + pace_s
                load, centre_mV = load + loads[i], centre_mV + readings.centre[i] // 10
            while into_s > HOUR_S - max(pace_s // 2, 1) if is_placed else into_s > HOUR_S + pace_s // 2:
                hours[closed] = (-1, 0, 0, i)
                if cover_s >= max(LEAST_COVER_S if taken >= LEAST_READINGS else HOUR_S // 2, doubt_s):
                    ranked = np.sort(kept[:count])
                    median = (ranked[(count - 1) // 2] + ranked[count // 2] + 1) // 2
                    hours[closed] = (median, abs(load) // taken * np.sign(load), centre_mV // taken, i)
                closed, into_s, stride = closed + 1, into_s - HOUR_S, 1
                count = taken = cover_s = doubt_s = load = centre_mV = 0
    return hours[:closed]


def gather(readings: Readings, current_uA: Ints) -> Hours:
    return Hours(*_gather(readings, np.where(is_present(current_uA), current_uA >> LOAD_BITS, 0)).T.copy())
