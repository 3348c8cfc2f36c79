"""The samples of a library's self-test, and the checksum that the Python reference gives for them."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log

ROWS, PERIOD_S, SLOW_PERIOD_S, CELLS = 24, 5, 1800, 4


def known_answer(gauge: Gauge) -> tuple[Ints, int]:
    """A rest and a rough load, at a voltage that any chemistry can have. A forecaster then gets some hours more."""
    pack = gauge.models["pack"].parameters.settings if "pack" in gauge.models else None
    row = np.arange(ROWS * (1 + ("spread" in gauge.models)))
    time_s = np.cumsum(np.where(row < ROWS, PERIOD_S, SLOW_PERIOD_S)) - float(PERIOD_S)
    load_a = np.where(row < 4, 0, 0.5 + row * 7 % 5 / 4)
    cell_v, room = 3.3 - 0.04 * load_a - row / 1000, gauge.sizes.get("CELLS", 0)
    cells = {"cell_voltages": cell_v[:, None] + np.outer(load_a, np.arange(min(room, CELLS))) / 200} if room else {}
    log = Log("self-test", time_s, cell_v * (pack.series if pack else 1), -load_a, 25 + row / 8, extra=cells)
    estimates, checksum = gauge.run(samples := gauge.samples(log)), 0
    for value in np.hstack([estimates[each.name] for each in gauge.layout.outputs]).ravel().tolist():
        checksum = (checksum * 65599 + value) % 2**32
    return samples.table()[:, : -max(room - CELLS, 0) or None], checksum
