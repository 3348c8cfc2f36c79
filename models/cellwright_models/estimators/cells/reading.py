"""What each sample says of the spread, whether it can be trusted, and how much time it stands for."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.cells.inputs import CELL_COUNT, CELLS, COUNTS_PER_V, SPREAD
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import HIGHEST_CELL, LOWEST_CELL, Samples

LOWEST: Shared[int] = 15_000
"""A reading of this, which is 1.5 V, or of less is a placeholder."""
HIGHEST: Shared[int] = 49_000
"""A reading of this, which is 4.9 V, or of more is a placeholder."""
WIDEST: Shared[int] = 15_000
"""No working pack has a wider spread than this, which is 1.5 V."""
UV_PER_COUNT: Shared[int] = 10**6 // COUNTS_PER_V
"""Cell voltages and spreads are counted in tenths of a millivolt."""
TOLERATED_BITS: Shared[int] = 4
"""One cell in 2^4 may have a bad sensor before the others are distrusted too."""
ABSENT: Shared[int] = -1
"""Stands for the spread of a sample that says nothing of its cells."""
DISTRUSTED: Shared[int] = -2
"""Stands for the spread of a sample whose readings cannot be believed."""
USUAL_PACE_S: Shared[int] = 60
"""A reading may always stand for this many seconds, however quickly those before it came."""
LONGEST_PACE_S: Shared[int] = 3600
"""No reading stands for more seconds than this."""


class Readings(NamedTuple):
    spread: Ints
    """Or ABSENT, or DISTRUSTED."""
    centre: Ints
    """A usual cell's voltage, or 0."""
    elapsed_s: Ints
    pace_s: Ints
    """0 for a sample with no reading, and for any but the first in its second."""


@compiled
def is_possible(voltage: int) -> bool:
    return LOWEST < voltage < HIGHEST


@compiled
def _scan(cells: Ints) -> tuple[int, int]:
    """A few bad sensors are left out. With many, the fault is in the wiring, and the rest cannot be believed."""
    low, high, total, good = HIGHEST, LOWEST, 0, 0
    for voltage in cells:
        if is_possible(voltage):
            low, high, total, good = min(low, voltage), max(high, voltage), total + voltage, good + 1
    if good < 2 or len(cells) - good > max(len(cells) >> TOLERATED_BITS, 1):
        return DISTRUSTED, 0
    return high - low, (total - low - high) // (good - 2) if good > 2 else total // 2


@compiled
def _spread_of(cells: Ints, low_uV: int, high_uV: int, given_uV: int) -> tuple[int, int]:
    """The spread and the centre: from all the cells, or else as given, or else from the lowest and highest."""
    if len(cells):
        return _scan(cells)
    spread, centre = ABSENT, 0
    if is_possible(low_uV // UV_PER_COUNT) and is_possible(high_uV // UV_PER_COUNT) and low_uV <= high_uV:
        spread = (high_uV - low_uV + UV_PER_COUNT // 2) // UV_PER_COUNT
        centre = (low_uV + high_uV) // (2 * UV_PER_COUNT)
    if given_uV > 0:
        spread = (given_uV + UV_PER_COUNT // 2) // UV_PER_COUNT
    return spread, centre


@compiled
def _spreads(counts: Ints, cells: Ints, low_uV: Ints, high_uV: Ints, given_uV: Ints) -> tuple[Ints, Ints]:
    spreads, centres = np.empty(len(counts), np.int64), np.empty(len(counts), np.int64)
    for i, count in enumerate(counts):
        spread, centres[i] = _spread_of(cells[i, : max(count, 0)], low_uV[i], high_uV[i], given_uV[i])
        spreads[i] = DISTRUSTED if spread > WIDEST else spread
    return spreads, centres


def _whole_seconds(state: State, samples: Samples, clock_flags: Ints) -> Ints:
    """Since each sample's predecessor. The milliseconds that are left over are carried on."""
    ticking = (clock_flags == 0) | (clock_flags == clock.Flag.GAP)
    total_ms = state.carried_ms + np.cumsum(clock.intervals_ms(samples) * ticking)
    state.carried_ms = total_ms[-1] % 1000
    return np.diff(total_ms // 1000, prepend=0) + clock.away_s(samples, clock_flags) * ~ticking


@compiled
def _take_pace_s(state: State, elapsed_s: Ints, spreads: Ints) -> Ints:
    """The time since the reading before. After a gap, it is that of the one before the gap."""
    paces_s = np.zeros_like(elapsed_s)
    for i, elapsed in enumerate(elapsed_s):
        since_s = state.since_s = min(state.since_s + elapsed, LONGEST_PACE_S)
        if elapsed and spreads[i] != ABSENT:
            paces_s[i] = min(since_s, max(state.before_s, USUAL_PACE_S)) if state.before_s else since_s
            state.since_s, state.before_s = 0, since_s
    return paces_s


def read(state: State, samples: Samples, clock_flags: Ints) -> Readings:
    names = (CELL_COUNT.name, CELLS.name, LOWEST_CELL.name, HIGHEST_CELL.name, SPREAD.name)
    spreads, centres = _spreads(*(samples.readings[name] for name in names))
    elapsed_s = _whole_seconds(state, samples, clock_flags)
    return Readings(spreads, centres, elapsed_s, _take_pace_s(state, elapsed_s, spreads))
