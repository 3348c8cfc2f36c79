"""What the two products must get through, on the simulated packs. Each gives the log, and the truth to judge it by."""

from dataclasses import dataclass, replace

import numpy as np
from examples.packs.simulation import E_BIKE, HOME_BATTERY

from cellwright_models.arrays import Floats
from cellwright_models.logs.log import Log

DAY_S = 86_400


@dataclass(frozen=True, eq=False)
class Scenario:
    log: Log
    soc: Floats
    start: int
    """The row from which it is judged."""


def stranded(log: Log, display: Floats) -> float:
    """The share of the last discharge that was still to come when the display reached 0; NaN if it never did."""
    top = int(np.argmax(log.charge_ah))
    if display[-1] != 0:
        return np.nan
    zero = top + int(np.argmax(display[top:] == 0))
    return float((log.charge_ah[zero] - log.charge_ah[-1]) / (log.charge_ah[top] - log.charge_ah[-1]))


def joined(first: Log, second: Log, gap_s: float) -> Log:
    voltage_v, current_a, degc = (
        np.concatenate([getattr(first, each), getattr(second, each)])
        for each in ("voltage_v", "current_a", "temperature_degc")
    )
    time_s = np.concatenate([first.time_s, first.time_s[-1] + gap_s + second.time_s])
    extra = {name: np.concatenate([each, second.extra[name]]) for name, each in first.extra.items()}
    return Log(first.name, time_s, voltage_v, current_a, degc, extra=extra)


def woken(before: float, after: float, gap_s: float, counted: bool) -> Scenario:
    """The e-bike rests at one SOC, sleeps, and wakes at another. Its monitor counts a charge, but no self-discharge."""
    pack = replace(E_BIKE, weak_capacity=1, imbalance=0)
    (first, first_soc), (second, second_soc) = (
        pack.run(np.zeros(rows), 2, soc) for rows, soc in ((600, before), (60, after))
    )
    log = joined(first, second, gap_s)
    if counted:
        count_ah = 3 + 20 * max(after - before, 0) * (np.arange(len(log)) >= len(first))
        log = replace(log, extra={**log.extra, "monitor_count": count_ah})
    return Scenario(log, np.concatenate([first_soc, second_soc]), len(first) + 30)


def ninety_days(period_s: float = 60) -> Scenario:
    """The home battery is filled, emptied and rested once. Then it goes between 30 and 70 % each day, with no rest.

    The current sensor reads 1 % high, and its offset wanders by 0.5 A either way.
    """
    pack, hour = replace(HOME_BATTERY, weak_capacity=1, imbalance=0), round(3600 / period_s)
    charge = pack.cell.charging(0.6, 0.25, pack.described["charge_voltage_v"], period_s)
    opening = np.concatenate([np.zeros(5), charge, np.zeros(hour), np.full(round(9.2 * hour), -0.1), np.zeros(hour)])
    refill = (0.7 - 0.6 - opening.sum() / hour) / 3
    day = np.repeat([-0.4 / 16, 0.4 / 8], [16 * hour, 8 * hour]) * (
        1 + 0.3 * np.sin(np.arange(24 * hour) * 2 * np.pi / hour)
    )
    log, soc = pack.run(np.concatenate([opening, np.full(3 * hour, refill), day, day]), period_s, 0.6)

    # The cell is the same each day, so its second day is repeated.
    rows = np.concatenate([np.arange(len(log)), np.tile(np.arange(len(log) - len(day), len(log)), 88)])
    time_s = period_s * np.arange(len(rows), dtype=np.float64)
    offset_a = 0.3 * np.sin(time_s / DAY_S / 6) + 0.2 * np.sin(time_s / DAY_S / 17)
    readings = (log.voltage_v[rows], 1.01 * log.current_a[rows] + offset_a, log.temperature_degc[rows])
    extra = {name: each[rows] for name, each in log.extra.items()}
    return Scenario(Log(log.name, time_s, *readings, extra=extra), soc[rows], len(log) - 2 * len(day))
