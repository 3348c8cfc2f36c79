"""Reads the flight recorder's dump as a log."""

from pathlib import Path
from typing import TypedDict

import numpy as np

from cellwright.readers.limits import check_limit
from cellwright.readers.samples import quantities_of
from cellwright_models.estimators.soc.dumps import SLEEP_S, SOC, TIME_MS, corrections, read_dump
from cellwright_models.gauge.registry import lay_out
from cellwright_models.logs.log import UNKNOWN_GAP_S, Log
from cellwright_models.logs.samples import STEP_BACK_MS, TICK_PERIOD

MAX_DUMP_BYTES = 2**26
INPUTS = lay_out(["pack"]).recorded_inputs
"""As they follow the time in `cw_sample`. One cell's gauge has the first three."""


def read_dump_log(path: Path, name: str) -> Log:
    check_limit(path.stat().st_size, MAX_DUMP_BYTES, "bytes")
    dump = read_dump(path.read_bytes())
    records = dump.records
    interval_ms, sleep_s = np.diff(records[:, TIME_MS], prepend=records[0, TIME_MS]) % TICK_PERIOD, records[:, SLEEP_S]
    unknown = (interval_ms >= STEP_BACK_MS) | (sleep_s == TICK_PERIOD - 1)
    time_s = (
        np.cumsum(np.where(unknown, 1000 * UNKNOWN_GAP_S, np.where(sleep_s > 0, 1000 * sleep_s, interval_ms))) / 1000
    )
    extra = quantities_of(
        {each.name: column for each, column in zip(INPUTS, records[:, TIME_MS + 1 :].T, strict=False)}
    )
    voltage_v, current_a, temperature_degc = (extra.pop(each) for each in ("voltage", "current", "temperature"))
    extra["reported_soc"] = np.where(records[:, SOC] >= 0, records[:, SOC] / 100, np.nan)
    repairs = (f"recorded by gauge {dump.gauge_hash}", *["a damaged half was passed over"] * dump.damaged)
    return Log(
        name,
        time_s,
        voltage_v,
        current_a,
        temperature_degc,
        None,
        repairs,
        extra,
        {"format": "Cellwright dump"},
        dump=dump,
    )


class Correction(TypedDict):
    """A step in SOC that the gauge made, in per cent. The row is counted from 1."""

    row: int
    soc_before: float | None
    soc_after: float
    reason: str
    time_s: float


def corrections_in(log: Log) -> list[Correction]:
    return [
        Correction(
            row=each.row,
            soc_before=each.soc_before,
            soc_after=each.soc_after,
            reason=each.reason,
            time_s=float(log.time_s[each.row - 1]),
        )
        for each in (corrections(log.dump) if log.dump else ())
    ]
