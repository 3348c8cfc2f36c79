"""Which runs a gauge is validated on: whole logs, whole cycles or whole cells."""

import itertools

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.logs.runs import Run

HOLD_OUT_EVERY = 5
LEAST_RUN_S = 600


def hold_out(runs: list[Run], cut: bool = True) -> tuple[list[Run], list[Run]]:
    """Whole logs, spread over temperature. Fewer than three logs are cut into their cycles first."""
    if cut and len(runs) < 3:
        runs = [cycle for run in runs for cycle in _cycles(run)]
    runs = [run for run in runs if np.isfinite(run.soc).any() and np.ptp(run.log.time_s) >= LEAST_RUN_S]
    if len(runs) < 2:
        return runs, []
    # Mean voltage over SOC stands in for temperature where there is none, and keeps the choice apart from file names.
    runs.sort(key=lambda run: (round(_mean(run.log.temperature_degc), 3), _mean(run.log.voltage_v - run.soc)))
    first = min(HOLD_OUT_EVERY, len(runs)) // 2
    held_out = runs[first::HOLD_OUT_EVERY]
    return [run for run in runs if run not in held_out], held_out


def hold_out_cycles(cells: list[list[Run]]) -> tuple[list[Run], list[Run]]:
    """The cell of middling length, or with fewer than three, every fifth cycle."""
    if len(cells) < 3:
        return hold_out([cycle for cell in cells for cycle in cell], cut=False)
    held_out = sorted(cells, key=lambda cell: (len(cell), cell[-1].capacity_ah))[len(cells) // 2]
    return [cycle for cell in cells if cell is not held_out for cycle in cell], held_out


def _cycles(run: Run) -> list[Run]:
    """Each charge, with the discharge that follows it."""
    charges = [each.start for each in run.log.records if each.kind == "charge"]
    pieces = [run.rows(slice(*ends)) for ends in itertools.pairwise(np.unique([0, *charges, len(run.soc)]))]
    swings = [np.nan_to_num(np.fmax.reduce(each.soc) - np.fmin.reduce(each.soc)) for each in pieces]
    return [each for each, swing in zip(pieces, swings, strict=True) if swing >= 0.6 * max(swings)]


def _mean(values: Floats) -> float:
    return float(values[np.isfinite(values)].mean()) if np.isfinite(values).any() else 0.0
