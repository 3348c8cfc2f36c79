"""The samples of a library's self-test, and the checksum that the Python reference gives for them."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log

ROWS, PERIOD_S = 24, 5


def known_answer(gauge: Gauge) -> tuple[Ints, int]:
    """A rest and a rough load, at a voltage that any chemistry can have."""
    pack = gauge.models["pack"].parameters.settings if "pack" in gauge.models else None
    row = np.arange(ROWS)
    load_a = np.where(row < 4, 0, 0.5 + row * 7 % 5 / 4)
    voltage_v = (3.3 - 0.04 * load_a - row / 1000) * (pack.series if pack else 1)
    samples = gauge.samples(Log("self-test", PERIOD_S * row / 1, voltage_v, -load_a, 25 + row / 8))
    estimates, checksum = gauge.run(samples), 0
    for value in np.hstack([estimates[each.name] for each in gauge.layout.outputs]).ravel().tolist():
        checksum = (checksum * 65599 + value) % 2**32
    return np.column_stack([samples.time_ms, *samples.readings.values()]), checksum
