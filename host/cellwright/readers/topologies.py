"""Brings the logs of packs down to one cell, so that they can be trained on beside those of cells."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePath

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.logs.log import Log

CELL_V = (1.9, 4.5)
"""A cell's median voltage is within these."""


def as_cells(logs: Sequence[Log], topologies: Sequence[str]) -> list[Log]:
    """Each topology is like `13s4p`, or `NAME=13s4p` for the logs whose names match. The last that matches holds."""
    chosen: dict[int, tuple[int, int]] = {}
    for text in topologies:
        pattern, _, shape = text.rpartition("=")
        if not (counts := re.fullmatch(r"([1-9]\d{0,2})s(?:([1-9]\d{0,2})p)?", shape.strip().lower())):
            raise InputError(f"--topology {text}: write it as 13s4p, or as NAME=13s4p for some of the logs.")
        name = PurePath(pattern or "*").name
        if not (matching := [i for i, log in enumerate(logs) if name == log.name or fnmatchcase(log.name, name)]):
            raise InputError(
                f"--topology {text}: no log has that name. They are {', '.join(log.name for log in logs[:8])}."
            )
        chosen |= dict.fromkeys(matching, (int(counts[1]), int(counts[2] or 1)))
    return [_as_cell(log, *chosen[i]) if i in chosen else log for i, log in enumerate(logs)]


def packs_as_cells(logs: Sequence[Log], series: int, parallel: int) -> list[Log]:
    """Those whose voltage is more than one cell's are of the recipe's pack."""
    return [_as_cell(log, series, parallel) if np.fmax.reduce(log.voltage_v) > 1.2 * CELL_V[1] else log for log in logs]


def _as_cell(log: Log, series: int, parallel: int) -> Log:
    cell = log.per_cell(series, parallel)
    known = np.isfinite(cell.voltage_v)
    usual_v = np.median(cell.voltage_v[known]) if known.any() else np.mean(CELL_V)
    listed = log.extra["cell_voltages"].shape[1] if "cell_voltages" in log.extra else series
    if not CELL_V[0] < usual_v < CELL_V[1] or listed != series:
        found = f"it lists {listed} cells" if listed != series else f"that makes {usual_v:.3g} V a cell"
        raise InputError(f"{log.name}: it is not {series} cells in series, as {found}. Correct --topology.")
    return replace(cell, repairs=(*log.repairs, f"taken as the mean cell of a {series}S{parallel}P pack"))
