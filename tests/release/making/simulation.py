"""The simulated cell, pack and car that the stored gauges were trained on, and that the pinned logs are of."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from cellwright_models.logs.log import Log
from support.circuit_cell import NMC_V, SOCS
from support.vehicles import vehicle

SERIES_OHM, BRANCH_OHM, BRANCH_S = 0.03, 0.02, 40
ARRHENIUS_PER_DEGC, DEGC_PER_WATT, THERMAL_S = 0.02, 12, 600


class Cell:
    """A 2 Ah ECM with one RC branch, whose resistance rises in the cold, taken through the steps of a test plan."""

    def __init__(self, soc=1.0, capacity_ah=2.0, ambient_degc=25.0, period_s=20.0, seed=0):
        self.soc, self.capacity_ah, self.ambient_degc, self.period_s = soc, capacity_ah, ambient_degc, period_s
        self.resistance_ratio, self.branch_v, self.rise_degc, self.time_s = 1.0, 0.0, 0.0, 0.0
        self.random, self.rows = np.random.default_rng(seed), []

    def set(self, **values):
        vars(self).update(values)
        return self

    @property
    def _scale(self):
        return self.resistance_ratio * np.exp(ARRHENIUS_PER_DEGC * (25 - self.ambient_degc - self.rise_degc))

    def voltage_at(self, current_a):
        return np.interp(self.soc, SOCS, NMC_V) + self.branch_v + self._scale * SERIES_OHM * current_a

    def step(self, current_a):
        self.time_s += self.period_s
        self.soc += current_a * self.period_s / 3600 / self.capacity_ah
        self.branch_v += (self._scale * BRANCH_OHM * current_a - self.branch_v) * -np.expm1(-self.period_s / BRANCH_S)
        heat_w = current_a**2 * self._scale * (SERIES_OHM + BRANCH_OHM)
        self.rise_degc += (DEGC_PER_WATT * heat_w - self.rise_degc) * -np.expm1(-self.period_s / THERMAL_S)
        self.rows.append((self.time_s, self.voltage_at(current_a), current_a, self.ambient_degc + self.rise_degc))
        return self

    def hold(self, current_a, seconds):
        for _ in range(round(seconds / self.period_s)):
            self.step(current_a)
        return self

    def rest(self, seconds=120):
        return self.hold(0.0, seconds)

    def off(self, seconds):
        """The logger is off while the cell rests."""
        return self.set(time_s=self.time_s + seconds, branch_v=0.0, rise_degc=0.0)

    def to(self, soc, amps=None):
        """At a steady current: 1 A in or 2 A out, unless `amps` is given."""
        current_a = (amps or 1.0) if soc > self.soc else -(amps or 2.0)
        return self.hold(current_a, (soc - self.soc) * self.capacity_ah * 3600 / current_a)

    def charge(self, amps=1.0, limit_v=4.2, tail_a=0.03):
        """At constant current and then constant voltage."""
        current_a = amps
        while current_a > tail_a:
            rested_v = np.interp(self.soc, SOCS, NMC_V)
            current_a = min(amps, (limit_v - rested_v) / (self._scale * (SERIES_OHM + BRANCH_OHM)))
            self.step(current_a)
        return self

    def drive(self, stop, heaviest_a=3.0, change_s=20):
        while self.soc > stop:
            self.hold(self.random.uniform(-heaviest_a, 0.2 * heaviest_a), max(change_s, self.period_s))
        return self

    def log(self, name="simulated"):
        time_s, voltage_v, current_a, degc = np.array(self.rows).T
        noise = np.random.default_rng(len(time_s)).normal(size=(2, len(time_s)))
        readings = (voltage_v + 3e-4 * noise[0]).round(4), (current_a + 5e-4 * noise[1]).round(3), degc.round(1)
        return Log(name, (time_s - time_s[0]).round(3), *readings)


def life(fade_ah, cycles=62):
    """Every fourth discharge stops for a long rest, so that training sees the OCV."""
    cell = Cell(soc=0.0).rest()
    for number in range(cycles):
        cell.set(capacity_ah=2 - fade_ah * number, resistance_ratio=1 + fade_ah * number / 1.2).charge().rest()
        if number % 4 == 1:
            cell.to(0.15 + 0.05 * number / 4).rest(2000)
        cell.to(0).rest()
    return cell.log(f"life {fade_ah}")


def drives():
    temperatures = (25, 5, 40, 15, 25, 10)
    return [
        Cell(ambient_degc=degc, period_s=2, seed=seed).rest(60).drive(0.01).log(f"drive {seed}")
        for seed, degc in enumerate(temperatures)
    ]


def warming(log):
    """The cell warms by a degree for every 800 A²s of a discharge, and cools at once when that ends."""
    heat = np.cumsum((log.current_a < 0) * log.current_a**2 * np.diff(log.time_s, prepend=0) / 800)
    rise = heat - np.maximum.accumulate(np.where(log.current_a < 0, 0, heat))
    return replace(log, voltage_v=log.voltage_v.round(4), temperature_degc=(25 + rise).round(2))


def as_pack(cell, series, parallel, low_v=0.03, weak=5):
    """Cell number `weak` is `low_v` under the others."""
    scatter_v = np.random.default_rng(series).normal(0, 0.001, series)
    cells_v = (cell.voltage_v[:, None] + scatter_v - np.multiply.outer(low_v, np.arange(series) == weak - 1)).round(3)
    pack_v, pack_a = cells_v.sum(axis=1).round(3), (parallel * cell.current_a).round(3)
    return replace(cell, name="pack", voltage_v=pack_v, current_a=pack_a, extra={"cell_voltages": cells_v})


def station(hours, seed, cells=8, period_s=900):
    """A pack whose spread follows its load of six hours before, which only a network is told of."""
    random, rows = np.random.default_rng(seed), round(hours * 3600 / period_s)
    time_s = period_s * np.arange(rows + 1.0)
    current_a = np.repeat(random.normal(0, 40, rows // 8 + 1), 8)[: rows + 1] + random.normal(0, 10, rows + 1)
    heat = np.roll(lfilter([0.1], [1, -0.95], np.tanh(current_a / 30)), round(6 * 3600 / period_s))
    drift = lfilter([0.04], [1, -0.98], random.normal(size=rows + 1))
    spread_v = 0.03 * np.exp(0.4 * heat + 0.4 * drift + 0.1 * np.sin(time_s * np.pi / 43_200))
    usual_v = 3.7 + 0.1 * np.sin(time_s / 30_000) + 1e-3 * current_a
    cells_v = (usual_v[:, None] + np.outer(spread_v, np.linspace(-0.5, 0.5, cells))).round(4)
    extra = {"cell_voltages": cells_v}
    return Log("station", time_s, cells_v.sum(axis=1).round(4), current_a.round(1), 25 + 0 * time_s, extra=extra)


def car(seed, trips=24, flat=False):
    """Its own SOC reading strays with speed, temperature and the length of a trip, so a model needs all features."""
    log = vehicle(seed, trips, flat)
    trip = np.cumsum(np.diff(log.time_s, prepend=0) > 600)
    into_s = log.time_s - log.time_s[np.searchsorted(trip, trip)]
    degc = np.random.default_rng(seed).integers(0, 35, trips + 1)[trip] + into_s // 600
    stray = 0.15 * np.abs(degc - 20) + np.abs(into_s - 1200) / 400 + log.extra["speed"] / 40
    spread_v = (0.002 * np.abs(log.current_a) ** 0.5).round(3)
    extra = {
        "reported_soc": (log.extra["reported_soc"] - stray).round(),
        "lowest_cell": (log.extra["lowest_cell"] - spread_v).round(3),
        "highest_cell": (log.extra["highest_cell"] + spread_v).round(3),
    }
    return replace(log, temperature_degc=degc, extra=log.extra | extra)
