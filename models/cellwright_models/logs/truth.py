"""Every definition of true SOC. They differ in what SOC is a share of, so every score names its basis.

On an aged cell they lie ten points and more apart: one that is empty at 70 % of its rating is at 30 % on the rated
capacity, and at 0 on the others.
"""

import enum
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.logs.cycles import Cycle, complete_records, record_charge_ah
from cellwright_models.logs.full_charges import counted_share, full_charges, starts_full
from cellwright_models.logs.log import Log
from cellwright_models.logs.records import Record
from cellwright_models.settings import Cell

MOST_DRIFT = 0.05
"""Of the capacity, between two full charges."""
CYCLE_SOC_LIMITS = (-0.1, 1.05)
SPIKE_POINTS, SPIKE_WINDOW_ROWS = 10, 7
"""A reported SOC that is this far from the median of the rows around it is a placeholder."""


class Basis(enum.StrEnum):
    RATED_CAPACITY = "the rated capacity, counted from a full charge"
    CYCLE_CAPACITY = "each cycle's own capacity"
    RECORD_CHARGE = "the charge of each complete charge or discharge"
    REPORTED = "the SOC that the vehicle reported"


@dataclass(frozen=True, eq=False)
class Truth:
    soc: Floats
    """A fraction for each row of the log, or NaN where it is unknown."""
    basis: Basis
    source: str
    """What in the log it rests on."""

    def clipped(self) -> "Truth":
        """To what a gauge can show."""
        return replace(self, soc=np.clip(self.soc, 0, 1))


def on_rated_capacity(log: Log, capacity_ah: float, charge_voltage_v: float, tail_c_rate: float) -> Truth:
    """Charge counted from a point at which the cell was full, over one fixed capacity."""
    fulls = full_charges(log, capacity_ah, charge_voltage_v, tail_c_rate)
    sources = [f"{len(fulls)} full charge{'s' * (len(fulls) > 1)}"] * bool(len(fulls))
    if not len(fulls) and starts_full(log, charge_voltage_v):
        fulls, sources = np.array([0]), ["a start near full"]

    counted, unknown = counted_share(log, capacity_ah, charge_voltage_v)
    soc = np.full(len(log), np.nan)
    for start, stop in itertools.pairwise([0, *unknown, len(log)]):
        if len(anchors := fulls[(fulls >= start) & (fulls < stop)]):
            # Between two full charges the count's drift is spread evenly.
            soc[start:stop] = (
                1 + counted[start:stop] - np.interp(log.time_s[start:stop], log.time_s[anchors], counted[anchors])
            )
            for first, last in itertools.pairwise(anchors):
                if abs(counted[last] - counted[first]) > MOST_DRIFT:
                    # Something was not logged, or was misread. Only the first unbroken discharge is kept.
                    ends = [each.stop for each in log.records if each.kind == "discharge" and each.stop > first + 1]
                    kept = min([*ends[:1], *log.gaps[log.gaps > first][:1], last])
                    soc[first + 1 : kept] = 1 + counted[first + 1 : kept] - counted[first]
                    soc[kept:last] = np.nan
    return Truth(
        soc,
        Basis.RATED_CAPACITY,
        sources[0] if sources else "nothing: it has no full charge, and does not start near full",
    )


def on_cycle_capacity(log: Log, cycles: Sequence[Cycle]) -> Truth:
    """One less the charge short of full, over the capacity of that cycle's discharge."""
    soc = np.full(len(log), np.nan)
    for cycle in cycles:
        soc[cycle.discharge.rows] = 1 + record_charge_ah(log, cycle.discharge) / cycle.capacity_ah
        if cycle.charge:
            charged_ah = record_charge_ah(log, cycle.charge)
            soc[cycle.charge.rows] = 1 - (charged_ah[-1] - charged_ah) / cycle.capacity_ah
    return Truth(np.clip(soc, *CYCLE_SOC_LIMITS), Basis.CYCLE_CAPACITY, Basis.CYCLE_CAPACITY.value)


def on_record_charge(log: Log, cell: Cell) -> Truth:
    """Each complete charge and discharge runs from 0 to 1 or back, whatever charge it moved."""
    soc = np.full(len(log), np.nan)
    for record in complete_records(log, cell):
        soc[record.rows] = record_soc(log, record)
    return Truth(soc, Basis.RECORD_CHARGE, "its complete charges and discharges")


def record_soc(log: Log, record: Record) -> Floats:
    """SOC as a fraction for each row of a complete record."""
    charge_ah = record_charge_ah(log, record)
    share: Floats = charge_ah / charge_ah[-1]
    return share if record.kind == "charge" else 1 - share


def reported_percent(log: Log) -> Floats:
    """The vehicle's own SOC, without readings that leap away from their neighbours and back, as placeholders do."""
    from scipy.ndimage import median_filter

    soc = log.column("reported_soc").copy()
    known = np.flatnonzero(np.isfinite(soc))
    soc[known[np.abs(soc[known] - median_filter(soc[known], SPIKE_WINDOW_ROWS, mode="mirror")) > SPIKE_POINTS]] = np.nan
    return soc


def as_reported(log: Log) -> Truth:
    return Truth(reported_percent(log) / 100, Basis.REPORTED, "its column of SOC")
