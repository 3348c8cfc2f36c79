"""Reads the firmware's event log as a log. Readings hold between events, and the current is each interval's mean."""

from pathlib import Path

import numpy as np

from cellwright.readers.limits import MAX_ROWS, MAX_WORKBOOK_BYTES, check_limit
from cellwright_models.arrays import Ints
from cellwright_models.errors import InputError
from cellwright_models.estimators.sampler import CHANNELS
from cellwright_models.estimators.sampler.event_log import (
    BROKEN,
    CHARGE_UAH,
    FIRST_VALUE,
    TIME_MS,
    UNKNOWN_BREAK_MS,
    read_blocks,
)
from cellwright_models.logs.log import SHORTEST_GAP_S, Log
from cellwright_models.logs.samples import MISSING, is_present

PERIOD_MS = 20_000
"""Rows are at most this far apart, so that only the log's own breaks are taken for gaps."""


def read_event_log(path: Path, name: str) -> Log:
    check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
    tables: list[Ints] = []
    counts = dict.fromkeys(("damaged", "repeated", "missing", "restarted"), 0)
    before, shift, bound_uV, rows = None, np.zeros(FIRST_VALUE + len(CHANNELS), np.int64), 0, 0
    for block in read_blocks(path.read_bytes()):
        if block is None or (before is not None and np.array_equal(block.records, before)):
            counts["damaged" if block is None else "repeated"] += 1
            continue
        first, records = block.records[0], block.records
        if before is not None and np.array_equal(first[TIME_MS:], before[-1, TIME_MS:]):
            records = records[1:]
        elif before is not None and first[TIME_MS] > before[-1, TIME_MS]:
            # What the readings were is lost, but the charge is not.
            tables.append(np.concatenate([tables[-1][-1, :FIRST_VALUE] * [0, 1, 1], [MISSING] * len(CHANNELS)])[None])
            counts["missing"] += 1
        else:
            records = records[int(len(records) > 1 and records[1, BROKEN]) :].copy()
            records[0, BROKEN] = 1
            last = tables[-1][-1, TIME_MS:FIRST_VALUE] + [UNKNOWN_BREAK_MS, 0] if tables else 0
            shift[TIME_MS:FIRST_VALUE] = last - records[0, TIME_MS:FIRST_VALUE]
            counts["restarted"] += bool(tables)
        check_limit(rows := rows + 2 * len(records), MAX_ROWS, "rows")
        tables += [records + shift] * bool(len(records))
        before, bound_uV = block.records, max(bound_uV, block.voltage_bound_uV)
    if not tables:
        raise InputError("it holds no whole block of an event log. Copy it again, as binary.")

    notes = {
        "damaged": "damaged blocks were passed over",
        "repeated": "repeated blocks were passed over",
        "missing": "stretches lack their blocks, and have charge but no readings",
        "restarted": "restarts are each placed an hour after what went before",
    }
    repairs = (
        f"made from events: voltage is within {bound_uV / 1000:g} mV, "
        "current is the mean between events, and charge is exact",
        *(f"{count:,} {notes[kind]}" for kind, count in counts.items() if count),
    )
    return _as_log(name, np.concatenate(tables), repairs)


def _as_log(name: str, records: Ints, repairs: tuple[str, ...]) -> Log:
    """Each interval gets a row at both ends, so that trapezoids give its charge exactly."""
    # The first reading after a break is exact, so it gets a moment of its own.
    original = np.repeat(np.arange(len(records)), 1 + records[:, BROKEN])
    records = records[original]
    records[1:, BROKEN] *= np.diff(original)
    length_ms, moved_uAh = (np.diff(records[:, each], append=records[-1, each]) for each in (TIME_MS, CHARGE_UAH))
    # A long break is a gap, unless a monitor chip counted through it.
    away = np.append(records[1:, BROKEN] > 0, False) & (length_ms > 1000 * SHORTEST_GAP_S)
    length_ms[away & (moved_uAh == 0)] = 0
    records[away & (moved_uAh != 0), FIRST_VALUE:] = MISSING
    parts = np.maximum(-(-length_ms // PERIOD_MS), 1)
    check_limit((parts + 1.0).sum(), MAX_ROWS, "rows")

    values = records[:, FIRST_VALUE:]
    voltage_v, held_a, temperature_degc = (
        np.where(is_present(values), values, np.nan) / [each.counts_per_unit for each in CHANNELS]
    ).T
    current_a = np.where(length_ms > 0, 3.6 * moved_uAh / np.maximum(length_ms, 1), np.nan_to_num(held_a))
    current_a = current_a[np.maximum.accumulate(np.arange(len(records)) * ((length_ms > 0) | (records[:, BROKEN] > 0)))]
    record = np.repeat(np.arange(len(records)), parts + 1)
    part = np.arange(len(record)) - (np.cumsum(parts + 1) - parts - 1)[record]
    time_s = (records[record, TIME_MS] + length_ms[record] * part // parts[record]) / 1000
    readings = (voltage_v[record], current_a[record], temperature_degc[record])
    return Log(name, time_s, *readings, repairs=repairs, origin={"format": "Cellwright event log"})
