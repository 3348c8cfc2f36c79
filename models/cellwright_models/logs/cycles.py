"""Complete charges and discharges, and the true capacity of each cycle: its charge, or what the instrument stated."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.logs.full_charges import SUNK_SHARE, TAIL_C_RATE
from cellwright_models.logs.log import Log
from cellwright_models.logs.records import Record
from cellwright_models.settings import Cell

# A charge that returns much less or more than the discharge before it took was cut short or misrecorded.
RETURNED_SHARE = (0.85, 1.25)
# A full swing of an aged or cold cell, or of a new one, as a share of the rated capacity.
RATED_SHARE = (0.3, 1.3)
FLOWING_SHARE = 0.2
RESTED_FULL_SHARE = 0.99
"""Of the voltage that counts as full."""


class CycleLimits(Protocol):
    """A cell's rated capacity, and the voltages between which its capacity is counted."""

    @property
    def rated_uAh(self) -> int: ...
    @property
    def full_uV(self) -> int: ...
    @property
    def empty_uV(self) -> int: ...


@dataclass(frozen=True)
class Cycle:
    charge: Record | None
    """The one before the discharge, if it went from empty to full."""
    discharge: Record
    capacity_ah: float
    used: float
    """Cycles' worth of discharge in the log up to the end of this one, partial ones too."""

    @property
    def rows(self) -> slice:
        return slice((self.charge or self.discharge).start, self.discharge.stop)


def record_charge_ah(log: Log, record: Record) -> Floats:
    return log.charge_ah[record.rows] - log.charge_ah[record.start]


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


def find_cycles(log: Log, cell: CycleLimits) -> list[Cycle]:
    rated_ah, full_v = cell.rated_uAh / 1e6, RESTED_FULL_SHARE * cell.full_uV / 1e6
    complete = set(
        complete_records(log, Cell(capacity_ah=rated_ah, full_voltage_v=full_v, empty_voltage_v=cell.empty_uV / 1e6))
    )
    cycles: list[Cycle] = []
    used = 0.0
    for before, record in zip((None, *log.records), log.records, strict=False):
        if record.kind == "charge" or record.broken:
            continue
        counted_ah = -float(record_charge_ah(log, record).min())
        capacity_ah = record.capacity_ah or counted_ah
        possible = RATED_SHARE[0] <= capacity_ah / rated_ah <= RATED_SHARE[1]
        if record in complete and possible and _began_full(log, record, full_v, TAIL_C_RATE * rated_ah):
            used += counted_ah / capacity_ah
            charge = before if before and before.kind == "charge" and before in complete else None
            cycles.append(Cycle(charge, record, capacity_ah, used))
        else:
            used += counted_ah / (cycles[-1].capacity_ah if cycles else rated_ah)
    return cycles


def _began_full(log: Log, discharge: Record, full_v: float, tail_a: float) -> bool:
    """A charge that was stopped as soon as it reached its voltage does not count."""
    if discharge.start == 0:
        return True
    near = slice(max(discharge.start - 3, 0), discharge.start + 1)
    return bool(((log.voltage_v[near] >= RESTED_FULL_SHARE * full_v) & (log.current_a[near] <= tail_a)).any())
