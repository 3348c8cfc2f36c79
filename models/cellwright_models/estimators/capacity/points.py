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
from cellwright_models.fixed.ratios import ratio
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, Estimates
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared

FULL_DWELL_MS: Shared[int] = 60_000
"""A charge is full once it has tapered for this many milliseconds."""
REST_MS: Shared[int] = 1_800_000
"""After this many milliseconds of rest, the voltage is taken for the open-circuit voltage (OCV)."""
OLDEST_MS: Shared[int] = 2**30
"""The age of an anchor is counted up to this many milliseconds."""
REST_PARTS: Shared[int] = 50
"""A current under the rated capacity over this, which is C/50, is a rest."""
TAIL_PARTS: Shared[int] = 12
"""A current under the rated capacity over this, which is C/12, is the tail of a charge."""
FULL_SIGMA: Shared[int] = ONE // 1000
"""The sigma of the SOC of a cell whose charge has tapered to nothing."""
TOP_SIGMA: Shared[int] = ONE // 100
"""The least sigma of the SOC of a pack's lowest cell at the end of a charge."""
UNUSUAL_SIGMA: Shared[int] = ONE // 50
"""What an unusual load, or a pack's own cut-off, adds to the sigma at the end of a discharge."""
LEAST_SPAN: Shared[int] = 2 * ONE // 5
"""Two points give a capacity only if their SOCs are this far apart."""
DRIFT_BITS: Shared[int] = 14
"""An unknown current offset of C/300 adds one count to the sigma of SOC in 2^14 milliseconds."""
AWAY_MS_A_SECOND: Shared[int] = 16
"""A second in which the gauge was off ages an anchor by only this many milliseconds."""
PACK_POINTS = "pack.points"
"""Among the estimates: the SOC of a pack's lowest cell at the end of a charge and at the end of a discharge, each 0
at other times; and the pack's cut-off."""
CENTIPERCENT_BITS = 10
PER_CENTIPERCENT = round((ONE << CENTIPERCENT_BITS) / FULL_CENTIPERCENT)
"""Centipercent times this, shifted right by CENTIPERCENT_BITS, is an SOC in Q16."""


class Point(NamedTuple):
    charge_uAh: int
    soc: int
    sigma: int
    """0 for no point."""


class _View(NamedTuple):
    """From one usable sample to the next, as `cw_capacity_view` has it."""

    charge_uAh: int
    voltage_uV: int
    current_uA: int
    load_uA: int
    before_uV: int
    before_uA: int
    passed_ms: int
    away_s: int
    top: int
    """The SOC of a pack's lowest cell at the end of a charge, or else 0."""
    bottom: int
    """The same at the end of a discharge."""
    broken: bool
    resting: bool
    unfamiliar: bool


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
    return _count_rows(points, limits, curve, view, (ends * PER_CENTIPERCENT) >> CENTIPERCENT_BITS)


@compiled
def _load(stored: State) -> Point:
    return Point(stored.charge_uAh, stored.soc, stored.sigma)


@compiled
def _store(stored: State, point: Point) -> None:
    stored.charge_uAh, stored.soc, stored.sigma = point


@compiled
def _is_rest(limits: Any, current_uA: int) -> bool:
    return abs(current_uA) * REST_PARTS <= limits.rated_uAh


@compiled
def _view_of(limits: Any, before: Ints, now: Ints, top: int, bottom: int) -> _View:
    return _View(
        charge_uAh=now[CHARGE_UAH],
        voltage_uV=now[VOLTAGE_UV],
        current_uA=now[CURRENT_UA],
        load_uA=now[LOAD_UA],
        before_uV=before[VOLTAGE_UV],
        before_uA=before[CURRENT_UA],
        passed_ms=now[PASSED_MS],
        away_s=now[AWAY_S],
        top=top,
        bottom=bottom,
        broken=now[BROKEN] != 0,
        resting=_is_rest(limits, now[CURRENT_UA]),
        unfamiliar=is_unfamiliar(limits, now),
    )


@compiled
def _is_cell_full(limits: Any, view: _View) -> bool:
    return view.voltage_uV >= limits.full_uV and view.current_uA * TAIL_PARTS <= limits.rated_uAh


@compiled
def _find_by_ocv(curve: Ints, view: _View) -> Point:
    for k in range(1, len(curve)):
        (low_uV, low_soc, sigma), (high_uV, high_soc, _) = curve[k - 1], curve[k]
        if low_uV <= view.voltage_uV < high_uV:
            part_q30 = ratio(view.voltage_uV - low_uV, high_uV - low_uV)
            return Point(view.charge_uAh, low_soc + (((high_soc - low_soc) * part_q30) >> 30), sigma)
    return Point(0, 0, 0)


@compiled
def _settle(points: State, limits: Any, ended: Point, reading: Ints) -> None:
    """Fills in the reading if there is one, and moves the anchor."""
    anchor = _load(points.anchor)
    span, aged_sigma = abs(ended.soc - anchor.soc), anchor.sigma + (points.since_ms >> DRIFT_BITS)
    if anchor.sigma and span >= LEAST_SPAN:
        moved = share_of(limits, ended.charge_uAh - anchor.charge_uAh)
        onward = max(moved if ended.soc > anchor.soc else -moved, 0)
        # These quotients are in Q16. The shift is split between their two sides so that the chip needs only 32 bits.
        reading[0] = (onward << 14) // (span >> 2)
        reading[1] = ((aged_sigma + ended.sigma) << 14) // (span >> 2)
    # An anchor is kept through short stops, so that their spans add up.
    if not anchor.sigma or span >= LEAST_SPAN or ended.sigma < aged_sigma:
        _store(points.anchor, ended)
        points.since_ms = 0


@compiled
def _keep_time(points: State, limits: Any, view: _View) -> bool:
    """Advances the timers. Returns whether the coulomb count can no longer be trusted."""
    tapering = (_is_cell_full(limits, view) or view.top > 0) and (view.resting or view.current_uA > 0)
    passed_ms, lost = view.passed_ms, view.unfamiliar and not view.resting
    points.full_ms = min(points.full_ms + passed_ms, FULL_DWELL_MS) if tapering else 0
    points.rest_ms = min(points.rest_ms + passed_ms, REST_MS) if view.resting else 0
    if view.broken:
        # A count outlasts a break only if the cell seems to have rested through it, with its voltage within a 32nd.
        moved = abs(view.voltage_uV - view.before_uV) >= (view.before_uV >> 5)
        lost = view.away_s < 0 or not view.resting or not _is_rest(limits, view.before_uA) or moved
        points.full_ms = FULL_DWELL_MS if tapering and view.resting else 0
        points.rest_ms = 0 if lost else min(points.rest_ms + 1000 * min(view.away_s, REST_MS // 1000), REST_MS)
        passed_ms = AWAY_MS_A_SECOND * max(view.away_s, 0)
    points.since_ms = min(points.since_ms + passed_ms, OLDEST_MS)
    return lost


@compiled
def _lasting_point(points: State, limits: Any, curve: Ints, view: _View, full: bool) -> Point:
    """That of a taper or a long rest, if one is under way."""
    if full and not _is_cell_full(limits, view):
        # The further the lowest cell is from full at the end of a charge, the less its voltage says.
        return Point(view.charge_uAh, view.top, TOP_SIGMA + ((ONE - view.top) >> 3))
    if full:
        # The charge that is still to come is taken for a quarter of an hour at this current.
        to_come = share_of(limits, max(view.current_uA, 0)) >> 2
        return Point(view.charge_uAh, ONE - to_come, FULL_SIGMA + to_come)
    if points.rest_ms == REST_MS and not view.unfamiliar:
        return _find_by_ocv(curve, view)
    return Point(0, 0, 0)


@compiled
def _end_of_discharge(limits: Any, view: _View, before: Ints, now: Ints) -> Point:
    """That of a cell that has just passed its empty voltage, or else of a pack that is near its own cut-off."""
    if view.broken or view.unfamiliar or view.resting or view.current_uA >= 0:
        return Point(0, 0, 0)
    if view.voltage_uV <= limits.empty_uV < view.before_uV and view.current_uA >= -limits.heaviest_uA:
        is_unusual = abs(view.load_uA + limits.usual_uA) > (limits.usual_uA >> 2)
        sigma = limits.empty_sigma + (UNUSUAL_SIGMA if is_unusual else 0)
        return Point(charge_at(before, now, limits.empty_uV), limits.empty_soc, sigma)
    if view.bottom:
        return Point(view.charge_uAh, view.bottom, UNUSUAL_SIGMA + (view.bottom >> 3))
    return Point(0, 0, 0)


@compiled
def _count(points: State, limits: Any, curve: Ints, before: Ints, now: Ints, pack_ends: Ints, reading: Ints) -> None:
    """Takes one usable sample, and fills in the reading if it gives one."""
    view = _view_of(limits, before, now, pack_ends[0], pack_ends[1])
    lost = _keep_time(points, limits, view)
    full = points.full_ms == FULL_DWELL_MS and not view.unfamiliar
    point = _lasting_point(points, limits, curve, view, full)

    # A taper or a rest is surest at its end, so it is held until then. A charge that a break cuts short has none.
    is_cut_short = view.broken and view.before_uA > 0 and not _is_rest(limits, view.before_uA)
    if points.held.sigma and (lost or not point.sigma) and not is_cut_short:
        _settle(points, limits, _load(points.held), reading)
    if lost:
        _store(points.anchor, Point(0, 0, 0))
    _store(points.held, point)
    if full and view.resting:
        _settle(points, limits, point, reading)
        _store(points.held, Point(0, 0, 0))
        return
    ended = _end_of_discharge(limits, view, before, now)
    if ended.sigma:
        _settle(points, limits, ended, reading)


@compiled
def _count_rows(points: State, limits: Any, curve: Ints, view: Ints, pack_ends: Ints) -> Ints:
    readings = np.zeros((len(view), 2), np.int64)
    for row in range(1, len(view)):
        _count(points, limits, curve, view[row - 1], view[row], pack_ends[row], readings[row])
    return readings
