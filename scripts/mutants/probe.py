"""The wide probe, which decides whether a mutant that was not caught changes behaviour at all."""

import random
from dataclasses import replace
from functools import cache

import cellwright
from cellwright.datasets import data_folder
from cellwright_models.gauge import Gauge
from cellwright_models.logs.log import Log
from scripts.mutants.hostility import Hostility
from scripts.mutants.simulated_samples import simulate
from scripts.replays.steps import Call, Case, feeding, step

SHORT_CASES, SHORT_ROWS = 1200, (60, 150, 300, 300, 600)
LONG_CASES, LONG_ROWS = 10, 10_000
REAL_ROWS = 30_000
REAL_CELLS = ("nasa/B0005.mat", "nasa/B0047.mat", "calce-a123/A1-A123-Dynamics.csv")
REAL_CARS, REAL_PACKS = ("fleet-scut/vehicle#1.zip",), ("packs-baticm/car2_processed.zip",)


def simulated_cases(name: str, gauge: Gauge, seed: int) -> list[Case]:
    """Many short cases, most with something gone wrong, and a few long ones."""
    lot = random.Random(f"{name} {seed}")
    hostility, cases = Hostility(gauge, lot), list[Case]()
    for rows in [*lot.choices(SHORT_ROWS, k=SHORT_CASES), *[LONG_ROWS] * LONG_CASES]:
        samples = simulate(gauge, lot, rows)
        steps = feeding(samples if rows == LONG_ROWS else hostility.spoil(samples), hostility.interruptions(rows))
        cases.append(Case(f"seed {seed}, number {len(cases)}", (*steps, step(Call.SAVE))))
    return cases


def real_cases(gauge: Gauge) -> list[Case]:
    """The start of each measured log that suits the gauge, if it is in CELLWRIGHT_DATA."""
    is_for_cell_voltages = "cells" in gauge.models and "pack" not in gauge.models
    names = REAL_CARS if "fleet" in gauge.models else (REAL_PACKS if is_for_cell_voltages else REAL_CELLS)
    logs = [_fitted_to(gauge, _read(name)) for name in names if (data_folder() / name).exists()]
    return [Case(log.name, (*feeding(gauge.samples(log)), step(Call.SAVE))) for log in logs]


@cache
def _read(name: str) -> Log:
    return cellwright.read_log(data_folder() / name).until(REAL_ROWS)


def _fitted_to(gauge: Gauge, log: Log) -> Log:
    """A cell is multiplied into the gauge's pack, and a large pack is cut down to the cells that the gauge can hold."""
    if "pack" in gauge.models:
        settings = gauge.models["pack"].parameters.settings
        return replace(log, voltage_v=settings.series * log.voltage_v, current_a=settings.parallel * log.current_a)
    if "cells" in gauge.models:
        return replace(log, extra={"cell_voltages": log.extra["cell_voltages"][:, -gauge.sizes["CELLS"] :]})
    return log
