"""The one set of rules for placeholders and for time that does not run forward. docs/logs.md states them."""

import itertools

import numpy as np

from cellwright.readers.quantities import QUANTITIES
from cellwright_models.arrays import Bools, Floats
from cellwright_models.errors import InputError
from cellwright_models.logs.log import UNKNOWN_GAP_S

SENTINELS = {sign * value for value in (999, 999.9, 9999, 99_999, 32_767, 32_768, 65_535, 65.535) for sign in (1, -1)}
SENTINEL_DISTANCE = 1.5
MOST_RESTARTS = 10_000
SHUFFLED_SHARE = 0.2


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def extremes(values: Floats) -> tuple[float, float]:
    """NaN if there are only NaNs."""
    return float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))


def typical(values: Floats) -> float:
    """The median of a spread of rows."""
    few = values[:: len(values) // 10_000 + 1]
    return float(np.median(few[np.isfinite(few)])) if np.isfinite(few).any() else np.nan


def mend_readings(quantity: str, values: Floats, factor: float, offset: float, notes: list[str]) -> Floats:
    """Brings `values` to our unit in place, with placeholders as NaN."""
    name = quantity.replace("_", " ").removesuffix("s")
    low, high = float(values.min()), float(values.max())
    if np.isnan(low):
        notes.append(f"{counted(int(np.isnan(values).sum()), f'empty {name} reading')} kept as missing")
        low, high = extremes(values)

    least, most = ((each - offset) / factor for each in QUANTITIES[quantity].possible)
    if quantity == "voltage" and (usual := typical(values)) * factor > 1:
        least, most = 0, min(most, 2 * usual)
    placeholders = None if least < low <= high < most else (values <= least) | (values >= most)
    if quantity in ("voltage", "current", "temperature") and (suspects := SENTINELS & {low, high}):
        marked = np.isin(values, list(suspects))
        if min(map(abs, suspects)) > SENTINEL_DISTANCE * np.fmax.reduce(np.abs(values[~marked]), initial=0):
            placeholders = marked if placeholders is None else marked | placeholders
    if placeholders is not None:
        found = counted(int(placeholders.sum()), f"impossible {name} reading")
        notes.append(f"{found}, such as {values[placeholders][0]:g}, marked as missing")
        values[placeholders] = np.nan
    if factor != 1:
        values *= factor
    if offset:
        values += offset
    return values


def runs_backward(time_s: Floats) -> bool:
    """Newest first."""
    steps = np.diff(time_s[:: len(time_s) // 10_000 + 1])
    return bool((steps < 0).sum() > 9 * (steps > 0).sum())


def mend_time(time_s: Floats, readings: list[Floats], notes: list[str]) -> tuple[Floats, Bools | None]:
    """Time that never decreases, and the rows whose readings cannot be placed in it, if there are any."""
    if np.isfinite(time_s[[0, -1]]).all() and (time_s[1:] >= time_s[:-1]).all():
        return time_s, None
    time_s = np.where(np.isfinite(time_s), time_s, np.nan)
    _note(notes, np.isnan(time_s).sum(), "without a time marked as missing")

    rows = np.flatnonzero(np.isfinite(time_s))
    t = np.concatenate(([-np.inf], time_s[rows], [np.inf]))
    drops = np.flatnonzero(t[1:] < t[:-1])
    if len(drops) > max(SHUFFLED_SHARE * len(rows), 3):
        raise InputError(
            f"time runs backward {len(drops):,} times, first at row {rows[drops[0]] + 1}. "
            "Sort the rows, or name another column with --column time=NAME."
        )
    # One row that is too early or too late, between rows that agree with each other.
    early, late = t[drops + 2] >= t[drops], t[drops + 1] >= t[drops - 1]
    strays = np.concatenate((drops[early], drops[late & ~early & (drops > 1)] - 1))
    time_s[rows[strays]] = np.nan
    _note(notes, len(strays), "with a stray time marked as missing")

    rows = np.flatnonzero(np.isfinite(time_s))
    t, first, shift_s = time_s[rows], 0, np.zeros(len(rows))
    drops = np.flatnonzero(t[1:] < t[:-1]) + 1
    if len(drops) > MOST_RESTARTS:
        raise InputError(
            f"time starts again more than {MOST_RESTARTS:,} times. Name another column with --column time=NAME."
        )
    repeats = restarts = 0
    for drop, stop in itertools.pairwise([*drops.tolist(), len(rows)]):
        twin = first + int(np.searchsorted(t[first:drop], t[drop]))
        count = min(drop - twin, stop - drop)
        old, new = rows[twin : twin + count], rows[drop : drop + count]
        if all(np.array_equal(each[old], each[new], equal_nan=True) for each in (time_s, *readings)):
            time_s[new], repeats = np.nan, repeats + count
        else:
            shift_s[drop], restarts = t[drop - 1] - t[drop] + UNKNOWN_GAP_S, restarts + 1
        first = drop
    time_s[rows] += np.cumsum(shift_s)
    _note(notes, repeats, "that repeat earlier ones marked as missing")
    if restarts:
        notes.append(f"time steps back {counted(restarts, 'time')}; what follows is placed after a gap of an hour")
    unplaced = np.isnan(time_s)
    return np.fmax.accumulate(np.where(unplaced, np.nanmin(time_s), time_s)), unplaced


def _note(notes: list[str], rows: int, what: str) -> None:
    if rows:
        notes.append(f"{counted(int(rows), 'row')} {what}")
