"""The three ways in which a sample can tell of its cells. Zero means that it does not have one."""

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Input

COUNTS_PER_V = 10_000
"""Cell voltages and spreads are counted in tenths of a millivolt, as an analog front end (AFE) gives them."""


def cells_of(log: Log) -> Floats:
    return log.extra.get("cell_voltages", np.zeros((len(log), 0)))


def _count(log: Log) -> Ints:
    cells_v = cells_of(log)
    return cells_v.shape[1] * ~np.isnan(cells_v).all(axis=1)


def _voltages(log: Log) -> Ints:
    return np.rint(np.nan_to_num(COUNTS_PER_V * cells_of(log)).clip(0, 2**16 - 1)).astype(np.int64)


def _spread_uV(log: Log) -> Ints:
    return np.nan_to_num(np.rint(1e6 * log.column("spread")).clip(1, 1e9)).astype(np.int64)


SPREAD = Input(
    "spread_uV",
    "spread",
    10**6,
    "V",
    _spread_uV,
    meaning="The highest cell's voltage minus the lowest cell's, in microvolts. Leave it at 0 if you do not have it.",
)
CELL_COUNT = Input(
    "cell_count",
    "cell_voltages",
    1,
    "1",
    _count,
    meaning="The number of cell voltages in cell_100uV. Leave it at 0 if this sample has none.",
)
CELLS = Input(
    "cell_100uV",
    "cell_voltages",
    COUNTS_PER_V,
    "V",
    _voltages,
    length="CELLS",
    meaning="The voltage of each cell in tenths of a millivolt. Only the first cell_count are read.",
)
