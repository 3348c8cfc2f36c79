"""Checks the current's sign against the voltage, which rises when a cell is charged harder."""

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.logs.log import find_gaps
from cellwright_models.logs.options import Sign

MOST_ROWS = 100_000
STEP_SHARE = 0.1
"""Of the largest current. Smaller changes are noise."""
CLEAR = 0.6
"""The net vote that settles it: four to one."""
LEAST_TREND = 0.003
"""As a share of the voltage."""
BLOCKS = 200

ANSWER = "--positive charge or --positive discharge"


def settle_sign(
    time_s: Floats, voltage_v: Floats, current_a: Floats, declared: Sign | None, source: str, notes: list[str]
) -> Sign:
    """What positive current does in the file. `source` says who declared it, if anyone did."""
    stride = len(current_a) // MOST_ROWS + 1
    time_s, voltage_v, current_a = time_s[::stride], voltage_v[::stride], current_a[::stride]
    known = np.isfinite(voltage_v) & np.isfinite(current_a)
    time_s, voltage_v, current_a = time_s[known], voltage_v[known], current_a[known]
    if len(current_a) < 2 or not current_a.any():
        return declared or "charge"
    if _is_unsigned(voltage_v, current_a):
        raise InputError(
            "the current has one sign, but the voltage both rises and falls under it. Name the column that says "
            "which way it flows with --column direction=NAME."
        )
    seen = _response(time_s / stride, voltage_v, current_a)
    if declared is None:
        if seen is None:
            raise InputError(f"the voltage does not show which way the current flows. Say it with {ANSWER}.")
        notes.append(f"positive current taken to {seen}, as the voltage shows")
        return seen
    if seen not in (None, declared):
        raise InputError(
            f"{source} has positive current {declared}, but the voltage shows the opposite. "
            f"Say which is right with {ANSWER}."
        )
    return declared


def _response(time_s: Floats, voltage_v: Floats, current_a: Floats) -> Sign | None:
    """Steps in the current are the best witness. Without any, the voltage's drift under a steady current serves."""
    change_v, change_a, largest_a = np.diff(voltage_v), np.diff(current_a), np.abs(current_a).max()
    across_gaps = find_gaps(np.diff(time_s)) - 1
    change_v[across_gaps] = change_a[across_gaps] = 0
    steps = np.abs(change_a) > STEP_SHARE * largest_a
    votes = (change_a * change_v)[steps]
    least_v = LEAST_TREND * np.abs(voltage_v).max()
    if len(votes) and np.abs(change_v[steps]).max() > least_v / 10 and abs(votes.sum()) > CLEAR * np.abs(votes).sum():
        return "charge" if votes.sum() > 0 else "discharge"
    flowing = ~steps & (np.abs(current_a[1:]) > STEP_SHARE * largest_a)
    drift_v = (np.sign(current_a[1:]) * change_v)[flowing].sum()
    if abs(drift_v) > max(least_v, np.ptp(voltage_v) / 4):
        return "charge" if drift_v > 0 else "discharge"
    return None


def _is_unsigned(voltage_v: Floats, current_a: Floats) -> bool:
    largest_a = np.abs(current_a).max()
    if min(current_a.max(), -current_a.min()) > STEP_SHARE / 10 * largest_a:
        return False
    length = max(1, len(current_a) // BLOCKS)
    v, i = (each[: len(each) // length * length].reshape(-1, length) for each in (voltage_v, np.abs(current_a)))
    level_a = i.mean(axis=1)
    steady = (np.ptp(i, axis=1) < 0.1 * level_a) & (level_a > STEP_SHARE * largest_a)
    change_v = np.diff(v.mean(axis=1))[steady[1:] & steady[:-1] & (np.abs(np.diff(level_a)) < 0.05 * level_a[1:])]
    each_way_v = min(change_v[change_v > 0].sum(), -change_v[change_v < 0].sum())
    return bool(each_way_v > max(np.ptp(voltage_v) / 3, 0.03 * np.abs(voltage_v).max()))
