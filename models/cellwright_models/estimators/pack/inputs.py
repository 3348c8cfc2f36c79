"""What a pack's sample has besides voltage, current and temperature. Zero means that it does not have it."""

import enum

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Input


class SampleFlag(enum.IntFlag):
    """The bits of a sample's `flags`."""

    BALANCING = 1
    """Cells are being balanced, which disturbs the readings of the lowest and highest cell."""
    COUNTED = 2
    """count_uAh holds the running coulomb count of the analog front end (AFE)."""
    COUNT_RESET = 4
    """The AFE says that its coulomb count has started again."""


# Compiled loops and arrays take the flags as plain integers.
BALANCING, COUNTED, COUNT_RESET = (flag.value for flag in SampleFlag)


def _count_uAh(log: Log) -> Ints:
    return (
        (np.rint(1e6 * np.nan_to_num(log.column("monitor_count"))) % 2**32)
        .astype(np.uint32)
        .astype(np.int32)
        .astype(np.int64)
    )


def _flags(log: Log) -> Ints:
    return BALANCING * (log.column("balancing") > 0) + COUNTED * np.isfinite(log.column("monitor_count"))


COUNT = Input(
    "count_uAh",
    "monitor_count",
    10**6,
    "Ah",
    _count_uAh,
    meaning="The running coulomb count of the analog front end (AFE) in microamp-hours, which may wrap. It is "
    "read only if flags has CW_SAMPLE_COUNTED.",
)
FLAGS = Input(
    "flags", "balancing", 1, "1", _flags, meaning="The CW_SAMPLE_ flags that apply to this sample, or 0 for none."
)
