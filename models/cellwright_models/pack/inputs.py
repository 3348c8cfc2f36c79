"""What a pack's sample has besides voltage, current and temperature. Zero means that it does not have it."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.log import Log
from cellwright_models.samples import Input

BALANCING, COUNTED, COUNT_RESET = 1, 2, 4


def _outer_cell_uV(log: Log, name: str, pick: np.ufunc) -> Ints:
    cells = log.extra.get("cell_voltages")
    voltage_v = log.column(name) if name in log.extra or cells is None else pick.reduce(cells, axis=1)
    return np.rint(1e6 * np.nan_to_num(voltage_v)).astype(np.int64)


def _count_uAh(log: Log) -> Ints:
    return (
        (np.rint(1e6 * np.nan_to_num(log.column("monitor_count"))) % 2**32)
        .astype(np.uint32)
        .astype(np.int32)
        .astype(np.int64)
    )


def _flags(log: Log) -> Ints:
    return BALANCING * (log.column("balancing") > 0) + COUNTED * np.isfinite(log.column("monitor_count"))


LOWEST_CELL = Input(
    "lowest_cell_uV", "lowest_cell", 10**6, "V", lambda log: _outer_cell_uV(log, "lowest_cell", np.minimum)
)
HIGHEST_CELL = Input(
    "highest_cell_uV", "highest_cell", 10**6, "V", lambda log: _outer_cell_uV(log, "highest_cell", np.maximum)
)
COUNT = Input("count_uAh", "monitor_count", 10**6, "Ah", _count_uAh)
FLAGS = Input("flags", "balancing", 1, "1", _flags)
