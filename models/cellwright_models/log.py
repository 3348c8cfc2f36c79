"""A battery log: typed columns in SI units, where positive current charges the cell."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.records import Record, find_records

# An interval of over a minute is a gap, unless it is the logger's pace there: on one side, the next interval is at
# least a third as long, and the two beyond that at least a fifth. Over half an hour it always is.
SHORTEST_GAP_S, LONGEST_PERIOD_S = 60.0, 1800.0
PACE_FACTORS = np.array([3, 5, 5])
UNKNOWN_GAP_S = 3600.0
"""Stands between two parts of a log where the real time between them is not known."""
OF_CELLS = ("cell_voltages", "lowest_cell", "highest_cell", "spread")


@dataclass(frozen=True, eq=False)
class Log:
    """Time is finite and never decreases. In the other columns, NaN is a missing reading."""

    name: str
    time_s: Floats
    voltage_v: Floats
    current_a: Floats
    temperature_degc: Floats
    marked_records: tuple[Record, ...] | None = None
    """The charges and discharges, if the file says where they are."""
    repairs: tuple[str, ...] = ()
    """What the reader mended, skipped or assumed, a sentence each."""
    extra: Mapping[str, Floats] = field(default_factory=dict)
    """Further columns, by the name of their quantity. `cell_voltages` has a column for each cell."""
    origin: Mapping[str, str] = field(default_factory=dict)
    """The file's format, and where in it each quantity came from."""
    started_s: float | None = None
    """When time 0 was, on the logger's own wall clock."""
    dump: Any = None
    """What the flight recorder kept besides the readings, if the log is from one."""
    sources: tuple[Path, ...] = ()
    """The files and folders that it was read from, which no command may write over."""

    def __len__(self) -> int:
        return len(self.time_s)

    def column(self, quantity: str) -> Floats:
        """One of the further columns, all missing if the log does not have it."""
        return self.extra.get(quantity, np.full(len(self), np.nan))

    def rows(self, rows: slice) -> "Log":
        """A part of the four main columns."""
        main = (self.time_s[rows], self.voltage_v[rows], self.current_a[rows], self.temperature_degc[rows])
        return Log(self.name, *main, sources=self.sources)

    def until(self, stop: int) -> "Log":
        """The first rows, with every column."""
        return replace(self.rows(slice(stop)), extra={name: each[:stop] for name, each in self.extra.items()})

    def per_cell(self, series: int, parallel: int) -> "Log":
        """A pack's log as that of its mean cell."""
        extra = {"net_capacity": self.extra["net_capacity"] / parallel} if "net_capacity" in self.extra else {}
        extra |= {name: self.extra[name] for name in OF_CELLS if name in self.extra}
        records = self.marked_records and tuple(
            replace(each, capacity_ah=each.capacity_ah and each.capacity_ah / parallel) for each in self.marked_records
        )
        return replace(
            self,
            voltage_v=self.voltage_v / series,
            current_a=self.current_a / parallel,
            marked_records=records,
            extra=extra,
        )

    @cached_property
    def gaps(self) -> Ints:
        """The rows that follow a stretch in which nothing was logged."""
        return find_gaps(np.diff(self.time_s))

    @cached_property
    def charge_ah(self) -> Floats:
        """Running charge by trapezoids. A gap counts nothing; a missing current is bridged unless that makes one."""
        known = np.isfinite(self.current_a)
        if not known.any():
            return np.zeros(len(self))
        rows, interval_s = np.flatnonzero(known), np.diff(self.time_s[known])
        across = np.searchsorted(rows, self.gaps)
        interval_s[find_gaps(interval_s) - 1] = 0
        interval_s[across[(across > 0) & (across < len(rows))] - 1] = 0
        current_a = self.current_a[known]
        running_ah = np.concatenate(([0.0], np.cumsum(interval_s * (current_a[1:] + current_a[:-1])))) / 7200
        return running_ah[np.maximum(np.cumsum(known) - 1, 0)]

    @cached_property
    def records(self) -> tuple[Record, ...]:
        return find_records(self.charge_ah) if self.marked_records is None else self.marked_records

    @property
    def longest_period_s(self) -> float:
        """The longest interval that is not a gap."""
        return float(np.delete(np.diff(self.time_s), self.gaps - 1).max(initial=0))

    def digest(self) -> str:
        """SHA-256 of the readings, whichever file format they came from."""
        digest = hashlib.sha256()
        main = (self.time_s, self.voltage_v, self.current_a, self.temperature_degc)
        for column in (*main, *self.extra.values()) if np.isnan(self.voltage_v).all() else main:
            digest.update(np.where(np.isnan(column), np.inf, column + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()


def find_gaps(interval_s: Floats) -> Ints:
    """The numbers, counted from 1, of the intervals that are gaps."""
    long = np.flatnonzero(interval_s > SHORTEST_GAP_S)
    allowed_s = np.zeros(len(long))
    for side in (-1, 1):
        places = long[:, None] + side * np.arange(1, len(PACE_FACTORS) + 1)
        inside = (places >= 0) & (places < len(interval_s))
        side_s = np.where(inside, PACE_FACTORS * interval_s.take(places, mode="clip"), np.inf).min(axis=1)
        allowed_s = np.maximum(allowed_s, np.where(inside[:, 0], side_s, 0))
    return long[interval_s[long] > np.minimum(allowed_s, LONGEST_PERIOD_S)] + 1
