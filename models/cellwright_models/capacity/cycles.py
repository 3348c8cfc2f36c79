"""True capacity: the charge of each discharge from full to empty, or what the instrument stated for it."""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.capacity.parameters import LEAST_SHARE, MOST_SHARE, ONE, Ratings
from cellwright_models.log import Log
from cellwright_models.ratings import TAIL_RATE
from cellwright_models.records import Record
from cellwright_models.settings import Cell
from cellwright_models.truth import complete_records, record_charge_ah

RESTED_FULL_SHARE = 0.99
"""Of the voltage that counts as full."""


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


def find_cycles(log: Log, cell: Ratings) -> list[Cycle]:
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
        possible = LEAST_SHARE <= ONE * capacity_ah / rated_ah <= MOST_SHARE
        if record in complete and possible and _began_full(log, record, full_v, TAIL_RATE * rated_ah):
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


def soc_by_cycle(log: Log, cycles: list[Cycle]) -> Floats:
    """One less the charge short of full, over that cycle's capacity. NaN outside the cycles."""
    soc = np.full(len(log), np.nan)
    for cycle in cycles:
        soc[cycle.discharge.rows] = 1 + record_charge_ah(log, cycle.discharge) / cycle.capacity_ah
        if cycle.charge:
            charged_ah = record_charge_ah(log, cycle.charge)
            soc[cycle.charge.rows] = 1 - (charged_ah[-1] - charged_ah) / cycle.capacity_ah
    return np.clip(soc, -0.1, 1.05)
