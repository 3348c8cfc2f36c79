"""True SOC for training and scoring: charge counted from a point at which the cell was full, over its capacity."""

import itertools
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, Ints, stretches
from cellwright_models.log import Log
from cellwright_models.ratings import FULL_SHARE, LFP_BELOW_V, TAIL_RATE
from cellwright_models.truth import SUNK_SHARE

DWELL_S = 60.0
# A full cell at rest, as a share of its charge voltage. Iron phosphate, charged below 3.9 V, relaxes much further.
RESTED_SHARE, RESTED_SHARE_LFP = 0.983, 0.945
LFP_PLATEAU_V = 3.33
FLOWING_RATE = 0.1
MOST_DRIFT = 0.05
LEAST_UNSEEN = 0.005
"""An instrument whose count is nearer to zero than this after a gap has started it again."""


@dataclass(frozen=True)
class Labels:
    soc: Floats
    """NaN where it is unknown."""
    source: str


def label(log: Log, capacity_ah: float, charge_voltage_v: float, tail_rate: float) -> Labels:
    fulls = _full_charges(log, capacity_ah, charge_voltage_v, tail_rate)
    sources = [f"{len(fulls)} full charge{'s' * (len(fulls) > 1)}"] * bool(len(fulls))
    if not len(fulls) and _starts_full(log, charge_voltage_v):
        fulls, sources = np.array([0]), ["a start near full"]

    counted, unknown = _counted(log, capacity_ah, charge_voltage_v)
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
    return Labels(soc, sources[0] if sources else "nothing: it has no full charge, and does not start near full")


def _counted(log: Log, capacity_ah: float, charge_voltage_v: float) -> tuple[Floats, Ints]:
    """The count in capacities, and the gaps across which it is unknown. The instrument's own count may bridge them."""
    before, after = log.gaps - 1, log.gaps
    flowing = np.minimum(np.abs(log.current_a[before]), np.abs(log.current_a[after])) > FLOWING_RATE * capacity_ah
    # A cell does not lose voltage at rest, but for its fall from the charge voltage to a full cell's.
    settled_v = np.minimum(
        log.voltage_v[before], LFP_PLATEAU_V if charge_voltage_v < LFP_BELOW_V else _rested_full_v(charge_voltage_v)
    )
    sunk = (log.voltage_v[after] < SUNK_SHARE * settled_v) & (np.abs(log.current_a[after]) < FLOWING_RATE * capacity_ah)
    sunk &= log.current_a[before] < TAIL_RATE * capacity_ah
    unseen_ah = np.zeros(len(log))
    if "net_capacity" in log.extra:
        theirs_ah = log.extra["net_capacity"]
        bridged = (theirs_ah[after] < theirs_ah[before]) & (np.abs(theirs_ah[after]) > LEAST_UNSEEN * capacity_ah)
        unseen_ah[after[bridged]] = (theirs_ah[after] - theirs_ah[before])[bridged]
        flowing, sunk = flowing & ~bridged, sunk & ~bridged
    return (log.charge_ah + np.cumsum(unseen_ah)) / capacity_ah, after[flowing | sunk]


def _rested_full_v(charge_voltage_v: float) -> float:
    return charge_voltage_v * (RESTED_SHARE_LFP if charge_voltage_v < LFP_BELOW_V else RESTED_SHARE)


def _full_charges(log: Log, capacity_ah: float, charge_voltage_v: float, tail_rate: float) -> Ints:
    """The last row of each stretch at the charge voltage, with no more than a tail current, that lasts a minute."""
    rate = log.current_a / capacity_ah
    tapered = (log.voltage_v >= FULL_SHARE * charge_voltage_v) & (rate < tail_rate) & (rate > -TAIL_RATE / 16)
    starts, stops = stretches(tapered)
    return stops[log.time_s[stops - 1] - log.time_s[starts] >= DWELL_S] - 1


def _starts_full(log: Log, charge_voltage_v: float) -> bool:
    """Under load, the first voltage is raised by half of the drop that the following steps in current show."""
    known = np.flatnonzero(np.isfinite(log.voltage_v[:200] + log.current_a[:200]))
    if len(known) == 0:
        return False
    change_v, change_a = np.diff(log.voltage_v[known]), np.diff(log.current_a[known])
    resistance = max(change_v @ change_a / (change_a @ change_a + 1e-12), 0)
    rested_v = log.voltage_v[known[0]] - resistance * log.current_a[known[0]] / 2
    return bool(rested_v >= _rested_full_v(charge_voltage_v))
