"""Reads the flight recorder's dump as a log."""

from pathlib import Path

import numpy as np

from cellwright.readers.limits import check_limit
from cellwright_models.log import UNKNOWN_GAP_S, Log
from cellwright_models.pack.inputs import BALANCING, COUNTED
from cellwright_models.samples import CURRENT, STEP_BACK_MS, TEMPERATURE, TICK_PERIOD, VOLTAGE, is_present
from cellwright_models.soc.dumps import SLEEP_S, SOC, TIME_MS, read_dump

MAX_DUMP_BYTES = 2**26
INPUTS = (CURRENT, VOLTAGE, TEMPERATURE)
"""As they follow the time in `cw_sample`."""


def read_dump_log(path: Path, name: str) -> Log:
    check_limit(path.stat().st_size, MAX_DUMP_BYTES, "bytes")
    dump = read_dump(path.read_bytes())
    records = dump.records
    interval_ms, sleep_s = np.diff(records[:, TIME_MS], prepend=records[0, TIME_MS]) % TICK_PERIOD, records[:, SLEEP_S]
    unknown = (interval_ms >= STEP_BACK_MS) | (sleep_s == TICK_PERIOD - 1)
    time_s = (
        np.cumsum(np.where(unknown, 1000 * UNKNOWN_GAP_S, np.where(sleep_s > 0, 1000 * sleep_s, interval_ms))) / 1000
    )
    main, more = records[:, TIME_MS + 1 : TIME_MS + 4], records[:, TIME_MS + 4 :]
    scales = [each.counts_per_unit for each in INPUTS]
    current_a, voltage_v, temperature_degc = (np.where(is_present(main), main, np.nan) / scales).T.copy()
    extra = {"reported_soc": np.where(records[:, SOC] >= 0, records[:, SOC] / 100, np.nan)}
    if more.shape[1] >= 4:
        low_uV, high_uV, count_uAh, flags = more.T[:4]
        extra |= {
            "lowest_cell": np.where(low_uV > 0, low_uV / 1e6, np.nan),
            "highest_cell": np.where(high_uV > 0, high_uV / 1e6, np.nan),
            "monitor_count": np.where(flags & COUNTED, count_uAh / 1e6, np.nan),
            "balancing": (flags & BALANCING) / 1,
        }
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
