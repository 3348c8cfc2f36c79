"""A pack with one weak cell and then a bad sensor, and each way in which a sample can tell of its cells."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimators.cells.weakness import BAD_FRAMES, EVIDENCE_S, FRAME_S, LONGEST_FRAME_S
from cellwright_models.gauge.script import Readings, Script

CELL_100UV, SCATTER_100UV = 37_000, 3
WEAK_CELL = 1
"""Counted from 0."""


def healthy(count: int) -> Readings:
    return {"cell_count": count, "cell_100uV": _voltages(count, 0)}


def _voltages(count: int, weak_by_100uV: int) -> Ints:
    cells = np.arange(count)
    return CELL_100UV + cells % SCATTER_100UV - weak_by_100uV * (cells == WEAK_CELL)


def find_faults(script: Script, floor_100uV: int, step_uA: int) -> None:
    count, frames = script.longest_array, EVIDENCE_S // LONGEST_FRAME_S
    script.begin(current_uA=0, cell_count=count, cell_100uV=_voltages(count, 4 * floor_100uV))
    for _ in range(frames):
        script.wait(1, 1000 * LONGEST_FRAME_S, current_uA=-2 * step_uA, cell_100uV=_voltages(count, 12 * floor_100uV))
        script.wait(1, 1000 * LONGEST_FRAME_S, current_uA=0, cell_100uV=_voltages(count, 4 * floor_100uV))
    script.restart()
    script.jump(cell_100uV=_voltages(count, CELL_100UV))
    script.wait(BAD_FRAMES + 1, 1000 * FRAME_S)
    script.jump(cell_count=0, lowest_cell_uV=100 * CELL_100UV, highest_cell_uV=101 * CELL_100UV)
    script.jump(spread_uV=100 * floor_100uV)
