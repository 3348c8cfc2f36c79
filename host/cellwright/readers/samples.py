"""A gauge's samples as a log's quantities, for what a chip recorded or reports."""

from collections.abc import Mapping

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.estimators.cells.inputs import SPREAD
from cellwright_models.estimators.fleet.features import ODOMETER, SPEED
from cellwright_models.estimators.pack.inputs import BALANCING, COUNT, COUNTED, FLAGS
from cellwright_models.logs.samples import CURRENT, HIGHEST_CELL, LOWEST_CELL, TEMPERATURE, VOLTAGE, is_present

ZERO_IS_ABSENT = (LOWEST_CELL, HIGHEST_CELL, SPREAD)
QUANTITY_OF = {VOLTAGE: "voltage", CURRENT: "current", TEMPERATURE: "temperature"}
QUANTITY_OF |= {each: each.column for each in (*ZERO_IS_ABSENT, SPEED, ODOMETER)}


def quantities_of(readings: Mapping[str, Ints]) -> dict[str, Floats]:
    """From the members of `cw_sample` that are there, with NaN for what is missing."""
    values = {}
    for each, quantity in QUANTITY_OF.items():
        if (counts := readings.get(each.name)) is not None:
            is_known = is_present(counts) & ((counts > 0) | (each not in ZERO_IS_ABSENT))
            values[quantity] = np.where(is_known, counts / each.counts_per_unit, np.nan)
    if (flags := readings.get(FLAGS.name)) is not None:
        values["balancing"] = (flags & BALANCING) / 1
        values["monitor_count"] = np.where(flags & COUNTED, readings[COUNT.name] / COUNT.counts_per_unit, np.nan)
    return values
