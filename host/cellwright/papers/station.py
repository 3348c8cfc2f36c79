"""A simulated storage station that shaves the daily peak, with every cell's voltage logged.

Its constants make the default station's hourly spread resemble the published one in size and in how well AR(4)
forecasts it. They were fixed before any other forecaster was written. Changing them voids the figures in the docs.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.signal import lfilter

from cellwright_models.arrays import Floats
from cellwright_models.logs.log import Log

ROWS_AN_HOUR = 6
CAPACITY_AH, OHMS, SLOW_OHMS, SLOW_H = 280.0, 0.25e-3, 0.45e-3, 3.0
SOCS = (-0.3, 0, 0.03, 0.08, 0.2, 0.3, 0.55, 0.65, 0.9, 0.97, 1, 1.3)
RESTED_V = {
    "lfp": (2.0, 2.6, 3.0, 3.19, 3.245, 3.28, 3.295, 3.32, 3.335, 3.36, 3.5, 4.2),
    "nmc": (2.0, 3.0, 3.3, 3.45, 3.54, 3.6, 3.75, 3.85, 4.08, 4.15, 4.19, 4.6),
}
# One sigma between cells.
CAPACITY_SCATTER, CHARGE_SCATTER, RESISTANCE_SCATTER, SENSOR_SCATTER_V = 0.002, 0.001, 0.005, 0.2e-3
NOISE_V, IDLE_SHARE = 0.1e-3, 0.12
COOLING_V, WEATHER, WEATHER_H, HEAT = 0.49e-3, 3.6, 12.0, 1.1


@dataclass(frozen=True)
class Fault:
    """It grows evenly, from nothing at `from_h` to `size` at the end of the log."""

    kind: Literal["leak", "resistance", "capacity"]
    cell: int
    """Counted from 1."""
    from_h: float
    size: float
    """The share of charge lost, of resistance added, or of capacity lost."""


def simulate_station(
    cells: int = 216,
    hours: int = 6293,
    *,
    seed: int = 0,
    chemistry: Literal["lfp", "nmc"] = "lfp",
    scatter: float = 1.0,
    fault: Fault | None = None,
) -> Log:
    """`scatter` multiplies every difference between healthy cells."""
    random = np.random.default_rng(seed)
    time_h = np.arange(hours * ROWS_AN_HOUR + 1) / ROWS_AN_HOUR
    soc = _dispatch(random, time_h)
    current_a = np.diff(soc, prepend=soc[0]) * ROWS_AN_HOUR * CAPACITY_AH
    heat = _lagged((current_a / 60) ** 2, SLOW_H)

    capacity, charge, resistance, sensor, draught = scatter * random.normal(size=(5, cells))
    grown = {kind: np.zeros((1, 1)) for kind in ("leak", "resistance", "capacity")}
    if fault:
        growth = fault.size * np.clip((time_h - fault.from_h) / (hours - fault.from_h), 0, 1)
        grown[fault.kind] = growth[:, None] * (np.arange(1, cells + 1) == fault.cell)
    # The cells are balanced at the top, so a small one is low when the pack is.
    depth = (1 - soc)[:, None] / (1 + CAPACITY_SCATTER * capacity - grown["capacity"])
    voltage_v = np.interp(1 - depth + CHARGE_SCATTER * charge - grown["leak"], SOCS, RESTED_V[chemistry])
    drop_v = OHMS * current_a + SLOW_OHMS * _lagged(current_a, SLOW_H)
    voltage_v += drop_v[:, None] * (1 + RESISTANCE_SCATTER * resistance + grown["resistance"])
    # Uneven cooling sets cells apart after hard work, and in weather that changes from day to day.
    weather = np.exp(WEATHER * _lagged(random.normal(size=len(time_h)), WEATHER_H))
    voltage_v += (COOLING_V * weather * (1 + HEAT * heat))[:, None] * draught
    voltage_v += SENSOR_SCATTER_V * sensor + random.normal(0, NOISE_V, voltage_v.shape)
    voltage_v = voltage_v.round(4)
    return Log(
        f"simulated {cells}-cell station",
        3600 * time_h,
        voltage_v.sum(axis=1),
        current_a,
        25 + 4 * heat,
        extra={"cell_voltages": voltage_v},
        origin={"format": "simulated"},
    )


def _dispatch(random: np.random.Generator, time_h: Floats) -> Floats:
    """SOC. It charges before dawn and discharges into the evening, at times and to depths that vary. Some days idle."""
    times_h, socs = [0.0], [0.2]
    for midnight_h in np.arange(0, time_h[-1] + 24, 24):
        charge_h, discharge_h = midnight_h + random.uniform((0.5, 13), (2.5, 16))
        full, empty = random.uniform((0.8, 0.1), (0.92, 0.3))
        if random.random() > IDLE_SHARE:
            times_h += [charge_h, charge_h + 5, discharge_h, discharge_h + 5]
            socs += [socs[-1], full, full, empty]
    return np.interp(time_h, times_h, socs)


def _lagged(values: Floats, hours: float) -> Floats:
    kept = np.exp(-1 / (hours * ROWS_AN_HOUR))
    return lfilter([1 - kept], [1, -kept], values)
