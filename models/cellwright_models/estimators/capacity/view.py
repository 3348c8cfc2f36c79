"""What every part of the capacity estimator sees: the usable samples, with a smoothed voltage and load."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.capacity.parameters import Ratings
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples

VOLTAGE_MEMORY_BITS, LOAD_MEMORY_BITS = 12, 16
"""The memories are 2 to these powers, in milliseconds."""
BLIND_MS = 30_000
# Columns. After a break, AWAY_S is how long nothing was seen, or -1 if charge may have been miscounted in it.
ROW, PASSED_MS, BROKEN, AWAY_S, RAW_UV, CURRENT_UA, MDEGC, VOLTAGE_UV, LOAD_UA, CHARGE_UAH = range(10)


def view_of(cell: Ratings, state: State, samples: Samples, earlier: Estimates) -> Ints:
    """The first row is of the last usable sample before these, and a row for each usable sample follows."""
    clock_flags = earlier["clock_flags"][:, 0]
    timing = (clock.intervals_ms(samples), np.ascontiguousarray(clock_flags), clock.away_s(samples, clock_flags))
    voltage_uV, current_uA, mdegC = (samples.readings[each.name] for each in (VOLTAGE, CURRENT, TEMPERATURE))
    readings = (voltage_uV, current_uA, mdegC, np.ascontiguousarray(earlier["charge_uAh"][:, 0]))
    return _view(state, cell.lowest_uV, cell.highest_uV, cell.largest_uA, timing, readings)


@compiled
def _view(
    state: State,
    lowest_uV: int,
    highest_uV: int,
    largest_uA: int,
    timing: tuple[Ints, Ints, Ints],
    readings: tuple[Ints, Ints, Ints, Ints],
) -> Ints:
    interval_ms, clock_flags, away_s = timing
    voltage_uV, current_uA, mdegC, charge_uAh = readings
    view, count, before = np.zeros((1 + len(clock_flags), CHARGE_UAH + 1), np.int64), 1, state.before
    running, away, skipped_ms = state.running > 0, state.away_s, state.skipped_ms
    voltage, load = before.voltage_uV, before.load_uA
    view[0, RAW_UV:] = (before.raw_uV, before.current_uA, 0, voltage, load, before.charge_uAh)
    for row in range(len(clock_flags)):
        if clock_flags[row]:
            running, away = False, away_s[row] if away >= 0 else -1
        passed_ms = skipped_ms + (0 if clock_flags[row] else interval_ms[row])
        if abs(current_uA[row]) > largest_uA or not lowest_uV <= voltage_uV[row] <= highest_uV:
            if largest_uA < abs(current_uA[row]) <= READING_LIMIT or passed_ms > BLIND_MS:
                running, away = False, -1
            skipped_ms = min(passed_ms, BLIND_MS)
            continue
        if running:
            voltage = _smoothed(voltage, voltage_uV[row], passed_ms, VOLTAGE_MEMORY_BITS)
            load = _smoothed(load, current_uA[row], passed_ms, LOAD_MEMORY_BITS)
        else:
            voltage, load = voltage_uV[row], current_uA[row]
        view[count, :RAW_UV] = (row, passed_ms, 0 if running else 1, away)
        view[count, RAW_UV:] = (voltage_uV[row], current_uA[row], mdegC[row], voltage, load, charge_uAh[row])
        running, away, skipped_ms, count = True, 0, 0, count + 1
    state.running, state.away_s, state.skipped_ms = running, away, skipped_ms
    before.raw_uV, before.current_uA, _, before.voltage_uV, before.load_uA, before.charge_uAh = view[count - 1, RAW_UV:]
    return view[:count]


@compiled
def _smoothed(mean: int, value: int, passed_ms: int, bits: int) -> int:
    return mean + ((value - mean) * min(passed_ms, 1 << bits) >> bits)


@compiled
def share_of(limits: Any, charge_uAh: int) -> int:
    return min(max(charge_uAh, -2 * limits.rated_uAh), 2 * limits.rated_uAh) * limits.per_uAh >> 28


@compiled
def charge_at(before: Ints, now: Ints, level_uV: int) -> int:
    """The count at a level that the smoothed voltage passed between two rows."""
    part = (abs(level_uV - before[VOLTAGE_UV]) << 30) // abs(now[VOLTAGE_UV] - before[VOLTAGE_UV])
    return before[CHARGE_UAH] + (min(max(now[CHARGE_UAH] - before[CHARGE_UAH], -(2**30)), 2**30) * part >> 30)


@compiled
def is_outside(mdegC: int, coldest: int, hottest: int) -> bool:
    """A missing temperature is not."""
    return abs(mdegC) <= READING_LIMIT and not coldest <= mdegC <= hottest


@compiled
def is_unfamiliar(limits: Any, now: Ints) -> bool:
    return abs(now[LOAD_UA]) > limits.heaviest_uA or is_outside(now[MDEGC], limits.coldest_mdegC, limits.hottest_mdegC)
