"""Samples of a random stretch of use, for whichever kind of battery a gauge is for."""

import random

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.estimators.pack.inputs import BALANCING, COUNT_RESET, COUNTED
from cellwright_models.gauge import Gauge
from cellwright_models.logs.samples import MISSING, TICK_PERIOD, Samples
from scripts.mutants.simulated_cell import CURRENT_A, DEGC, TIME_S, VOLTAGE_V, RandomUse

Readings = dict[str, Floats]
"""By the members of `cw_sample`, in their units."""
CAR_CELLS, CAR_AMPS_FOR_EACH_CELL_AMP = 96, 50
STATION_PERIODS_S = (0.5, 5, 10, 30, 60, 120, 300, 600, 600, 900, 1200, 1200, 1800, 3600, 3600)


def simulate(gauge: Gauge, lot: random.Random, rows: int) -> Samples:
    noise = np.random.default_rng(lot.getrandbits(32))
    if "cells" in gauge.models and ("pack" not in gauge.models or lot.random() < 0.2):
        time_s, readings = _station(gauge, lot, noise, rows)
    else:
        time_s, readings = _cell(gauge, lot, noise, rows)
        if "fleet" in gauge.models:
            readings = _car(time_s, readings, lot)
        elif "pack" in gauge.models:
            readings = _pack(gauge, time_s, readings, lot)
        elif lot.random() < 0.4:
            readings |= _outer_cells(readings["voltage_uV"], lot)
    counts = {
        each.name: readings.get(each.name, np.zeros((rows, gauge.sizes[each.length]) if each.length else rows))
        for each in gauge.layout.inputs
    }
    first_ms = lot.choice((0, 0, TICK_PERIOD - 500_000, lot.randrange(TICK_PERIOD)))
    return Samples(
        (first_ms + np.rint(1000 * time_s).astype(np.int64)) % TICK_PERIOD,
        np.zeros(rows, np.int64),
        {name: np.rint(each).clip(MISSING, -1 - MISSING).astype(np.int64) for name, each in counts.items()},
    )


def _cell(gauge: Gauge, lot: random.Random, noise: np.random.Generator, rows: int) -> tuple[Floats, Readings]:
    table = RandomUse(lot).table(rows)
    if "crossings" in gauge.models:
        table[:, DEGC] += (table[:, DEGC] - table[0, DEGC]) * lot.choice((0, 2, 4))
    if "ffbpn" in gauge.models:
        table[:, CURRENT_A] *= 2
    step, sigma = lot.choice((1, 100, 1000, 1000, 1000)), lot.choice((0, 0, 0, 500))
    offset_uA = lot.choice((0, 0, 0, lot.uniform(-1e5, 1e5)))
    return table[:, TIME_S], {
        "voltage_uV": _rounded(noise.normal(1e6 * table[:, VOLTAGE_V], sigma), step),
        "current_uA": _rounded(noise.normal(1e6 * table[:, CURRENT_A] + offset_uA, sigma), step),
        "temperature_mdegC": _rounded(1e3 * table[:, DEGC], 100),
    }


def _outer_cells(lowest_uV: Floats, lot: random.Random) -> Readings:
    apart_uV = 1000 * lot.choice((0, 5, 20, 60, 300))
    return {"lowest_cell_uV": lowest_uV - apart_uV // 4, "highest_cell_uV": lowest_uV + apart_uV}


def _pack(gauge: Gauge, time_s: Floats, cell: Readings, lot: random.Random) -> Readings:
    settings, rows = gauge.models["pack"].parameters.settings, len(time_s)
    series = settings.series + lot.choice((0,) * 20 + (-3, -1, 1))
    current_uA, apart_uV = settings.parallel * cell["current_uA"], 1000 * lot.choice((0, 0, 10, 30, 100))
    readings = cell | {
        "voltage_uV": series * cell["voltage_uV"] - apart_uV + current_uA * settings.added_uOhm / 1e6,
        "current_uA": current_uA,
        "flags": BALANCING * (cell["voltage_uV"] > lot.choice((4.1e6, 5e6))) / 1,
    }
    if lot.random() < 0.7:
        readings |= {"lowest_cell_uV": cell["voltage_uV"] - apart_uV, "highest_cell_uV": cell["voltage_uV"]}
    if lot.random() < 0.5:
        awake_h = np.diff(time_s, prepend=time_s[0]).clip(0, lot.choice((160, 160, 3000))) / 3600
        count_uAh = np.cumsum(current_uA * awake_h) + lot.choice((0, 10**6, 2**31 - 10**6))
        readings["flags"] += COUNTED * (np.arange(rows) < lot.uniform(0, 4 * rows))
        for row in lot.sample(range(rows), lot.choice((0, 1, 3))):
            count_uAh[row:] -= count_uAh[row]
            readings["flags"][row] += lot.choice((0, COUNT_RESET))
        readings["count_uAh"] = (count_uAh - MISSING) % 2**32 + MISSING
    if "cells" in gauge.models and lot.random() < 0.5:
        cells_uV = cell["voltage_uV"][:, None] - apart_uV * (np.arange(gauge.sizes["CELLS"]) == 1)
        readings |= {"cell_100uV": cells_uV / 100, "cell_count": np.full(rows, cells_uV.shape[1])}
    return readings


def _car(time_s: Floats, cell: Readings, lot: random.Random) -> Readings:
    cell_uV = cell["voltage_uV"] * lot.choice((1, 1, 0.88))
    speed = _rounded(-0.03 * cell["current_uA"].clip(max=0), 100)
    return (
        cell
        | (_outer_cells(cell_uV, lot) if lot.random() < 0.8 else {})
        | {
            "voltage_uV": _rounded(CAR_CELLS * cell_uV * lot.choice((1, 1, 1, 0.96)), 10_000),
            "current_uA": CAR_AMPS_FOR_EACH_CELL_AMP * cell["current_uA"],
            "speed_m_per_h": speed,
            "odometer_m": lot.choice((0, 5e6)) + np.cumsum(speed * np.diff(time_s, prepend=0).clip(0, 120)) // 3600,
        }
    )


def _station(gauge: Gauge, lot: random.Random, noise: np.random.Generator, rows: int) -> tuple[Floats, Readings]:
    """A pack whose spread wanders, and in which cells turn weak or resistive and sensors fail, each for a while."""
    room, row = gauge.sizes["CELLS"], np.arange(rows)
    count = lot.choice((room, room, room, room, 2, 3, 4))
    intervals_s = noise.choice(STATION_PERIODS_S, rows)[row // lot.choice((50, 200, rows))]
    time_s = np.cumsum(np.where(noise.random(rows) < 0.006, np.rint(10 ** noise.uniform(3, 5.7, rows)), intervals_s))
    current_a = noise.normal(0, lot.choice((0, 10, 40, 40, 300)), rows).round()[row // lot.choice((1, 1, 4))]
    swing = 1 + lot.choice((0, 0.5)) * np.sin(time_s * np.pi / 43_200)
    scale = swing * np.exp(np.cumsum(noise.normal(0, lot.choice((0, 0.02, 0.2)), rows)).clip(-5, 3))
    cells_mV = 3700 + 0.5 * current_a[:, None] + np.outer(scale, noise.normal(0, lot.choice((0, 1, 3, 15)), room))
    for _ in range(lot.choice((0, 1, 2, 4))):
        (start, stop), cell = (
            sorted((lot.randrange(rows), lot.choice((rows, lot.randrange(rows))))),
            lot.randrange(count),
        )
        low_mV, sag_mV = -lot.choice((8, 12, 15, 30, 100, 1400)), current_a[start:stop] * lot.uniform(-0.2, 1)
        cells_mV[start:stop, cell] += lot.choice((low_mV, low_mV, sag_mV, sag_mV + low_mV, -3700))
    cells_100uV = _rounded(10 * cells_mV.clip(0, 6553), lot.choice((1, 10))) * (np.arange(room) < count)
    lowest_uV, highest_uV = (100 * each(cells_100uV[:, :count], axis=1) for each in (np.min, np.max))
    by_cell = {"cell_100uV": cells_100uV, "cell_count": np.full(rows, count)}
    by_ends = {"lowest_cell_uV": lowest_uV + 49, "highest_cell_uV": highest_uV + lot.choice((49, 98, 99, 100))}
    by_spread = {"spread_uV": highest_uV - lowest_uV + lot.choice((0, 49, 50))}
    told = lot.choice((by_cell, by_cell, by_cell, by_cell, by_ends, by_spread))
    return time_s, told | {"current_uA": 1e6 * current_a, "voltage_uV": 100 * cells_100uV.sum(axis=1)}


def _rounded(values: Floats, step: int) -> Floats:
    return step * np.rint(values / step)
