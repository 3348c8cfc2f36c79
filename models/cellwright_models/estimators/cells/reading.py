"""What each sample says of the spread, whether it can be trusted, and how much time it stands for."""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.cells.inputs import CELL_COUNT, CELLS, SPREAD
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import HIGHEST_CELL, LOWEST_CELL, Samples

LOWEST, HIGHEST, WIDEST = 15_000, 49_000, 15_000
"""A cell reads strictly between the first two, and no working pack spreads wider than the third."""
ABSENT: Shared[int] = -1
"""Stands for the spread of a sample that says nothing of its cells."""
DISTRUSTED: Shared[int] = -2
"""Stands for the spread of a sample whose readings cannot be believed."""
USUAL_PACE_S, LONGEST_PACE_S = 60, 3600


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
    if good < 2 or len(cells) - good > max(len(cells) >> 4, 1):
        return DISTRUSTED, 0
    return high - low, (total - low - high) // (good - 2) if good > 2 else total // 2


@compiled
def _spreads(counts: Ints, cells: Ints, low_uV: Ints, high_uV: Ints, given_uV: Ints) -> tuple[Ints, Ints]:
    spreads, centres = np.full(len(counts), ABSENT), np.zeros(len(counts), np.int64)
    for i, count in enumerate(counts):
        if count > 0:
            spreads[i], centres[i] = _scan(cells[i, :count])
        else:
            if is_possible(low_uV[i] // 100) and is_possible(high_uV[i] // 100) and low_uV[i] <= high_uV[i]:
                spreads[i], centres[i] = (high_uV[i] - low_uV[i] + 50) // 100, (low_uV[i] + high_uV[i]) // 200
            if given_uV[i] > 0:
                spreads[i] = (given_uV[i] + 50) // 100
        if spreads[i] > WIDEST:
            spreads[i] = DISTRUSTED
    return spreads, centres


@compiled
def _paces_s(state: State, elapsed_s: Ints, spreads: Ints) -> Ints:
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
    ticking = (clock_flags == 0) | (clock_flags == clock.Flag.GAP)
    total_ms = state.carried_ms + np.cumsum(clock.intervals_ms(samples) * ticking)
    state.carried_ms = total_ms[-1] % 1000
    elapsed_s = np.diff(total_ms // 1000, prepend=0) + clock.away_s(samples, clock_flags) * ~ticking
    return Readings(spreads, centres, elapsed_s, _paces_s(state, elapsed_s, spreads))
