"""Charges and discharges, and finding them in a log that does not mark them."""

import itertools
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellwright_models.arrays import Floats

# A reversal smaller than this share of a full swing, such as braking in a drive cycle, ends no record.
LEAST_SWING = 0.1
MANY_RUNS = 5


@dataclass(frozen=True)
class Record:
    """One charge or discharge: the rows from `start` up to but not including `stop`."""

    kind: Literal["charge", "discharge"]
    start: int
    stop: int
    capacity_ah: float | None = None
    """The capacity that the instrument reported, if it did."""
    broken: bool = False
    """Its rows stay in the log, but nothing is trained or scored on them."""

    @property
    def rows(self) -> slice:
        return slice(self.start, self.stop)


def find_records(charge_ah: Floats) -> tuple[Record, ...]:
    """Cut the log where the counted charge turns round."""
    moving = np.flatnonzero(np.diff(charge_ah))
    if len(moving) == 0:
        return ()
    reversals = moving[1:][np.diff(np.sign(np.diff(charge_ah)[moving])) != 0]
    extremes = np.array([0, *reversals.tolist(), len(charge_ah) - 1])
    least_ah = LEAST_SWING * _swing_ah(charge_ah[extremes])
    # Of neighbouring extremes within one narrow band, only the highest and the lowest can be turns.
    bands = np.flatnonzero(np.diff(charge_ah[extremes] // (least_ah / 2), prepend=np.inf))
    band_of = np.repeat(np.arange(len(bands)), np.diff(bands, append=len(extremes)))
    values = charge_ah[extremes]
    outer = (values == np.maximum.reduceat(values, bands)[band_of]) | (
        values == np.minimum.reduceat(values, bands)[band_of]
    )

    turns, peak = [0], 0
    for row in extremes[outer].tolist():
        direction = np.sign(charge_ah[peak] - charge_ah[turns[-1]])
        if direction == 0:
            peak = row if abs(charge_ah[row] - charge_ah[0]) >= least_ah else peak
        elif (onward_ah := direction * (charge_ah[row] - charge_ah[peak])) >= 0:
            peak = row
        elif -onward_ah >= least_ah:
            turns.append(peak)
            peak = row
    ends = [turn + 1 for turn in turns[1:]]
    return tuple(
        Record("charge" if charge_ah[stop - 1] > charge_ah[start] else "discharge", start, stop)
        for start, stop in itertools.pairwise([0, *ends, len(charge_ah)])
        if stop > start
    )


def _swing_ah(extremes_ah: Floats) -> float:
    """The whole range, unless drift over many cycles has stretched that far beyond the runs that they repeat."""
    runs_ah = np.abs(np.diff(extremes_ah))
    cycles = runs_ah.sum() > MANY_RUNS * np.ptp(extremes_ah)
    return float(min(np.ptp(extremes_ah), 2 * runs_ah.max()) if cycles else np.ptp(extremes_ah))
