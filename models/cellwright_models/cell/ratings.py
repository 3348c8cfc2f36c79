"""A cell's ratings, worked out from its logs where the recipe leaves them open."""

import math
from collections.abc import Sequence

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.logs.full_charges import LFP_BELOW_V
from cellwright_models.logs.log import Log
from cellwright_models.settings import Cell

HIGHEST_CELL_V = 4.6
EMPTY_SHARE, EMPTY_MARGIN = 2 / 3, 1.02
"""Capacity is counted down to this share of the charge voltage, or this far above the cut-off if that is more."""
LEAST_VOLTAGE_SHARE = 0.4
"""Of the charge voltage. A reading below it is a loose lead, and no cut-off."""


def charge_voltage(logs: Sequence[Log], cell: Cell) -> float:
    """The recipe's, or that at which the logs hold a charge, or the usual one for a cell of their voltages."""
    for log in logs:
        if not np.isfinite(log.voltage_v + log.current_a).any():
            raise InputError(f"{log.name}: it has no row with both a voltage and a current.")
        if (top_v := np.nanquantile(log.voltage_v, 0.999)) > max(HIGHEST_CELL_V, 1.2 * (cell.charge_voltage_v or 0)):
            raise InputError(
                f"{log.name}: {top_v:.3g} V is more than one cell. Describe its pack, as in --topology 13s4p."
            )
    if cell.charge_voltage_v:
        return cell.charge_voltage_v
    if cell.ocv:
        # A full cell rests a little under its charge voltage.
        return max(math.ceil(20 * cell.ocv[-1][1] - 0.01) / 20, 3.6 if cell.ocv[-1][1] < LFP_BELOW_V else 4.2)
    if not logs:
        raise InputError("there is nothing to train on. Give logs, or --ocv and --capacity-ah.")
    held_v = [np.zeros(0)]
    for log in logs:
        top_v = np.nanquantile(log.voltage_v, 0.999)
        held = (log.voltage_v > 0.998 * top_v) & (log.current_a > 0)
        if np.diff(log.time_s)[held[1:] & held[:-1]].sum() > 300:
            held_v.append(log.voltage_v[held])
    highest_v = max(np.nanquantile(log.voltage_v, 0.999) for log in logs)
    usual_v = 4.2 if highest_v > LFP_BELOW_V - 0.15 else 3.6
    found = np.concatenate(held_v)
    return round(float(np.median(found)), 2) if len(found) and np.median(found) > 0.97 * usual_v else usual_v


def deepest_discharge_ah(logs: Sequence[Log], charge_v: float) -> float:
    """Of those that went down to a cut-off."""
    if not logs:
        raise InputError("a table of voltages does not give the capacity. Give --capacity-ah.")
    swings = [
        np.ptp(log.charge_ah[record.rows])
        for log in logs
        for record in log.records
        if np.fmin.reduce(log.voltage_v[record.rows]) < 0.72 * charge_v
    ]
    if not swings or max(swings) == 0:
        raise InputError(
            f"{logs[0].name}: no discharge reaches a cut-off, so the capacity is unknown. Give --capacity-ah."
        )
    return float(max(swings))
