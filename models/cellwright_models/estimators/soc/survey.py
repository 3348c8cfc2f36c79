"""Works out from the logs what the recipe leaves open, labels them, and holds some out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from cellwright_models.cell.coverage import (
    DEGC_MARGIN,
    LEAST_RATE,
    LOAD_MARGIN,
    ROOM_DEGC,
    STEP_RATE,
    Coverage,
    coverage_of,
)
from cellwright_models.cell.ratings import EMPTY_MARGIN, LEAST_VOLTAGE_SHARE, charge_voltage, deepest_discharge_ah
from cellwright_models.errors import InputError
from cellwright_models.estimators.soc.parameters import ONE, CellLimits
from cellwright_models.gauge.estimator import Training
from cellwright_models.logs.cycles import find_cycles
from cellwright_models.logs.full_charges import FULL_SHARE, TAIL_C_RATE
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.logs.splits import hold_out, hold_out_cycles
from cellwright_models.logs.truth import on_cycle_capacity, on_rated_capacity
from cellwright_models.settings import Table, validate

POSSIBLE_SOC = (-0.2, 1.1)
LEAST_SWING = 0.25
LEAST_STEADY_RUNS = 8
"""With fewer, and no load that varies, the network learns from simulated cells alone."""


class Settings(Table):
    tail_rate: float = Field(default=TAIL_C_RATE, gt=0, le=1)
    offset_rate: float = Field(default=0.017, ge=0.001, le=0.03)
    """The current sensor's offset to allow for. The default is 50 mA for a 2.9 Ah cell."""
    steps: int = Field(default=12_000, ge=100, le=10**6)


@dataclass(frozen=True)
class Survey:
    cell: CellLimits
    ratings: tuple[float, float, float]
    """The capacity, the charge voltage and the cut-off."""
    coverage: Coverage
    fitted: list[Run]
    held_out: list[Run]
    """None, if there is too little data to learn from directly."""
    notes: list[str]


def survey(settings: Settings, training: Training) -> Survey:
    logs, cell, ageing = training.logs, training.cell, training.earlier.get("capacity")
    charge_v = charge_voltage(logs, cell)
    least_v = min(LEAST_VOLTAGE_SHARE * charge_v, 0.9 * (cell.cutoff_voltage_v or charge_v))
    logs = [replace(log, voltage_v=np.where(log.voltage_v < least_v, np.nan, log.voltage_v)) for log in logs]
    capacity_ah = ageing.parameters.cell.rated_uAh / 1e6 if ageing else cell.capacity_ah
    capacity_ah = capacity_ah or deepest_discharge_ah(logs, charge_v)
    labels = [on_rated_capacity(log, capacity_ah, charge_v, settings.tail_rate) for log in logs]
    runs, aged_runs = [], []
    for number, log in enumerate(logs):
        if ageing and (cycles := find_cycles(log, ageing.parameters.cell)):
            labels[number] = on_cycle_capacity(log, cycles)
            whole = Run(log, labels[number].soc)
            aged_runs.append([replace(whole.rows(each.rows), capacity_ah=each.capacity_ah) for each in cycles])
        if np.isfinite(labels[number].soc).any():
            runs.append(Run(log, labels[number].soc))
    _check(logs, runs, capacity_ah, charge_v, has_table=bool(cell.ocv))

    if ageing:
        usual_v = ageing.parameters.cell.empty_uV / 1e6 / EMPTY_MARGIN
    else:
        lowest_v = [cell.ocv[0][1]] if cell.ocv else [np.nanmin(run.log.voltage_v) for run in runs]
        usual_v = min(float(np.median(lowest_v)), 0.714 * charge_v)
    cutoff_v = cell.cutoff_voltage_v or usual_v
    if cutoff_v >= charge_v:
        raise InputError("the recipe's cutoff_voltage_v must be below its charge voltage.")
    notes = [f"{capacity_ah:.4g} Ah, charged to {charge_v:g} V and cut off at {cutoff_v:.3g} V"]
    for source in dict.fromkeys(each.source for each in labels):
        names = [log.name for log, each in zip(logs, labels, strict=True) if each.source == source]
        listed = len(names) <= 3 or source.startswith("nothing")
        notes.append(f"labelled from {source}: {', '.join(names) if listed else f'{len(names)} logs'}")

    coverage = coverage_of(runs, capacity_ah)
    fitted, held_out = hold_out_cycles(aged_runs) if len(aged_runs) == len(runs) else hold_out(runs)
    if not held_out or not (coverage.varying or len(fitted + held_out) >= LEAST_STEADY_RUNS):
        fitted, held_out = runs, []
    ratings = (capacity_ah, charge_v, cutoff_v)
    limits = _limits(runs, ratings, settings.tail_rate, coverage, simulated=not held_out)
    return Survey(limits, ratings, coverage, fitted, held_out, [*notes, coverage.never_validated(capacity_ah)])


def _check(logs: Sequence[Log], runs: Sequence[Run], capacity_ah: float, charge_v: float, has_table: bool) -> None:
    for run in runs:
        if not POSSIBLE_SOC[0] < np.nanmin(run.soc) <= np.nanmax(run.soc) < POSSIBLE_SOC[1]:
            raise InputError(
                f"{run.log.name}: counting gives an SOC from {np.nanmin(run.soc):.0%} to {np.nanmax(run.soc):.0%}. "
                "Check --capacity-ah, and the current's sign and unit."
            )
    if not runs and not has_table:
        raise InputError(
            f"{logs[0].name}: no log has a full charge to {charge_v:g} V, or starts near full, so true SOC is unknown. "
            "Add one that does, give --ocv, or set charge_voltage_v in the recipe."
        )
    if not has_table and min(np.nanmin(run.soc) for run in runs) > 1 - LEAST_SWING:
        raise InputError(
            f"{logs[0].name}: no log uses a quarter of {capacity_ah:g} Ah. Check --capacity-ah, or discharge further."
        )


def _limits(
    runs: Sequence[Run], ratings: tuple[float, float, float], tail_rate: float, coverage: Coverage, simulated: bool
) -> CellLimits:
    capacity_ah, charge_v, cutoff_v = ratings
    capacity_uAh = round(capacity_ah * 1e6)
    seen_rate = max((np.nanmax(np.abs(run.log.current_a)) for run in runs), default=0) / capacity_ah
    largest_uA = min(round(capacity_uAh * np.clip(3 * seen_rate, 20, 60)), READING_LIMIT)
    highest_uV = round(1.2e6 * charge_v)
    voltage_shift, current_shift = (
        max(1, math.ceil(math.log2(each / 32_000))) for each in (highest_uV, max(largest_uA, 1))
    )
    at_cutoff = [
        run.soc[np.nanargmin(run.log.voltage_v)] for run in runs if np.nanmin(run.log.voltage_v) < 1.01 * cutoff_v
    ]
    reserve = np.median([each for each in at_cutoff if each < 0.3] or [0])
    coldest, hottest = coverage.degc or (ROOM_DEGC, ROOM_DEGC)
    sustained = max(LOAD_MARGIN * coverage.sustained_rate, LEAST_RATE)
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
        "uses_temperature": simulated or coverage.degc is not None,
        "needs_temperature": coverage.degc is not None,
        "coldest_mdegC": round(1000 * (coldest - DEGC_MARGIN)),
        "hottest_mdegC": round(1000 * (hottest + DEGC_MARGIN)),
        "sustained_rate": -1 if coverage.empty else round(ONE * min(sustained, 60)),
        "changing_rate": round(ONE * (120 if coverage.varying else STEP_RATE)),
    }
    return validate(CellLimits, values, "the soc gauge is for cells of 0.02 to 2,000 Ah")
