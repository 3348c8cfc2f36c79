"""A pack's cells: their spread now, the weak one, and the sensors that stay bad."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.errors import InputError
from cellwright_models.estimators.cells.exercise import find_faults, healthy
from cellwright_models.estimators.cells.inputs import CELL_COUNT, CELLS, COUNTS_PER_V, SPREAD, cells_of
from cellwright_models.estimators.cells.reading import LONGEST_PACE_S, Readings, read
from cellwright_models.estimators.cells.state import MOST_CELLS, STATE
from cellwright_models.estimators.cells.weakness import DISTANCE_BITS, EVIDENCE_S, FINDINGS, Cause, follow
from cellwright_models.gauge.estimator import Column, Estimates, Estimator, Model, Output, Saved, Training
from cellwright_models.gauge.script import Script
from cellwright_models.gauge.state import State
from cellwright_models.in_c import CEnum, InC
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, HIGHEST_CELL, LOWEST_CELL, READING_LIMIT, Samples
from cellwright_models.settings import Table

INPUTS = (CURRENT, LOWEST_CELL, HIGHEST_CELL, SPREAD, CELL_COUNT, CELLS)
FLOOR_PER_MV = (COUNTS_PER_V // 1000) << DISTANCE_BITS
"""The floor is in the unit of offsets and sags."""


class Settings(Table):
    cells: int | None = Field(default=None, ge=2, le=MOST_CELLS)
    weak_mv: float = Field(default=10, ge=0.5, le=200)


class Parameters(Table):
    room: Annotated[int, InC("int16_t")] = Field(ge=2, le=MOST_CELLS)
    """The most cells that the gauge can follow. CW_CELLS has the same value."""
    floor: Annotated[int, InC("int16_t")] = Field(ge=40, le=16_000)
    """The least by which a weak cell stands out, in 80ths of a millivolt."""
    least_step_uA: int = Field(ge=1, le=READING_LIMIT)
    """A smaller change of the current than this, in microamps, says nothing of resistance."""


def of_packs(logs: Sequence[Log]) -> list[Log]:
    """Logs of single cells may stand beside them, for a gauge's other estimators."""
    packs = [
        log
        for log in logs
        if {"cell_voltages", "spread"} & log.extra.keys() or {"lowest_cell", "highest_cell"} <= log.extra.keys()
    ]
    if not packs:
        raise InputError(
            f"{logs[0].name if logs else 'the recipe'}: it has no cell voltages, no lowest and highest cell, "
            "and no spread. Name them, as in --column spread=NAME."
        )
    return packs


def check(settings: Settings, training: Training) -> None:
    for log in of_packs(training.logs):
        if _cell_count(log) > (settings.cells or MOST_CELLS):
            raise InputError(f"{log.name}: it has {_cell_count(log)} cells, and the recipe says {settings.cells}.")


def _cell_count(log: Log) -> int:
    if (count := cells_of(log).shape[1]) > MOST_CELLS:
        raise InputError(f"{log.name}: it has {count:,} cells, and a gauge follows at most {MOST_CELLS:,}.")
    return count


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    check(settings, training)
    # Beside a pack's settings the logs are of its mean cell, and the gauge is fed the whole pack's current.
    parallel = pack.parameters.settings.parallel if (pack := training.earlier.get("pack")) else 1
    loads_a = parallel * np.abs(np.concatenate([log.current_a for log in of_packs(training.logs)]))
    loads_a = loads_a[loads_a > 0]
    step_uA = round(0.5e6 * np.quantile(loads_a, 0.9)) if len(loads_a) else READING_LIMIT
    room = settings.cells or max(2, *map(_cell_count, training.logs))
    parameters = Parameters(
        room=room, floor=round(FLOOR_PER_MV * settings.weak_mv), least_step_uA=min(max(step_uA, 1), READING_LIMIT)
    )
    return Model(parameters)


def make_room(model: Model[Parameters], log: Log) -> Model[Parameters]:
    room = max(model.parameters.room, _cell_count(log))
    return replace(model, parameters=model.parameters.model_copy(update={"room": room}))


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    readings, parameters = read(gauge.cells, samples, earlier["clock_flags"][:, 0]), model.parameters
    counts, voltages, current_uA = (samples.readings[each.name] for each in (CELL_COUNT, CELLS, CURRENT))
    before = np.array([gauge.estimate[name] for name in FINDINGS])
    found = follow(
        gauge.cells, before, readings, counts, voltages, current_uA, parameters.floor, parameters.least_step_uA
    )
    outputs = {name: found[:, [i]] for i, name in enumerate(FINDINGS)}
    for_spread = {f"cells.{name}": values for name, values in readings._asdict().items()}
    return outputs | for_spread | {"spread_100uV": np.maximum(readings.spread, -1)[:, None]}


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """A cell that is named must be one that the gauge has room for."""
    most = {"weak_cell": model.parameters.room, "suspect_cell": model.parameters.room - 1}
    return value <= most.get(name, value)


def exercise(model: Model[Parameters], script: Script) -> None:
    find_faults(script, model.parameters.floor >> DISTANCE_BITS, model.parameters.least_step_uA)


def readings_in(estimates: Estimates) -> Readings:
    return Readings(*(estimates[f"cells.{name}"] for name in Readings._fields))


ESTIMATOR = Estimator(
    "cells",
    Settings,
    Parameters,
    fit,
    run,
    inputs=INPUTS,
    outputs=(
        Output(
            "spread_100uV",
            "int16_t",
            (Column("Spread / mV", 10),),
            "The highest cell's voltage minus the lowest cell's in this sample, in tenths of a millivolt. It is "
            "-1 while unknown.",
            unknown=-1,
        ),
        Output(
            "weak_cell",
            "int16_t",
            (Column("Weak Cell / 1"),),
            "The number of the weak cell, counted from 1. It is 0 if no cell is weak.",
        ),
        Output(
            "weak_cause",
            "uint8_t",
            (Column("Weak Cell Cause / 1"),),
            "The CW_WEAK_ flags that say why that cell is weak. It is 0 if none is, or until the current has made"
            " a large step.",
        ),
        Output(
            "weak_offset_100uV",
            "int16_t",
            (Column("Weak Cell Offset / mV", 10),),
            "The weak cell's voltage at rest minus a typical cell's, in tenths of a millivolt.",
        ),
        Output(
            "weak_resistance_uOhm",
            "int32_t",
            (Column("Weak Cell Resistance / mOhm", 1000),),
            "The weak cell's resistance minus a typical cell's, in micro-ohms.",
        ),
        Output(
            "bad_sensor",
            "int16_t",
            (Column("Bad Sensor / 1"),),
            "The number of the first cell whose sensor keeps giving impossible readings, counted from 1. It is 0 "
            "for none, and -1 if no sample has given a usable spread for half an hour.",
        ),
    ),
    needs=("clock",),
    reads=("pack",),
    saved=(
        Saved(23, "weak_cell", "estimate.weak_cell", "int16_t", 0, MOST_CELLS),
        Saved(24, "suspect_cell", "cells.suspect", "int16_t", 0, MOST_CELLS - 1),
        Saved(25, "suspect_s", "cells.evidence_s", "int16_t", 0, EVIDENCE_S),
        Saved(31, "cells_pace_s", "cells.before_s", "int16_t", 0, LONGEST_PACE_S),
    ),
    state=STATE,
    accepts=accepts,
    check=check,
    sizes=lambda model: {"CELLS": model.parameters.room},
    make_room=make_room,
    sees_pack=True,
    usual=lambda model: healthy(model.parameters.room),
    exercise=exercise,
    enums=(CEnum(Cause, "cw_weak_cause", "CW_WEAK_"),),
    constants_in=__name__,
)
