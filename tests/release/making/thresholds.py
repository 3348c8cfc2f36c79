"""Cases that meet a documented threshold exactly, or last long enough to reach a limit. Chance finds few of those."""

import numpy as np

from cellwright_models.logs.samples import Samples
from release.stored import log_rows
from scripts.replays.pinned import stored_gauge
from scripts.replays.records import encode_record
from scripts.replays.steps import Call, Case, Step, feeding, step

MINUTE_MS, HOUR_MS, AMP = 60_000, 3_600_000, 1_000_000
AROUND = (-1, 0, 1)
WINDOWS_ID, BIASES, LARGEST_BIAS = 13, (14, 15, 16), 8192


def stretches(name, *parts):
    """Each part is a count of samples, their interval, the voltage, the current, and perhaps other readings."""
    gauge, rows = stored_gauge(name), []
    for count, interval_ms, voltage_uV, current_uA, *more in parts:
        usual = {"interval_ms": interval_ms, "voltage_uV": voltage_uV, "current_uA": current_uA}
        rows += [usual | {"temperature_mdegC": 25_000} | dict(*more)] * count
    readings = {
        each.name: np.zeros((len(rows), gauge.sizes[each.length]), np.int64)
        if each.length
        else np.array([row.get(each.name, 0) for row in rows])
        for each in gauge.layout.inputs
    }
    time_ms = np.cumsum([row["interval_ms"] for row in rows]) % 2**32
    return (*feeding(Samples(time_ms, np.zeros(len(rows), np.int64), readings)), step(Call.SAVE))


def soc(name):
    for by in AROUND:
        rest = (24, 12_000, 3_720_000, 0), (1, 11_000 + by, 3_720_000, 0), (3, 12_000, 3_720_000, 0)
        yield f"five minutes of rest {by:+}", stretches(name, (1, 1000, 3_720_000, 0), *rest)
        for mdegC in (-60_000, 125_000):
            yield f"{mdegC} mdegC {by:+}", stretches(name, (3, 10_000, 3_720_000, 0, {"temperature_mdegC": mdegC + by}))
    for current_uA in (190_000, 210_000):
        yield f"a stuck voltage at {current_uA} uA", stretches(name, (140, 10_000, 3_720_000, -current_uA))
    loads = [(1, 2 * MINUTE_MS, 3_720_000, (-1) ** k * AMP) for k in range(1100)]
    yield "a day and a half of counting alone", stretches(name, *loads, (20, 10_000, 3_730_000, 0))


def capacity(name):
    emptied = (2, MINUTE_MS, 3_000_000, -2 * AMP), (1, MINUTE_MS, 2_790_000, -2 * AMP)
    load = (2, 10_000, 3_700_000, -AMP)
    for by in AROUND:
        tapers = {
            "dwell": (MINUTE_MS + by, 4_190_000, 100_000),
            "voltage": (MINUTE_MS, 4_179_000 + by, 100_000),
            "current": (MINUTE_MS, 4_190_000, 2 * AMP // 12 + by),
        }
        for title, taper in tapers.items():
            charge = (36, 2 * MINUTE_MS, 3_900_000, 3 * AMP // 2)
            yield f"a full charge's {title} {by:+}", stretches(name, *emptied, charge, (1, *taper), load)
        charge = (27, 2 * MINUTE_MS, 3_900_000, 3 * AMP // 2)
        rest = (15, 119_000, 3_900_000, 0), (1, 15_000 + by, 3_900_000, 0)
        yield f"half an hour of rest {by:+}", stretches(name, *emptied, charge, *rest, load)
    windows_id = stored_gauge(name).models["capacity"].parameters.windows_id
    for bias in (-LARGEST_BIAS, LARGEST_BIAS):
        record = encode_record({WINDOWS_ID: windows_id} | dict.fromkeys(BIASES, bias))
        cycles = Step(Call.UPDATE, log_rows(name)[:700])
        yield f"window biases of {bias}", (step(Call.RESTORE, *record), cycles, step(Call.SAVE))


def pack(name):
    """Half of the capacity passes at a voltage that only a nearly empty cell of this kind has."""
    for current_uA in (-3 * AMP, 3 * AMP, -390_000):
        passing = (round(1.1 * 3 * AMP * 30 / abs(current_uA)), 2 * MINUTE_MS, 33_000_000, current_uA)
        steps = stretches(name, (3, 10_000, 33_000_000, 0), passing, (30, 10_000, 33_000_000, current_uA))
        yield f"another chemistry at {current_uA} uA", steps


def fleet(name):
    voltage_uV = 96 * 3_700_000
    drive = (30, 10_000, voltage_uV, -20 * AMP)
    for by in AROUND:
        yield f"ten minutes parked {by:+}", stretches(name, drive, (1, 10 * MINUTE_MS + by, voltage_uV, 0), drive)
        cells = {"lowest_cell_uV": 3_450_000, "highest_cell_uV": 3_950_000 + by}
        yield f"cells half a volt apart {by:+}", stretches(name, (2, 10_000, voltage_uV, 0, cells))


def qgan(name):
    for by in AROUND:
        rest = (1, 1000, 3_720_000, 0), (1, 29_000 + by, 3_720_000, 0)
        yield f"half a minute of rest {by:+}", stretches(name, *rest, (5, 1000, 3_650_000, -2 * AMP))


def spread(name):
    hours = [(1, HOUR_MS, 0, 0, {"spread_uV": 30_000 + 1000 * (hour % 24) + 9000 * (hour % 5)}) for hour in range(900)]
    yield "five weeks of hours", stretches(name, *hours)


MAKERS = {"soc": soc, "capacity": capacity, "pack": pack, "fleet": fleet, "qgan": qgan, "spread": spread}


def threshold_cases(name):
    return [Case(title, steps) for title, steps in MAKERS[name](name)] if name in MAKERS else []
