"""Works out from the logs what the recipe leaves open, labels them, and holds some out."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.estimator import Training
from cellwright_models.log import Log
from cellwright_models.samples import READING_LIMIT
from cellwright_models.settings import Table, validate
from cellwright_models.soc.labels import FULL_SHARE, LFP_BELOW_V, TAIL_RATE, label
from cellwright_models.soc.parameters import ONE, CellLimits
from cellwright_models.soc.runs import Run

HOLD_OUT_EVERY = 5
LEAST_RUN_S = 600
POSSIBLE_SOC = (-0.2, 1.1)
LEAST_SWING = 0.25
HIGHEST_CELL_V = 4.6
LEAST_VOLTAGE_SHARE = 0.4
"""Of the charge voltage. A reading below it is a loose lead, and no cut-off."""


class Settings(Table):
    charge_voltage_v: float | None = Field(default=None, gt=0, le=1500)
    cutoff_voltage_v: float | None = Field(default=None, gt=0, le=1500)
    tail_rate: float = Field(default=TAIL_RATE, gt=0, le=1)
    steps: int = Field(default=12_000, ge=100, le=10**6)


@dataclass(frozen=True)
class Survey:
    cell: CellLimits
    fitted: list[Run]
    held_out: list[Run]
    notes: list[str]


def survey(settings: Settings, training: Training) -> Survey:
    logs = training.logs
    for log in logs:
        if not np.isfinite(log.voltage_v + log.current_a).any():
            raise InputError(f"{log.name}: it has no row with both a voltage and a current.")
    charge_v = settings.charge_voltage_v or _charge_voltage(logs)
    least_v = min(LEAST_VOLTAGE_SHARE * charge_v, 0.9 * (settings.cutoff_voltage_v or charge_v))
    logs = [replace(log, voltage_v=np.where(log.voltage_v < least_v, np.nan, log.voltage_v)) for log in logs]
    capacity_ah = training.cell.capacity_ah or _capacity(logs, charge_v)
    labels = [label(log, capacity_ah, charge_v, settings.tail_rate) for log in logs]
    runs = [Run(log, each.soc) for log, each in zip(logs, labels, strict=True) if np.isfinite(each.soc).any()]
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

    cutoff_v = settings.cutoff_voltage_v or _cutoff_voltage(runs, charge_v)
    if cutoff_v >= charge_v:
        raise InputError("the recipe's cutoff_voltage_v must be below its charge voltage.")
    notes = [f"{capacity_ah:.4g} Ah, charged to {charge_v:g} V and cut off at {cutoff_v:.3g} V"]
    for source in dict.fromkeys(each.source for each in labels):
        names = [log.name for log, each in zip(logs, labels, strict=True) if each.source == source]
        listed = len(names) <= 3 or source.startswith("nothing")
        notes.append(f"labelled from {source}: {', '.join(names) if listed else f'{len(names)} logs'}")
    return Survey(_limits(runs, capacity_ah, charge_v, cutoff_v, settings.tail_rate), *_hold_out(runs), notes)


def _charge_voltage(logs: Sequence[Log]) -> float:
    """That at which the logs hold a charge, or else the usual one for a cell that reaches their voltages."""
    held_v = [np.zeros(0)]
    for log in logs:
        top_v = np.nanquantile(log.voltage_v, 0.999)
        held = (log.voltage_v > 0.998 * top_v) & (log.current_a > 0)
        if np.diff(log.time_s)[held[1:] & held[:-1]].sum() > 300:
            held_v.append(log.voltage_v[held])
    highest_v = max(np.nanquantile(log.voltage_v, 0.999) for log in logs)
    if highest_v > HIGHEST_CELL_V:
        raise InputError(
            f"{logs[0].name}: {highest_v:.3g} V is more than one cell. Set charge_voltage_v in the recipe."
        )
    usual_v = 4.2 if highest_v > LFP_BELOW_V - 0.15 else 3.6
    found = np.concatenate(held_v)
    return round(float(np.median(found)), 2) if len(found) and np.median(found) > 0.97 * usual_v else usual_v


def _capacity(logs: Sequence[Log], charge_v: float) -> float:
    """The deepest discharge, if it went down to a cut-off."""
    swings = [
        np.ptp(log.charge_ah[record.rows])
        for log in logs
        for record in log.records
        if np.fmin.reduce(log.voltage_v[record.rows]) < 0.72 * charge_v
    ]
    if not swings or max(swings) == 0:
        raise InputError(
            f"{logs[0].name}: no discharge reaches a cut-off, so the capacity is unknown. Give --capacity-ah."
        )
    return float(max(swings))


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


def _hold_out(runs: list[Run]) -> tuple[list[Run], list[Run]]:
    """Whole logs, spread over temperature. Fewer than three logs are cut into their cycles first."""
    if len(runs) < 3:
        runs = [cycle for run in runs for cycle in _cycles(run)]
    runs = [run for run in runs if np.isfinite(run.soc).any() and np.ptp(run.log.time_s) >= LEAST_RUN_S]
    if len(runs) < 2:
        raise InputError("one run is too little, as none would be left to validate on. Give at least two discharges.")
    # Mean voltage over SOC stands in for temperature where there is none, and keeps the choice apart from file names.
    runs.sort(key=lambda run: (round(_mean(run.log.temperature_degc), 3), _mean(run.log.voltage_v - run.soc)))
    first = min(HOLD_OUT_EVERY, len(runs)) // 2
    held_out = runs[first::HOLD_OUT_EVERY]
    return [run for run in runs if run not in held_out], held_out


def _cycles(run: Run) -> list[Run]:
    """Each charge, with the discharge that follows it."""
    charges = [each.start for each in run.log.records if each.kind == "charge"]
    pieces = [run.rows(slice(*ends)) for ends in itertools.pairwise(np.unique([0, *charges, len(run.soc)]))]
    swings = [np.nan_to_num(np.fmax.reduce(each.soc) - np.fmin.reduce(each.soc)) for each in pieces]
    return [each for each, swing in zip(pieces, swings, strict=True) if swing >= 0.6 * max(swings)]


def _mean(values: Floats) -> float:
    return float(values[np.isfinite(values)].mean()) if np.isfinite(values).any() else 0.0
