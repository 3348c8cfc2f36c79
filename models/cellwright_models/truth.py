"""True SOC: counted charge over the total, within records that run between empty and full."""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.estimator import FULL_CENTIPERCENT, SOC
from cellwright_models.log import Log
from cellwright_models.records import Record
from cellwright_models.settings import Cell

# A charge that returns much less or more than the discharge before it took was cut short or misrecorded.
RETURNED_SHARE = (0.85, 1.25)
# A full swing of an aged or cold cell, or of a new one, as a share of the rated capacity.
RATED_SHARE = (0.3, 1.3)
FLOWING_SHARE = 0.2
SUNK_SHARE = 0.99
"""A resting cell that is down to this share of its voltage after a gap was discharged in it."""


def record_charge_ah(log: Log, record: Record) -> Floats:
    return log.charge_ah[record.rows] - log.charge_ah[record.start]


def record_soc(log: Log, record: Record) -> Floats:
    """SOC as a fraction for each row of a complete record."""
    charge_ah = record_charge_ah(log, record)
    share: Floats = charge_ah / charge_ah[-1]
    return share if record.kind == "charge" else 1 - share


def _loses_charge(log: Log, record: Record) -> bool:
    """Whether it has a gap with current flowing on both sides, or one in which a part-used cell went on down."""
    gaps = log.gaps[slice(*np.searchsorted(log.gaps, [record.start + 1, record.stop]))]
    flowing_a = FLOWING_SHARE * np.fmax.reduce(np.abs(log.current_a[record.rows]))
    flowing = np.minimum(np.abs(log.current_a[gaps - 1]), np.abs(log.current_a[gaps])) > flowing_a
    used = log.charge_ah[record.start] - log.charge_ah[gaps] > 0.05 * np.ptp(log.charge_ah[record.rows])
    sunk = (
        used & (np.abs(log.current_a[gaps]) <= flowing_a) & (log.voltage_v[gaps] < SUNK_SHARE * log.voltage_v[gaps - 1])
    )
    return bool((flowing | sunk).any())


def complete_records(log: Log, cell: Cell) -> list[Record]:
    """The discharges from full to empty, and the charges from empty to full."""
    complete = []
    left_full = False
    emptied_ah = 0.0
    for record in log.records:
        voltage_v = log.voltage_v[record.rows]
        voltage_v = voltage_v[np.isfinite(voltage_v)]
        if record.broken or len(voltage_v) == 0 or _loses_charge(log, record):
            left_full, emptied_ah = False, 0.0
            continue
        moved_ah = record_charge_ah(log, record)[-1] * (1 if record.kind == "charge" else -1)
        if record.kind == "charge":
            left_full = voltage_v.max() >= cell.full_voltage_v
            whole = left_full and RETURNED_SHARE[0] * emptied_ah < moved_ah < RETURNED_SHARE[1] * emptied_ah
            emptied_ah = 0.0
        else:
            from_full = left_full or voltage_v[0] >= cell.full_voltage_v
            whole = from_full and voltage_v.min() <= cell.empty_voltage_v and moved_ah > 0
            left_full, emptied_ah = False, moved_ah if whole else 0.0
        if whole and (cell.capacity_ah is None or RATED_SHARE[0] <= moved_ah / cell.capacity_ah <= RATED_SHARE[1]):
            complete.append(record)
    return complete


def true_soc(log: Log, cell: Cell) -> Floats:
    """SOC as a fraction for each row of the log; NaN outside complete records."""
    soc = np.full(len(log), np.nan)
    for record in complete_records(log, cell):
        soc[record.rows] = record_soc(log, record)
    return soc


def soc_fraction(centipercent: Ints) -> Floats:
    """A gauge's SOC output as a fraction; NaN where it is unknown."""
    return np.where(centipercent == SOC.unknown, np.nan, centipercent / FULL_CENTIPERCENT)


@dataclass(frozen=True)
class Accuracy:
    """Errors in points of SOC."""

    rmse: float
    max_error: float
    samples: int


def score_soc(estimate: Floats, truth: Floats) -> Accuracy | None:
    """Compare two fractions wherever both are known; None if that is nowhere."""
    error = 100 * (estimate - truth)
    error = error[np.isfinite(error)]
    if len(error) == 0:
        return None
    return Accuracy(float(np.sqrt(np.mean(error**2))), float(np.abs(error).max()), len(error))
