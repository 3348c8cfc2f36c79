"""What a pack's sample has besides voltage, current and temperature. Zero means that it does not have it."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Input

BALANCING, COUNTED, COUNT_RESET = 1, 2, 4


def _count_uAh(log: Log) -> Ints:
    return (
        (np.rint(1e6 * np.nan_to_num(log.column("monitor_count"))) % 2**32)
        .astype(np.uint32)
        .astype(np.int32)
        .astype(np.int64)
    )


def _flags(log: Log) -> Ints:
    return BALANCING * (log.column("balancing") > 0) + COUNTED * np.isfinite(log.column("monitor_count"))


COUNT = Input("count_uAh", "monitor_count", 10**6, "Ah", _count_uAh)
FLAGS = Input("flags", "balancing", 1, "1", _flags)
