"""Finds where a cell was full, and counts its charge through a log's gaps."""

import numpy as np

from cellwright_models.arrays import Floats, Ints, stretches
from cellwright_models.logs.log import Log

FULL_SHARE = 0.995
"""Of the charge voltage."""
TAIL_C_RATE = 1 / 12
"""The C-rate under which a charge has ended."""
DWELL_S = 60.0
LFP_BELOW_V = 3.9
SUNK_SHARE = 0.99
"""A resting cell that is down to this share of its voltage after a gap was discharged in it."""
# A full cell at rest, as a share of its charge voltage. Iron phosphate, charged below 3.9 V, relaxes much further.
FULL_OCV_SHARE, FULL_OCV_SHARE_LFP = 0.983, 0.945
LFP_PLATEAU_V = 3.33
FLOWING_C_RATE = 0.1
LEAST_UNSEEN = 0.005
"""An instrument whose count is nearer to zero than this after a gap has started it again."""


def counted_share(log: Log, capacity_ah: float, charge_voltage_v: float) -> tuple[Floats, Ints]:
    """The count in capacities, and the gaps across which it is unknown. The instrument's own count may bridge them."""
    before, after = log.gaps - 1, log.gaps
    flowing = np.minimum(np.abs(log.current_a[before]), np.abs(log.current_a[after])) > FLOWING_C_RATE * capacity_ah
    # A cell does not lose voltage at rest, but for its fall from the charge voltage to a full cell's.
    settled_v = np.minimum(
        log.voltage_v[before], LFP_PLATEAU_V if charge_voltage_v < LFP_BELOW_V else _full_ocv_v(charge_voltage_v)
    )
    sunk = (log.voltage_v[after] < SUNK_SHARE * settled_v) & (
        np.abs(log.current_a[after]) < FLOWING_C_RATE * capacity_ah
    )
    sunk &= log.current_a[before] < TAIL_C_RATE * capacity_ah
    unseen_ah = np.zeros(len(log))
    if "net_capacity" in log.extra:
        theirs_ah = log.extra["net_capacity"]
        bridged = (theirs_ah[after] < theirs_ah[before]) & (np.abs(theirs_ah[after]) > LEAST_UNSEEN * capacity_ah)
        unseen_ah[after[bridged]] = (theirs_ah[after] - theirs_ah[before])[bridged]
        flowing, sunk = flowing & ~bridged, sunk & ~bridged
    return (log.charge_ah + np.cumsum(unseen_ah)) / capacity_ah, after[flowing | sunk]


def _full_ocv_v(charge_voltage_v: float) -> float:
    return charge_voltage_v * (FULL_OCV_SHARE_LFP if charge_voltage_v < LFP_BELOW_V else FULL_OCV_SHARE)


def full_charges(log: Log, capacity_ah: float, charge_voltage_v: float, tail_c_rate: float) -> Ints:
    """The last row of each stretch at the charge voltage, with no more than a tail current, that lasts a minute."""
    c_rate = log.current_a / capacity_ah
    tapered = (log.voltage_v >= FULL_SHARE * charge_voltage_v) & (c_rate < tail_c_rate) & (c_rate > -TAIL_C_RATE / 16)
    starts, stops = stretches(tapered)
    return stops[log.time_s[stops - 1] - log.time_s[starts] >= DWELL_S] - 1


def starts_full(log: Log, charge_voltage_v: float) -> bool:
    """Under load, the first voltage is raised by half of the drop that the following steps in current show."""
    known = np.flatnonzero(np.isfinite(log.voltage_v[:200] + log.current_a[:200]))
    if len(known) == 0:
        return False
    change_v, change_a = np.diff(log.voltage_v[known]), np.diff(log.current_a[known])
    resistance = max(change_v @ change_a / (change_a @ change_a + 1e-12), 0)
    ocv_v = log.voltage_v[known[0]] - resistance * log.current_a[known[0]] / 2
    return bool(ocv_v >= _full_ocv_v(charge_voltage_v))
