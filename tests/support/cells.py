"""Made-up cells, in NASA's layouts and as samples."""

from datetime import datetime, timedelta
from functools import partial

import numpy as np
import scipy.io

from cellwright_models.logs.samples import CURRENT, MISSING, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples

START = datetime(2020, 2, 28, 22, 0, 0)
ROWS = 181
PERIOD_S = 20.0


def record(kind, hours):
    """An hour at 2 A between 2.7 and 4.2 V, starting `hours` after START."""
    share = np.linspace(0, 1, ROWS)
    date = START + timedelta(hours=hours)
    data = {
        "Voltage_measured": 2.7 + 1.5 * (share if kind == "charge" else 1 - share),
        "Current_measured": np.full(ROWS, 2.0 if kind == "charge" else -2.0),
        "Temperature_measured": 24 + 5 * share,
        "Time": PERIOD_S * np.arange(ROWS),
    }
    if kind == "discharge":
        data["Capacity"] = 2.0
    return {"type": kind, "time": np.array(date.timetuple()[:6], float), "data": data}


def cycles(count):
    return [record(("discharge", "charge")[i % 2], 2 * i) for i in range(2 * count)]


def write_mat(file, records, cell="B0099"):
    table = np.array(
        [(each["type"], each["time"], each["data"]) for each in records], [("type", "O"), ("time", "O"), ("data", "O")]
    )
    scipy.io.savemat(file, {cell: {"cycle": table}})
    return file


def write_csv_form(folder, records, cell="B0099"):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    index = folder / "metadata.csv"
    lines = (
        index.read_text().splitlines() if index.exists() else ["type,start_time,battery_id,test_id,filename,Capacity"]
    )
    for number, each in enumerate(records):
        columns = {name: values for name, values in each["data"].items() if name != "Capacity"}
        name = f"{cell}-{number}.csv"
        np.savetxt(
            folder / "data" / name,
            np.column_stack(list(columns.values())),
            delimiter=",",
            header=",".join(columns),
            comments="",
        )
        date = " ".join(f"{part:.4e}" for part in each["time"])
        lines.append(f"{each['type']},[{date}],{cell},{number},{name},{each['data'].get('Capacity', '')}")
    index.write_text("\n".join(lines) + "\n")
    return folder


def samples(time_ms, voltage_uV=3_700_000, current_uA=0, temperature_mdegC=25_000, sleep_s=0):
    time_ms = np.asarray(time_ms, np.int64) % 2**32

    def column(values):
        return np.array(np.broadcast_to(values, time_ms.shape), np.int64)

    readings = {CURRENT.name: current_uA, VOLTAGE.name: voltage_uV, TEMPERATURE.name: temperature_mdegC}
    return Samples(time_ms, column(sleep_s), {name: column(values) for name, values in readings.items()})


def spoil(random, count, usual, odd, share=0.05):
    """`usual`, with a share of its values drawn from `odd` instead."""
    shape = np.shape(usual) or count
    return np.where(random.random(shape) < share, random.choice(odd, shape), usual).astype(np.int64)


def hostile_samples(seed, count=4000):
    """Plausible drift, mixed with the limits of every type, missing readings, gaps, steps back, wraps and sleeps."""
    random = np.random.default_rng(seed)
    mixed = partial(spoil, random, count)

    def reading(middle, wander):
        edges = [MISSING, 2**31 - 1, READING_LIMIT, -READING_LIMIT, READING_LIMIT + 1, -READING_LIMIT - 1, 0, -1]
        drifting = middle + np.cumsum(random.integers(-wander, wander + 1, count))
        on_levels = drifting // wander * wander
        return mixed(
            mixed(np.where(random.random(count) < 0.2, on_levels, drifting), edges, 0.03),
            random.integers(-(2**31), 2**31, 50),
            0.02,
        )

    interval_ms = mixed(random.integers(1, 20_000, count), [0, 120_000, 120_001, 2**31 - 1, 2**31, 2**32 - 1], 0.05)
    sleep_s = mixed(0, [1, 2**32 - 1], 0.003)
    time_ms = 2**32 - 50_000 + np.cumsum(interval_ms)
    return samples(time_ms, reading(3_700_000, 5000), reading(0, 25_000), reading(30_000, 50), sleep_s)
