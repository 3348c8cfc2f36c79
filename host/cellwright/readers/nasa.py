"""Joins the records of one of NASA's cells into a continuous log, and mends what is broken in them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np

from cellwright.readers.sign import settle_sign
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.logs.log import UNKNOWN_GAP_S, Log
from cellwright_models.logs.options import Sign
from cellwright_models.logs.records import Record

COLUMNS = ("Time", "Voltage_measured", "Current_measured", "Temperature_measured")
KINDS: dict[str, Literal["charge", "discharge"]] = {"charge": "charge", "discharge": "discharge"}

# What the rig's sensors can really read, in the order of COLUMNS.
POSSIBLE = ((0.0, 1e7), (0.0, 5.0), (-20.0, 20.0), (-40.0, 125.0))
# A record that spends more than a few rows outside this was taken on a dead or disconnected cell.
WORKING_VOLTAGE_V = (1.5, 4.5)
MOST_ODD_SHARE = 0.02
LEAST_ROWS = 10


@dataclass(frozen=True)
class RawRecord:
    """A charge or discharge as the file gives it; nothing in it is trusted."""

    number: int
    kind: Literal["charge", "discharge"]
    date: Any
    columns: Sequence[Any]
    capacity_ah: Any


def join_records(name: str, raw_records: Iterable[RawRecord], positive: Sign | None) -> Log:
    faults: dict[str, list[int]] = defaultdict(list)
    tables: list[Floats] = []
    records: list[Record] = []
    origin, end_s = None, -UNKNOWN_GAP_S
    for raw in raw_records:
        table = _table(raw)
        if table is None:
            faults["skipped, having no complete table of samples"].append(raw.number)
            continue
        found = _mend(table)

        date = _date(raw.date)
        if origin is None and date is not None:
            origin = date - timedelta(seconds=end_s + UNKNOWN_GAP_S)
        start_s = (date - origin).total_seconds() if date and origin else -np.inf
        if start_s + table[0, 0] < end_s:
            found.append("placed an hour after the record before, the date being missing or too early")
            start_s = end_s + UNKNOWN_GAP_S
        table[0] += start_s
        end_s = table[0, -1]

        working = (table[1] >= WORKING_VOLTAGE_V[0]) & (table[1] <= WORKING_VOLTAGE_V[1]) & np.isfinite(table[2])
        broken = working.sum() < max(LEAST_ROWS, (1 - MOST_ODD_SHARE) * len(working))
        if broken:
            found.append("kept out of training and scoring, being a stub or from a failed cell")
        capacity_ah = _capacity(raw.capacity_ah) if raw.kind == "discharge" else None
        if raw.kind == "discharge" and capacity_ah is None:
            found.append("left without a capacity, the stated one being zero or empty")

        first = records[-1].stop if records else 0
        records.append(Record(raw.kind, first, first + table.shape[1], capacity_ah, bool(broken)))
        tables.append(table)
        for fault in found:
            faults[fault].append(raw.number)

    if not tables:
        raise InputError(f"the log is empty: {name} has no charge or discharge with samples.")
    time_s, voltage_v, current_a, temperature_degc = np.concatenate(tables, axis=1)
    repairs = [f"{_listed(numbers)}: {fault}" for fault, numbers in faults.items()]
    if (positive or settle_sign(time_s, voltage_v, current_a, "charge", "NASA's format", repairs)) == "discharge":
        current_a = 0 - current_a
    return Log(
        name, time_s, voltage_v, current_a, temperature_degc, tuple(records), tuple(repairs), origin={"format": "NASA"}
    )


def _table(raw: RawRecord) -> Floats | None:
    try:
        table = np.array([np.ravel(column) for column in raw.columns], np.float64)
    except (TypeError, ValueError):
        return None
    return table if len(table) == len(COLUMNS) and np.isfinite(table[0]).any() else None


def _mend(table: Floats) -> list[str]:
    """Mark what cannot be true as missing, in place. Every row stays."""
    found = []
    if np.isnan(table).any():
        found.append("empty readings kept as missing")
    low, high = np.array(POSSIBLE).T[:, :, None]
    if (impossible := (table < low) | (table > high)).any():
        found.append("impossible readings marked as missing")
        table[impossible] = np.nan
    latest_s = np.fmax.accumulate(np.insert(table[0], 0, 0))[1:]
    if (untimed := table[0] != latest_s).any():
        found.append("rows whose time is missing or runs backward marked as missing")
        table[0], table[1:, untimed] = latest_s, np.nan
    return found


def _date(vector: Any) -> datetime | None:
    try:
        year, month, day, hour, minute, second = (float(part) for part in vector)
        return datetime(int(year), int(month), int(day)) + timedelta(hours=hour, minutes=minute, seconds=second)
    except (OverflowError, TypeError, ValueError):
        return None


def _capacity(stated: Any) -> float | None:
    try:
        (capacity_ah,) = np.ravel(stated).astype(np.float64)
    except (TypeError, ValueError):
        return None
    return float(capacity_ah) if 0 < capacity_ah < np.inf else None


def _listed(numbers: Sequence[int], most: int = 8) -> str:
    more = f" and {len(numbers) - most} more" if len(numbers) > most else ""
    return f"record{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:most]))}{more}"
