"""The features that the chip computes as samples arrive. Each depends only on readings up to its own."""

import enum
from collections import namedtuple
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.fleet.parameters import Reading
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.logs.samples import (
    CURRENT,
    HIGHEST_CELL,
    LOWEST_CELL,
    MISSING,
    READING_LIMIT,
    TEMPERATURE,
    VOLTAGE,
    Input,
    Samples,
)

SPEED = Input(
    "speed_m_per_h",
    "speed",
    1000,
    "km/h",
    meaning="The vehicle's speed in metres an hour, or CW_MISSING if you have no reading.",
)
ODOMETER = Input(
    "odometer_m",
    "odometer",
    1000,
    "km",
    meaning="The vehicle's odometer in metres, or CW_MISSING if you have no reading.",
)
INPUTS = (CURRENT, VOLTAGE, TEMPERATURE, LOWEST_CELL, HIGHEST_CELL, SPEED, ODOMETER)

GROUPS = {
    "instantaneous": ("voltage", "current", "highest cell", "lowest cell", "spread", "temperature", "speed"),
    "dynamic": (
        *("current over 30 s", "current over 200 s", "current over 1500 s"),
        *("rested voltage", "rested now", "rested over 60 s", "rested over 2400 s"),
        *("charge over 400 s", "charge over 2400 s", "load", "pack less cells"),
    ),
    "time-varying": (
        "trip time",
        "parked time",
        "trip charge",
        "charge below full",
        "time since charging",
        "rested after charging",
    ),
    "mileage": ("distance since charging",),
}
NAMES = tuple(name for names in GROUPS.values() for name in names)

LAGS_MS, AVERAGES_MS = (30_000, 200_000, 1_500_000), (60_000, 400_000, 2_400_000)
FRAME_MS, TRIP_GAP_MS, DAY_MS, CHARGING_MS = 1000, 600_000, 86_400_000, 120_000
UNSEEN_CHARGE_UV, LONGEST_S = 40_000, 1_000_000


HIGHEST_UV, LARGEST_MOVE_UAH = 8_000_000, 2**29
LOWEST_CELL_UV, HIGHEST_CELL_UV = 1_500_000, 4_900_000
"""A cell reads strictly between these."""
Q8_MA_PER_4_UA = 1049
"""In Q10."""

STATE = Struct(
    counted_uAh="int64_t",
    lags=Array("int32_t", 3),
    load="int32_t",
    rested=Array("int32_t", 3),
    excess="int32_t",
    behind_uAh=Array("int32_t", 3),
    waited_ms="int32_t",
    step_ms="int32_t",
    weight_ms="int32_t",
    positive_ms="int32_t",
    trip_ms="int32_t",
    trip_uAh="int32_t",
    parked_s="int32_t",
    since_uAh="int32_t",
    since_s="int32_t",
    since_ms="int32_t",
    charged_uV="int32_t",
    charged_m="int32_t",
    is_broken="bool",
)
"""Currents are in Q8 milliamps, and a cell's voltages in Q8 microvolts, until they are features."""

# The fields of a `Reading`, in a form that numba can take.
_Constants = namedtuple("_Constants", Reading.model_fields)  # type: ignore[misc]


class Row(enum.IntEnum):
    """What became of a sample."""

    UNUSABLE = 0
    SKIPPED = 1
    """It came within a second of the last frame."""
    FRAME = 2
    FIRST_OF_TRIP = 3


@compiled
def _within(value: int, low: int, high: int) -> int:
    return value if low <= value <= high else MISSING


@compiled
def _bounded(value: int) -> int:
    return clip(value, -READING_LIMIT, READING_LIMIT)


@compiled
def _follow_charges(state: State, full_uV: int, sample: Ints, moved_uAh: int, was_charged: bool, row: Any) -> None:
    """Counts from the end of the last charge, whether that was seen or came while parked."""
    current_uA, voltage_uV, odometer_m = sample[0], sample[1], _within(sample[6], 1, READING_LIMIT)
    was_charging, goes_on = state.positive_ms == CHARGING_MS, current_uA > 0 and state.waited_ms <= TRIP_GAP_MS
    state.positive_ms = min(state.positive_ms + state.step_ms, CHARGING_MS) if goes_on else 0
    is_charging = state.positive_ms == CHARGING_MS
    whole_s, state.since_ms = divmod(state.since_ms + state.waited_ms, 1000)
    state.since_s = min(state.since_s + whole_s, LONGEST_S)
    state.since_uAh = clip(state.since_uAh + moved_uAh, -READING_LIMIT, 0)
    if was_charged or is_charging:
        state.since_s, state.charged_m = 0, max(odometer_m, 0)
    if was_charged or (is_charging and voltage_uV >= full_uV):
        state.since_uAh = 0
    if was_charged or (was_charging and not is_charging):
        state.charged_uV = max(state.rested[0] >> 8, 1)
    row[22] = 0 if is_charging else MISSING
    if state.charged_uV:
        row[21:24] = (state.since_uAh, state.since_s, state.charged_uV)
        row[24] = odometer_m - state.charged_m if 0 < state.charged_m <= odometer_m else MISSING


@compiled
def _take_frame(state: State, reading: Any, sample: Ints, charge_uAh: int, row: Any) -> None:
    """Fills in the row of features."""
    current_uA, voltage_uV, mdegC, low_uV, high_uV, speed, _ = sample
    lags, rested, behind_uAh = state.lags, state.rested, state.behind_uAh
    is_new_trip = state.waited_ms > TRIP_GAP_MS
    is_broken = state.is_broken > 0 or is_new_trip
    step_ms = state.step_ms = state.step_ms if is_broken else state.waited_ms
    moved_uAh = 0 if is_broken else clip(charge_uAh - state.counted_uAh, -LARGEST_MOVE_UAH, LARGEST_MOVE_UAH)
    current = ((current_uA >> 2) * Q8_MA_PER_4_UA) >> 10
    for k, lag_ms in enumerate(LAGS_MS):
        lags[k] = mix(lags[k], 0 if is_broken else current, lag_gain(state.waited_ms, lag_ms))

    has_cells = LOWEST_CELL_UV < low_uV <= high_uV < HIGHEST_CELL_UV
    pack_uV, cells_uV = min((voltage_uV * reading.cell_gain) >> 24, HIGHEST_UV), (low_uV + high_uV) // 2
    direct, quick, slow = reading.resistances
    drop_uV = (current * direct + lags[0] * quick + lags[1] * slow) >> 24
    now_uV = clip((cells_uV if has_cells and reading.from_extremes else pack_uV) - drop_uV, 0, HIGHEST_UV)
    was_charged = is_new_trip and current_uA <= 0 < rested[1] and now_uV - (rested[1] >> 8) > UNSEEN_CHARGE_UV
    if is_new_trip:
        state.weight_ms, state.trip_ms, state.trip_uAh, state.parked_s = 0, 0, 0, state.waited_ms // 1000
    state.weight_ms = min(state.weight_ms + step_ms, AVERAGES_MS[2])
    for k, average_ms in enumerate(AVERAGES_MS):
        gain = share(step_ms, min(state.weight_ms, average_ms))
        rested[k] = mix(rested[k], now_uV << 8, gain)
        behind_uAh[k] = mix(_bounded(behind_uAh[k] + moved_uAh), 0, gain)
        if k == 1:
            state.load = mix(state.load, abs(current), gain)
            state.excess = mix(state.excess, (pack_uV - cells_uV) << 8, gain * has_cells)
    state.trip_ms, state.trip_uAh = min(state.trip_ms + step_ms, DAY_MS), _bounded(state.trip_uAh + moved_uAh)
    _follow_charges(state, reading.full_uV, sample, moved_uAh, was_charged, row)
    state.waited_ms, state.is_broken, state.counted_uAh = 0, False, charge_uAh

    middle_uV = rested[1] >> 8
    row[:2] = (voltage_uV, current >> 8)
    if has_cells:
        row[2:5], row[17] = (high_uV, low_uV, high_uV - low_uV), state.excess >> 8
    row[5:7] = (_within(mdegC, -39_999, 100_000), _within(speed, 0, 300_000))
    row[7:10] = lags >> 8
    row[10:14] = (middle_uV, now_uV - middle_uV, (rested[0] >> 8) - middle_uV, (rested[2] >> 8) - middle_uV)
    row[14:17] = (behind_uAh[1], behind_uAh[2], state.load >> 8)
    row[18:21] = (state.trip_ms // 1000, state.parked_s, state.trip_uAh)


@compiled
def _follow(
    state: State, reading: Any, samples: Ints, elapsed_ms: Ints, breaks: Ints, charge_uAh: Ints
) -> tuple[Any, Ints]:
    features, rows = np.full((len(samples), len(NAMES)), MISSING, np.int32), np.zeros(len(samples), np.int64)
    for i, sample in enumerate(samples):
        # Before its first sample, a gauge takes the vehicle to have been parked for a day.
        state.waited_ms = min(state.waited_ms + elapsed_ms[i], DAY_MS) if state.step_ms else DAY_MS
        state.step_ms = max(state.step_ms, FRAME_MS)
        state.is_broken |= breaks[i] > 0
        current_uA, voltage_uV = sample[0], sample[1]
        has_current = reading.lowest_uA <= current_uA <= reading.highest_uA
        if not (has_current and reading.lowest_uV <= voltage_uV <= reading.highest_uV):
            # The counter has taken an impossible current at its word.
            state.is_broken |= not has_current and abs(current_uA) <= READING_LIMIT
        elif state.waited_ms < FRAME_MS:
            rows[i] = Row.SKIPPED
        else:
            rows[i] = Row.FIRST_OF_TRIP if state.waited_ms > TRIP_GAP_MS else Row.FRAME
            _take_frame(state, reading, sample, charge_uAh[i], features[i])
    return features, rows


def follow(reading: Reading, state: State, samples: Samples, earlier: Estimates) -> tuple[Ints, Ints]:
    """The features of each frame, in the order of NAMES and MISSING where unknown; and each sample's `Row`."""
    flags = earlier["clock_flags"][:, 0]
    elapsed_ms = clock.elapsed_ms(samples, flags, DAY_MS)
    readings = np.column_stack([samples.readings[each.name] for each in INPUTS])
    constants = _Constants(**reading.model_dump())
    return _follow(state, constants, readings, elapsed_ms, flags, earlier["charge_uAh"][:, 0])
