"""Reads capacity from the charge between two points whose SOC is trusted: full, empty, or after a long rest.

A pack may never bring its lowest cell to full or to empty, so its own two ends count too.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.capacity.parameters import ONE, RestPoint
from cellwright_models.estimators.capacity.view import (
    AWAY_S,
    BROKEN,
    CHARGE_UAH,
    CURRENT_UA,
    LOAD_UA,
    PASSED_MS,
    ROW,
    VOLTAGE_UV,
    charge_at,
    is_unfamiliar,
    share_of,
)
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import State

FULL_DWELL_MS, REST_MS, OLDEST_MS = 60_000, 1_800_000, 2**30
REST_PARTS, TAIL_PARTS = 50, 12
"""A current under the rated capacity over these is a rest, or the tail of a charge."""
FULL_SIGMA, UNUSUAL_SIGMA = ONE // 1000, ONE // 50
PACK_POINTS = "pack.points"
"""Among the estimates: a pack's lowest cell's SOC while it is at its top, and while at its bottom, or else 0;
and its cut-off."""
TOP_SIGMA, PER_CENTIPERCENT = ONE // 100, 6711
"""The second is in Q10."""
LEAST_SPAN = 2 * ONE // 5
DRIFT_BITS = 14
"""An unknown offset makes a count less sure by a share for each 2 to this power milliseconds: C/300."""
AWAY_MS_A_SECOND = 16


class Point(NamedTuple):
    charge_uAh: int
    soc: int
    sigma: int
    """0 for no point."""


def count_between_points(
    points: State, limits: Any, rest_points: Sequence[RestPoint], view: Ints, earlier: Estimates
) -> Ints:
    """For each row of the view: a reading and its sigma, which is 0 if there is none."""
    curve = np.array([[value for _, value in each] for each in rest_points], np.int64).reshape(-1, 3)
    ends = np.zeros((len(view), 2), np.int64)
    if PACK_POINTS in earlier:
        top, bottom, cutoff_uV = earlier[PACK_POINTS][view[:, ROW]].T
        # The cell's own empty voltage is surer, so a pack that can reach it waits for that.
        ends = np.column_stack([top, bottom * (cutoff_uV >= limits.empty_uV)])
    return _count(points, limits, curve, view, ends * PER_CENTIPERCENT >> 10)


@compiled
def _load(stored: State) -> Point:
    return Point(stored.charge_uAh, stored.soc, stored.sigma)


@compiled
def _store(stored: State, point: Point) -> None:
    stored.charge_uAh, stored.soc, stored.sigma = point


@compiled
def _rested(curve: Ints, now: Ints) -> Point:
    for k in range(1, len(curve)):
        (low_uV, low_soc, sigma), (high_uV, high_soc, _) = curve[k - 1], curve[k]
        if low_uV <= now[VOLTAGE_UV] < high_uV:
            part = (now[VOLTAGE_UV] - low_uV << 30) // (high_uV - low_uV)
            return Point(now[CHARGE_UAH], low_soc + ((high_soc - low_soc) * part >> 30), sigma)
    return Point(0, 0, 0)


@compiled
def _settle(limits: Any, anchor: Point, since_ms: int, ended: Point, reading: Ints) -> tuple[Point, int]:
    """Fills in the reading if there is one, and gives the next anchor and its age."""
    span, doubt = abs(ended.soc - anchor.soc), anchor.sigma + (since_ms >> DRIFT_BITS)
    if anchor.sigma and span >= LEAST_SPAN:
        moved = share_of(limits, ended.charge_uAh - anchor.charge_uAh)
        moved = max(moved if ended.soc > anchor.soc else -moved, 0)
        reading[:] = ((moved << 14) // (span >> 2), (doubt + ended.sigma << 14) // (span >> 2))
    # An anchor is kept through short stops, so that their spans add up.
    return (ended, 0) if not anchor.sigma or span >= LEAST_SPAN or ended.sigma < doubt else (anchor, since_ms)


@compiled
def _count(points: State, limits: Any, curve: Ints, view: Ints, pack_ends: Ints) -> Ints:
    readings = np.zeros((len(view), 2), np.int64)
    anchor, held, none = _load(points.anchor), _load(points.held), Point(0, 0, 0)
    rest_uA, since_ms, full_ms, rest_ms = (
        limits.rated_uAh // REST_PARTS,
        points.since_ms,
        points.full_ms,
        points.rest_ms,
    )
    for row in range(1, len(view)):
        before, now = view[row - 1], view[row]
        resting, familiar = abs(now[CURRENT_UA]) <= rest_uA, not is_unfamiliar(limits, now)
        top, bottom = pack_ends[row]
        cell_is_full = now[VOLTAGE_UV] >= limits.full_uV and now[CURRENT_UA] <= limits.rated_uAh // TAIL_PARTS
        tapering = (cell_is_full or top > 0) and now[CURRENT_UA] >= -rest_uA
        lost, passed_ms = not (resting or familiar), now[PASSED_MS]
        full_ms = min(full_ms + passed_ms, FULL_DWELL_MS) if tapering else 0
        rest_ms = min(rest_ms + passed_ms, REST_MS) if resting else 0
        if now[BROKEN]:
            # A count outlasts a break only if the cell seems to have rested through it.
            unmoved = abs(now[VOLTAGE_UV] - before[VOLTAGE_UV]) < before[VOLTAGE_UV] >> 5
            lost = now[AWAY_S] < 0 or not (resting and unmoved and abs(before[CURRENT_UA]) <= rest_uA)
            full_ms = FULL_DWELL_MS if tapering and resting else 0
            rest_ms = 0 if lost else min(rest_ms + 1000 * min(now[AWAY_S], REST_MS // 1000), REST_MS)
            passed_ms = AWAY_MS_A_SECOND * max(now[AWAY_S], 0)
        since_ms = min(since_ms + passed_ms, OLDEST_MS)

        point, full = none, familiar and full_ms == FULL_DWELL_MS
        if full and not cell_is_full:
            # The further the lowest cell is from full at the end of a charge, the less its voltage says.
            point = Point(now[CHARGE_UAH], top, TOP_SIGMA + (ONE - top >> 3))
        elif full:
            to_come = share_of(limits, max(now[CURRENT_UA], 0)) >> 2
            point = Point(now[CHARGE_UAH], ONE - to_come, FULL_SIGMA + to_come)
        elif familiar and rest_ms == REST_MS:
            point = _rested(curve, now)

        # A taper or a rest is surest at its end, so it is held until then. A charge that a break cuts short has none.
        if held.sigma and (lost or not point.sigma) and not (now[BROKEN] and before[CURRENT_UA] > rest_uA):
            anchor, since_ms = _settle(limits, anchor, since_ms, held, readings[row])
        anchor, held = none if lost else anchor, point
        emptied = now[VOLTAGE_UV] <= limits.empty_uV < before[VOLTAGE_UV] and not now[BROKEN]
        if full and resting:
            (anchor, since_ms), held = _settle(limits, anchor, since_ms, point, readings[row]), none
        elif emptied and familiar and -limits.heaviest_uA <= now[CURRENT_UA] < -rest_uA:
            sigma = limits.empty_sigma + (
                UNUSUAL_SIGMA if abs(now[LOAD_UA] + limits.usual_uA) > limits.usual_uA >> 2 else 0
            )
            empty = Point(charge_at(before, now, limits.empty_uV), limits.empty_soc, sigma)
            anchor, since_ms = _settle(limits, anchor, since_ms, empty, readings[row])
        elif bottom and familiar and not now[BROKEN] and now[CURRENT_UA] < -rest_uA:
            low = Point(now[CHARGE_UAH], bottom, UNUSUAL_SIGMA + (bottom >> 3))
            anchor, since_ms = _settle(limits, anchor, since_ms, low, readings[row])
    _store(points.anchor, anchor)
    _store(points.held, held)
    points.since_ms, points.full_ms, points.rest_ms = since_ms, full_ms, rest_ms
    return readings
