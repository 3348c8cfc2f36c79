"""Trains the stored gauges that are not there yet. The README beside this folder says how to run it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

import cellwright
from cellwright.datasets import SIMULATED_LOG
from cellwright_models.gauge.recipe import parse_recipe
from release.making.simulation import as_pack, car, drives, life, station, warming
from support import ageing_cell

STORED = Path(__file__).parents[1] / "e76914c"
RATINGS = {
    "charge_a": 2,
    "discharge_a": 2.8,
    "lowest_v": 3.2,
    "highest_v": 4.15,
    "temperatures": [[-5, 0, 0.5], [10, 0.4, 1], [20, 1, 1], [35, 1, 1], [45, 0, 0.6], [55, 0, 0]],
}
CAPACITY = {"sampler": {}, "capacity": {}, "life": {}, "soc": {"steps": 1500}}
PACK_13S4P = {"series": 13, "parallel": 4, "charge_voltage_v": 4.2, "cutoff_voltage_v": 3.0}


@cache
def lives():
    return [life(fade_ah) for fade_ah in (0.01, 0.012, 0.014)]


def warming_life():
    """The load differs from cycle to cycle and only the temperature shows it, so the gauge takes those levels too."""
    cell = ageing_cell.Cell(soc=0).rest()
    for number, (amps, ohm) in enumerate(np.random.default_rng(0).uniform((1.8, 0.03), (2.2, 0.06), (60, 2))):
        cell.capacity_ah, cell.ohm = 2 - 0.01 * number, ohm
        cell.fill().rest().to(0, amps).rest()
    return warming(cell.log())


def coarse_car(seed):
    """Its pack voltage is rounded to 2 V and its speed has holes, so the model reads the cells and handles gaps."""
    log = car(seed, flat=True)
    log.extra["speed"][::5] = np.nan
    return replace(log, voltage_v=2 * (log.voltage_v / 2).round())


def trained(logs, estimators, **cell):
    return lambda folder: cellwright.train(
        logs(), folder, recipe=parse_recipe({"cell": cell, "estimators": estimators}, "recipe")
    )


def spread(hours, **settings):
    return trained(lambda: [station(hours, seed=0)], {"cells": {}, "spread": {"steps": 300, **settings}})


GAUGES = {
    "soc": trained(drives, {"soc": {"steps": 2000}}, capacity_ah=2),
    "capacity": trained(lives, CAPACITY, capacity_ah=2),
    "pack": lambda folder: cellwright.configure(STORED / "gauges" / "capacity", STORED / "pack.toml", folder),
    "everything": trained(
        lambda: [*lives(), as_pack(life(0.011, 14), 13, 4)],
        CAPACITY | {"spread": {}, "pack": PACK_13S4P},
        capacity_ah=2,
    ),
    "spread": spread(2000, precision="16x8", limit_mv=60),
    "spread-lstm": spread(400, model="lstm", precision="int8", units=4, limit_mv=60),
    "spread-arma": spread(400, model="arma", ar_order=2, ma_order=2, limit_mv=60),
    "fleet": trained(lambda: [car(0), car(1)], {"fleet": {"stack": False, "folds": 2, "flash_kb": 16}}),
    "fleet-lfp": trained(lambda: [coarse_car(0)], {"fleet": {"stack": False, "folds": 2, "flash_kb": 12}}),
    "qgan": trained(drives, {"qgan": {"steps": 900, "ratings": RATINGS}}, capacity_ah=2),
    "event-capacity": trained(lambda: [warming_life()], {"crossings": {"events": 48}}, capacity_ah=2),
    "ffbpn": trained(lambda: [SIMULATED_LOG], {"ffbpn": {"precision": "int8", "restarts": 2}}),
    "ffbpn-paper": lambda folder: cellwright.train(SIMULATED_LOG, folder, recipe="ffbpn-paper"),
}

if __name__ == "__main__":
    for name, make in GAUGES.items():
        if not (STORED / "gauges" / name).exists():
            print(name, make(STORED / "gauges" / name).hash, flush=True)
