"""The integer samples that a gauge is fed. The reference and the chip get the same ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cellwright_models.arrays import Bools, Ints
from cellwright_models.errors import InputError
from cellwright_models.in_c import Shared
from cellwright_models.logs.log import Log

MISSING: Shared[int] = -(2**31)
"""Put this in a sample for a reading that you do not have."""
READING_LIMIT: Shared[int] = 2_000_000_000
"""A reading beyond this, either way, counts as missing. The headroom keeps sampler levels in 32 bits."""
TICK_PERIOD = 2**32
STEP_BACK_MS = 2**31
UNKNOWN_SLEEP_S = 2**32 - 1


@dataclass(frozen=True)
class Input:
    """An int32 member of `cw_sample`, and the log column that it is made from."""

    name: str
    column: str
    counts_per_unit: int
    unit: str
    read: Callable[[Log], Ints] | None = None
    """For one that is not simply a column."""
    length: str | None = None
    """With the name of one of the gauge's sizes, it is an array of that many uint16, which ends in zeros."""
    meaning: str = field(kw_only=True)
    """Whole sentences with its unit, which become its comment in the public header."""

    def counts(self, log: Log) -> Ints:
        return self.read(log) if self.read else to_counts(log, self)


def _outer_cell_uV(log: Log, name: str, pick: np.ufunc) -> Ints:
    cells = log.extra.get("cell_voltages")
    voltage_v = log.column(name) if name in log.extra or cells is None else pick.reduce(cells, axis=1)
    return np.rint(1e6 * np.nan_to_num(voltage_v)).astype(np.int64)


VOLTAGE = Input(
    "voltage_uV",
    "voltage_v",
    1_000_000,
    "V",
    meaning="The voltage at the terminals in microvolts, or CW_MISSING if you have no reading.",
)
CURRENT = Input(
    "current_uA",
    "current_a",
    1_000_000,
    "A",
    meaning="The current in microamps, positive while charging, or CW_MISSING if you have no reading.",
)
TEMPERATURE = Input(
    "temperature_mdegC",
    "temperature_degc",
    1_000,
    "degC",
    meaning="The cell's temperature in thousandths of a degree Celsius, or CW_MISSING if you have no reading.",
)
LOWEST_CELL = Input(
    "lowest_cell_uV",
    "lowest_cell",
    10**6,
    "V",
    lambda log: _outer_cell_uV(log, "lowest_cell", np.minimum),
    meaning="The voltage of the pack's lowest cell in microvolts. Leave it at 0 if you do not have it.",
)
HIGHEST_CELL = Input(
    "highest_cell_uV",
    "highest_cell",
    10**6,
    "V",
    lambda log: _outer_cell_uV(log, "highest_cell", np.maximum),
    meaning="The voltage of the pack's highest cell in microvolts. Leave it at 0 if you do not have it.",
)


@dataclass(frozen=True, eq=False)
class Samples:
    time_ms: Ints
    """A uint32 tick that wraps."""
    sleep_s: Ints
    """A sleep to declare before each sample; 0 for none."""
    readings: dict[str, Ints]
    tick_before_ms: int | None = None
    """Of the sample before these, for a gauge that has had one."""

    def __len__(self) -> int:
        return len(self.time_ms)

    def table(self) -> Ints:
        """A row for each sample, and a column for each number in `cw_sample`."""
        return np.column_stack([self.time_ms, *self.readings.values()])

    def rows(self, rows: slice) -> "Samples":
        return Samples(
            self.time_ms[rows], self.sleep_s[rows], {name: each[rows] for name, each in self.readings.items()}
        )


def join_samples(parts: Sequence[Samples]) -> Samples:
    readings = {name: np.concatenate([part.readings[name] for part in parts]) for name in parts[0].readings}
    time_ms, sleep_s = (
        np.concatenate(each) for each in zip(*((part.time_ms, part.sleep_s) for part in parts), strict=True)
    )
    return Samples(time_ms, sleep_s, readings)


def to_samples(
    log: Log, inputs: Sequence[Input], longest_gap_ms: int, sizes: Mapping[str, int] | None = None
) -> Samples:
    """A gap in the log that the gauge could not tell from its tick is declared as a sleep."""
    elapsed_ms = np.rint((log.time_s - log.time_s[:1]) * 1000).astype(np.int64)
    interval_ms = np.diff(elapsed_ms, prepend=0)
    hidden = log.gaps[(interval_ms[log.gaps] <= longest_gap_ms) | (interval_ms[log.gaps] >= STEP_BACK_MS)]
    sleep_s = np.zeros_like(interval_ms)
    sleep_s[hidden] = np.minimum(interval_ms[hidden] // 1000, TICK_PERIOD - 2)
    readings = {each.name: each.counts(log) for each in inputs}
    for each in inputs:
        if each.length and sizes:
            room, needed = sizes[each.length], readings[each.name].shape[1]
            if needed > room:
                key = each.length.lower()
                raise InputError(
                    f"{log.name}: it has {needed} {key}, and the gauge has room for {room}. "
                    f"Train it with {key} = {needed} in its recipe."
                )
            readings[each.name] = np.pad(readings[each.name], ((0, 0), (0, room - needed)))
    return Samples(elapsed_ms % TICK_PERIOD, sleep_s, readings)


def to_counts(log: Log, channel: Input) -> Ints:
    values = getattr(log, channel.column) if hasattr(log, channel.column) else log.column(channel.column)
    limit = READING_LIMIT / channel.counts_per_unit
    beyond = np.flatnonzero(np.abs(values) > limit)
    if len(beyond):
        raise InputError(
            f"{log.name}: row {beyond[0] + 1} reads {values[beyond[0]]:g} {channel.unit}, and a gauge takes at most "
            f"{limit:g} {channel.unit}. Check the column's unit."
        )
    return np.where(np.isnan(values), MISSING, np.rint(values * channel.counts_per_unit)).astype(np.int64)


def is_present(reading: Ints) -> Bools:
    return np.abs(reading) <= READING_LIMIT
