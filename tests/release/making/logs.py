"""Writes the pinned logs that are not there yet. Each takes its gauges through the behaviour that they document."""

from dataclasses import replace

import numpy as np

import cellwright
from release.making.gauges import STORED, coarse_car
from release.making.simulation import Cell, as_pack, car, station, warming
from support import ageing_cell


def drive():
    """A cold boot under load, empty, a full charge, a rest, a gap, the cold, and a load beyond training."""
    cell = Cell(soc=0.45, period_s=4, seed=11).drive(0.005).hold(-1, 24).rest(120)
    cell.set(period_s=20).charge(1.5).rest(600).off(7200).set(period_s=0.5).rest(10).drive(0.96, change_s=3)
    cell.set(period_s=5, ambient_degc=-8).drive(0.8).set(ambient_degc=44).hold(-7, 150).rest(400)
    return cell.set(ambient_degc=20).drive(0.4).log()


def ageing():
    """Whole and partial cycles of a cell that fades fast, with long rests, a night off and a hot cycle."""
    cell = Cell(soc=0.5, capacity_ah=1.9, period_s=30).rest()
    for capacity_ah in (1.9, 1.85):
        cell.set(capacity_ah=capacity_ah).charge().rest().to(0).rest()
    cell.set(capacity_ah=1.8, resistance_ratio=1.2).to(0.85, 1.4).rest(2100).to(0.25, 1.2).rest(300).off(30_000).rest()
    cell.set(ambient_degc=45).charge().rest().to(0.3).set(ambient_degc=25, capacity_ah=1.72)
    return cell.charge().rest().to(0, 1.0).rest().to(0.6).rest().log()


def discharges():
    """Three whole discharges, one that stops early, and one of a cell that is far smaller."""
    cell = ageing_cell.Cell(1.95).rest()
    for capacity_ah, soc, amps in ((1.95, 0, 2), (1.7, 0, 2.1), (1.7, 0.5, 2), (1.5, 0, 1.9), (0.6, 0, 2)):
        cell.capacity_ah = capacity_ah
        cell.to(soc, amps).rest().to(1, 3).rest()
    return warming(cell.log())


def large_cell():
    """A cycle of the bundled 5 Ah cell, with some readings missing and some beyond those of training."""
    log = cellwright.read_log(cellwright.datasets.SIMULATED_LOG).until(700)
    log.voltage_v[100:104] = log.temperature_degc[300:303] = np.nan
    log.temperature_degc[400:410] += 30
    return log


def pack_ride():
    """The 10S3P pack, with a monitor that counts, starts its count again, and balances at the top."""
    cell = Cell(soc=0.6, capacity_ah=1.85, period_s=20, seed=12).rest().charge(limit_v=4.15, tail_a=0.1).rest(200)
    cell.set(period_s=8).drive(0.5).rest(40).off(5000).rest(40).set(ambient_degc=18).drive(0.03, 2).rest(200)
    log = as_pack(cell.set(period_s=30).to(0.6).rest(2000).log(), 10, 3, low_v=0.015)
    count_ah = np.cumsum(log.current_a * np.diff(log.time_s, prepend=0).clip(0, 30)) / 3600
    count_ah[700:] -= count_ah[700]
    count_ah[-100:] = np.nan
    cells_v = log.extra["cell_voltages"]
    extra = {
        "lowest_cell": cells_v.min(axis=1),
        "highest_cell": cells_v.max(axis=1),
        "monitor_count": count_ah.round(5),
        "balancing": 1.0 * (cells_v.max(axis=1) > 4.14),
    }
    return replace(log, voltage_v=(log.voltage_v + 0.012 * log.current_a).round(3), extra=extra)


def pack_cycles():
    """The 13S4P pack over five cycles, while its fifth cell sinks."""
    cell = Cell(soc=0.3, period_s=40).rest()
    for capacity_ah in (1.9, 1.88, 1.86, 1.84, 1.82):
        cell.set(capacity_ah=capacity_ah).charge().rest(400).to(0.03).rest(400)
    log = cell.log()
    return as_pack(log, 13, 4, low_v=np.linspace(0.02, 0.11, len(log)))


def station_days():
    """Six days in which one cell sinks past the limit and a sensor fails, with three days off in the middle."""
    log = station(144, seed=5)
    cells_v = log.extra["cell_voltages"].copy()
    cells_v[:, 2] -= np.interp(log.time_s / 3600, (0, 30, 90, 110, 144), (0, 0, 0.08, 0.08, 0))
    cells_v[470:500, 5] = np.nan
    time_s = log.time_s + 72 * 3600 * (np.arange(len(log)) > 250)
    return replace(log, time_s=time_s, extra={"cell_voltages": cells_v.round(3)})


def spoiled_car(log):
    log.voltage_v[400:405] = np.nan
    log.extra["lowest_cell"][600:620] = log.extra["odometer"][700:720] = np.nan
    log.extra["highest_cell"][800:805] += 0.6
    return log


LOGS = {
    "drive": drive,
    "ageing": ageing,
    "discharges": discharges,
    "large-cell": large_cell,
    "pack-ride": pack_ride,
    "pack-cycles": pack_cycles,
    "station": station_days,
    "car": lambda: spoiled_car(car(7, trips=7)),
    "car-lfp": lambda: spoiled_car(coarse_car(8).until(1400)),
}

if __name__ == "__main__":
    for name, make in LOGS.items():
        if not (path := STORED / "logs" / f"{name}.bdf.csv.gz").exists():
            cellwright.convert(make(), path)
