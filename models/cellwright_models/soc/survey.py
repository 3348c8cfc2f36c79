"""Works out from the logs what the recipe leaves open, labels them, and holds some out."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Floats
from cellwright_models.capacity.cycles import find_cycles, soc_by_cycle
from cellwright_models.capacity.fitting import EMPTY_MARGIN
from cellwright_models.errors import InputError
from cellwright_models.estimator import Training
from cellwright_models.ratings import FULL_SHARE, LEAST_VOLTAGE_SHARE, TAIL_RATE, charge_voltage, deepest_discharge_ah
from cellwright_models.samples import READING_LIMIT
from cellwright_models.settings import Table, validate
from cellwright_models.soc.labels import Labels, label
from cellwright_models.soc.parameters import ONE, CellLimits
from cellwright_models.soc.runs import Run

HOLD_OUT_EVERY = 5
LEAST_RUN_S = 600
POSSIBLE_SOC = (-0.2, 1.1)
LEAST_SWING = 0.25


class Settings(Table):
    tail_rate: float = Field(default=TAIL_RATE, gt=0, le=1)
    steps: int = Field(default=12_000, ge=100, le=10**6)


@dataclass(frozen=True)
class Survey:
    cell: CellLimits
    fitted: list[Run]
    held_out: list[Run]
    notes: list[str]


def survey(settings: Settings, training: Training) -> Survey:
    logs, ageing = training.logs, training.earlier.get("capacity")
    charge_v = charge_voltage(logs, training.cell)
    least_v = min(LEAST_VOLTAGE_SHARE * charge_v, 0.9 * (training.cell.cutoff_voltage_v or charge_v))
    logs = [replace(log, voltage_v=np.where(log.voltage_v < least_v, np.nan, log.voltage_v)) for log in logs]
    capacity_ah = ageing.parameters.cell.rated_uAh / 1e6 if ageing else training.cell.capacity_ah
    capacity_ah = capacity_ah or deepest_discharge_ah(logs, charge_v)
    labels = [label(log, capacity_ah, charge_v, settings.tail_rate) for log in logs]
    runs, aged_runs = [], []
    for number, log in enumerate(logs):
        if ageing and (cycles := find_cycles(log, ageing.parameters.cell)):
            labels[number] = Labels(soc_by_cycle(log, cycles), "each cycle's own capacity")
            whole = Run(log, labels[number].soc)
            aged_runs.append([replace(whole.rows(each.rows), capacity_ah=each.capacity_ah) for each in cycles])
        if np.isfinite(labels[number].soc).any():
            runs.append(Run(log, labels[number].soc))
    if not runs:
        raise InputError(
            f"{logs[0].name}: no log has a full charge to {charge_v:g} V, or starts near full, so true SOC is unknown. "
            "Add one that does, or set charge_voltage_v in the recipe."
        )
    for run in runs:
        if not POSSIBLE_SOC[0] < np.nanmin(run.soc) <= np.nanmax(run.soc) < POSSIBLE_SOC[1]:
            raise InputError(
                f"{run.log.name}: counting gives an SOC from {np.nanmin(run.soc):.0%} to {np.nanmax(run.soc):.0%}. "
                "Check --capacity-ah, and the current's sign and unit."
            )
    if min(np.nanmin(run.soc) for run in runs) > 1 - LEAST_SWING:
        raise InputError(
            f"{logs[0].name}: no log uses a quarter of {capacity_ah:g} Ah. Check --capacity-ah, or discharge further."
        )

    usual_v = ageing.parameters.cell.empty_uV / 1e6 / EMPTY_MARGIN if ageing else _cutoff_voltage(runs, charge_v)
    cutoff_v = training.cell.cutoff_voltage_v or usual_v
    if cutoff_v >= charge_v:
        raise InputError("the recipe's cutoff_voltage_v must be below its charge voltage.")
    notes = [f"{capacity_ah:.4g} Ah, charged to {charge_v:g} V and cut off at {cutoff_v:.3g} V"]
    for source in dict.fromkeys(each.source for each in labels):
        names = [log.name for log, each in zip(logs, labels, strict=True) if each.source == source]
        listed = len(names) <= 3 or source.startswith("nothing")
        notes.append(f"labelled from {source}: {', '.join(names) if listed else f'{len(names)} logs'}")
    fitted, held_out = _hold_out_cycles(aged_runs) if len(aged_runs) == len(runs) else _hold_out(runs)
    return Survey(_limits(runs, capacity_ah, charge_v, cutoff_v, settings.tail_rate), fitted, held_out, notes)


def _cutoff_voltage(runs: Sequence[Run], charge_v: float) -> float:
    """The usual lowest voltage of a run, but no more than 3 V in 4.2."""
    return min(float(np.median([np.nanmin(run.log.voltage_v) for run in runs])), 0.714 * charge_v)


def _limits(runs: Sequence[Run], capacity_ah: float, charge_v: float, cutoff_v: float, tail_rate: float) -> CellLimits:
    capacity_uAh = round(capacity_ah * 1e6)
    seen_rate = max(np.nanmax(np.abs(run.log.current_a)) for run in runs) / capacity_ah
    largest_uA = min(round(capacity_uAh * np.clip(3 * seen_rate, 20, 60)), READING_LIMIT)
    highest_uV = round(1.2e6 * charge_v)
    voltage_shift, current_shift = (
        max(1, math.ceil(math.log2(each / 32_000))) for each in (highest_uV, max(largest_uA, 1))
    )
    at_cutoff = [
        run.soc[np.nanargmin(run.log.voltage_v)] for run in runs if np.nanmin(run.log.voltage_v) < 1.01 * cutoff_v
    ]
    reserve = np.median([each for each in at_cutoff if each < 0.3] or [0])
    values = {
        "capacity_uAh": capacity_uAh,
        "charge_gain": round(2**44 / max(capacity_uAh, 1)),
        "lowest_uV": round(0.5e6 * cutoff_v),
        "highest_uV": highest_uV,
        "largest_uA": largest_uA,
        "voltage_shift": voltage_shift,
        "current_shift": current_shift,
        "rate_gain": round(ONE * 2**current_shift / max(capacity_uAh, 1)),
        "full_count": round(FULL_SHARE * 1e6 * charge_v) >> voltage_shift,
        "empty_count": round(1.01e6 * cutoff_v) >> voltage_shift,
        "tail_rate": round(tail_rate * ONE),
        "reserve_centipercent": round(10_000 * max(reserve, 0)),
        "uses_temperature": any(np.isfinite(run.log.temperature_degc).any() for run in runs),
    }
    return validate(CellLimits, values, "the soc gauge is for cells of 0.02 to 2,000 Ah")


def _hold_out(runs: list[Run], cut: bool = True) -> tuple[list[Run], list[Run]]:
    """Whole logs, spread over temperature. Fewer than three logs are cut into their cycles first."""
    if cut and len(runs) < 3:
        runs = [cycle for run in runs for cycle in _cycles(run)]
    runs = [run for run in runs if np.isfinite(run.soc).any() and np.ptp(run.log.time_s) >= LEAST_RUN_S]
    if len(runs) < 2:
        raise InputError("one run is too little, as none would be left to validate on. Give at least two discharges.")
    # Mean voltage over SOC stands in for temperature where there is none, and keeps the choice apart from file names.
    runs.sort(key=lambda run: (round(_mean(run.log.temperature_degc), 3), _mean(run.log.voltage_v - run.soc)))
    first = min(HOLD_OUT_EVERY, len(runs)) // 2
    held_out = runs[first::HOLD_OUT_EVERY]
    return [run for run in runs if run not in held_out], held_out


def _hold_out_cycles(cells: list[list[Run]]) -> tuple[list[Run], list[Run]]:
    """The cell of middling length, or with fewer than three, every fifth cycle."""
    if len(cells) < 3:
        return _hold_out([cycle for cell in cells for cycle in cell], cut=False)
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
