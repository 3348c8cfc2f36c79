"""Turns a pack's sample into that of its lowest cell, which is all that the other estimators see."""

from dataclasses import replace

import numpy as np

from cellwright_models.arrays import Bools, Ints, held
from cellwright_models.estimators import clock
from cellwright_models.estimators.counter import EXTRA_FRACTIONS, FRACTIONS_PER_UAH, REPLACED
from cellwright_models.estimators.pack.ends import ends_of_a_pack
from cellwright_models.estimators.pack.inputs import BALANCING, COUNT, COUNT_RESET, COUNTED, FLAGS
from cellwright_models.estimators.pack.parameters import Flag, Parameters
from cellwright_models.gauge.estimator import Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import (
    CURRENT,
    HIGHEST_CELL,
    LOWEST_CELL,
    MISSING,
    READING_LIMIT,
    TEMPERATURE,
    UNKNOWN_SLEEP_S,
    VOLTAGE,
    Samples,
    is_present,
)

SAMPLE_FLAGS = "pack.flags"
Q30_PER_UOHM = 1074


def _bounded(values: Ints) -> Ints:
    return np.clip(values, -READING_LIMIT, READING_LIMIT)


def enter(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> tuple[Samples, Estimates]:
    parameters, state, product = model.parameters, gauge.pack, gauge.pack.settings
    # While the settings are refused, no reading gets through.
    refused = gauge.estimate.pack_flags & Flag.BAD_SETTINGS.value
    if refused:
        samples = replace(
            samples, readings={name: np.full_like(each, MISSING) for name, each in samples.readings.items()}
        )
    readings, has_current = samples.readings, is_present(samples.readings[CURRENT.name])
    true_uA = np.where(has_current, _bounded(readings[CURRENT.name] - product.current_offset_uA), 0)
    cell_uA = _bounded((true_uA * state.current_gain >> 30) - state.drain_uA)
    voltage_uV, spread_uV, mismatched = _voltages(parameters, state, samples, true_uA)
    mdegC = readings[TEMPERATURE.name]
    inner = {
        VOLTAGE.name: voltage_uV,
        CURRENT.name: np.where(has_current, cell_uA, MISSING),
        TEMPERATURE.name: np.where(is_present(mdegC), mdegC - product.temperature_offset_mdegC, MISSING),
    }
    cell = replace(samples, readings=inner)
    clock_flags = earlier["clock_flags"][:, 0]
    fractions = counted = was_reset = np.zeros_like(clock_flags)
    if not refused:
        fractions, counted, was_reset = _count(parameters, state, samples, clock_flags, cell_uA)
    flags = refused | mismatched * Flag.MISMATCH.value | was_reset * Flag.COUNT_RESET.value
    found = {EXTRA_FRACTIONS: fractions, REPLACED: counted, SAMPLE_FLAGS: flags}
    return cell, found | ends_of_a_pack(parameters, state, cell, clock_flags, spread_uV)


def _voltages(parameters: Parameters, state: State, samples: Samples, true_uA: Ints) -> tuple[Ints, Ints, Bools]:
    """The lowest cell's, how far the highest is above it, and whether the settings rule them out."""
    product, (pack_uV, low_uV, high_uV, flags) = (
        state.settings,
        (samples.readings[each.name] for each in (VOLTAGE, LOWEST_CELL, HIGHEST_CELL, FLAGS)),
    )
    behind_uV = _bounded(pack_uV - product.voltage_offset_uV - (true_uA * (product.added_uOhm * Q30_PER_UOHM) >> 30))
    mean_uV = _bounded(behind_uV * state.voltage_gain >> 30)
    # Balancing disturbs the cells' readings, so their last distances from the mean stand in.
    given = (low_uV > 0) & (low_uV <= high_uV) & (high_uV <= 2 * parameters.highest_uV) & (flags & BALANCING == 0)
    slack_uV = low_uV >> 6
    outside = given & ((mean_uV < low_uV - slack_uV) | (mean_uV > high_uV + slack_uV))
    impossible = (mean_uV > parameters.highest_uV + (parameters.highest_uV >> 5)) | (
        mean_uV < parameters.lowest_uV * 7 >> 3
    )
    mismatched = is_present(pack_uV) & (outside | impossible)
    usable = is_present(pack_uV) & ~mismatched
    fresh = given & usable
    under_uV = held((mean_uV - low_uV)[fresh], fresh, state.under_uV)
    spread_uV = held((high_uV - low_uV)[fresh], fresh, state.spread_uV)
    state.under_uV, state.spread_uV = under_uV[-1], spread_uV[-1]
    return np.where(usable, mean_uV - under_uV, MISSING), spread_uV, mismatched


def _count(
    parameters: Parameters, state: State, samples: Samples, clock_flags: Ints, cell_uA: Ints
) -> tuple[Ints, Ints, Ints]:
    """What to add to the counter; whether that replaces its own count; and whether the monitor's started again."""
    count_uAh, flags = (samples.readings[each.name] for each in (COUNT, FLAGS))
    count_uAh, capacity_uAh = np.where(flags & COUNTED, count_uAh, MISSING), parameters.capacity_uAh
    before_uAh, state.count_uAh = np.insert(count_uAh[:-1], 0, state.count_uAh), count_uAh[-1]
    step_uAh = (count_uAh - before_uAh).astype(np.int32).astype(np.int64)
    fractions = (step_uAh * state.current_gain >> 22) * (FRACTIONS_PER_UAH >> 8)

    # Awake, the count must about agree with the current. Over a break it must fit the cell, and not fall to zero.
    broken, interval_ms = clock_flags != 0, np.where(clock_flags, 0, clock.intervals_ms(samples))
    slack = capacity_uAh * np.where(broken, 3 * FRACTIONS_PER_UAH // 2, 4 * interval_ms + FRACTIONS_PER_UAH // 1000)
    zeroed = broken & (np.abs(count_uAh) <= capacity_uAh >> 11) & (np.abs(step_uAh) > capacity_uAh >> 6)
    follows = (count_uAh != MISSING) & (before_uAh != MISSING)
    was_reset = follows & ((np.abs(fractions - 2 * cell_uA * interval_ms) > slack) | zeroed | (flags & COUNT_RESET > 0))
    counted = follows & ~was_reset

    away_s = np.where(samples.sleep_s == UNKNOWN_SLEEP_S, 0, clock.away_s(samples, clock_flags))
    drained = 2 * state.drain_uA * (1000 * away_s + counted * interval_ms)
    return counted * fractions - drained, counted.astype(np.int64), was_reset.astype(np.int64)
