"""The features that the chip computes as samples arrive. Each depends only on readings up to its own."""

import enum
from collections import namedtuple
from typing import Any, NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.fleet.columns import Feature
from cellwright_models.estimators.fleet.parameters import FEATURES, GAIN_BITS, RESISTANCE_BITS, Reading
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.in_c import Shared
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

LAGS_MS: Shared[tuple[int, ...]] = (30_000, 200_000, 1_500_000)
"""The time constants of the current's three lags, in milliseconds."""
AVERAGES_MS: Shared[tuple[int, ...]] = (60_000, 400_000, 2_400_000)
"""The lengths of the three averages of the open-circuit voltage (OCV), in milliseconds."""
QUICK: Shared[int] = 0
"""The index of the shortest lag or average."""
MIDDLE: Shared[int] = 1
"""The index of the middle lag or average."""
SLOW: Shared[int] = 2
"""The index of the longest lag or average."""
FRAME_MS: Shared[int] = 1000
"""The first usable sample after this many milliseconds is a frame, which gives a row of features."""
TRIP_GAP_MS: Shared[int] = 600_000
"""More milliseconds than this between two frames end a trip."""
DAY_MS: Shared[int] = 86_400_000
"""A trip, or the time parked, is counted up to this many milliseconds."""
CHARGING_MS: Shared[int] = 120_000
"""A positive current is a charge once it has lasted this many milliseconds, which braking does not."""
UNSEEN_CHARGE_UV: Shared[int] = 40_000
"""If a cell's OCV rose by more microvolts than this while parked, it was charged."""
LONGEST_S: Shared[int] = 1_000_000
"""The time since a charge is counted up to this many seconds."""
FRACTION_BITS: Shared[int] = 8
"""The fraction bits of the state's currents, in milliamps, and of its voltages, in microvolts."""
DROP_BITS: Shared[int] = FRACTION_BITS + RESISTANCE_BITS
"""The fraction bits of such a current times a resistance, which gives microvolts."""
HIGHEST_UV: Shared[int] = 8_000_000
"""A cell's voltage is limited to this many microvolts, so that it fits an int32 with its fraction."""
LARGEST_MOVE_UAH: Shared[int] = 2**29
"""The charge of one frame is limited to this many microamp-hours either way."""
LOWEST_CELL_UV: Shared[int] = 1_500_000
"""A cell that reads this many microvolts or fewer is a placeholder."""
HIGHEST_CELL_UV: Shared[int] = 4_900_000
"""A cell that reads this many microvolts or more is a placeholder."""
COLDEST_MDEGC: Shared[int] = -39_999
"""The lowest believable temperature. Vehicles send -40 degrees when they have none."""
HOTTEST_MDEGC: Shared[int] = 100_000
"""The highest believable temperature."""
FASTEST_M_PER_H: Shared[int] = 300_000
"""The highest believable speed."""
MILLIAMP_GAIN_BITS: Shared[int] = 10
"""The fraction bits of the gain that gives milliamps."""
MILLIAMP_GAIN: Shared[int] = round((4 << (FRACTION_BITS + MILLIAMP_GAIN_BITS)) / 1000)
"""A current in units of 4 microamps, times this, is in milliamps with the state's fraction bits."""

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
"""Currents are in Q8 milliamps, and a cell's voltages in Q8 microvolts. `rested` has the averages of the OCV."""

# The fields of a `Reading`, in a form that numba can take.
_Constants = namedtuple("_Constants", Reading.model_fields)  # type: ignore[misc]


class Row(enum.IntEnum):
    """What became of a sample."""

    UNUSABLE = 0
    SKIPPED = 1
    """It came within a second of the last frame."""
    FRAME = 2
    FIRST_OF_TRIP = 3


class _Sample(NamedTuple):
    """The readings of one sample, in the order of INPUTS."""

    current_uA: int
    voltage_uV: int
    temperature_mdegC: int
    lowest_cell_uV: int
    highest_cell_uV: int
    speed_m_per_h: int
    odometer_m: int


class _CellVoltages(NamedTuple):
    """One cell's voltage, found in two ways."""

    pack_uV: int
    """The pack's voltage over the number of cells in series."""
    cells_uV: int
    """Midway between the lowest and highest cell, or 0 if the sample does not have both."""
    has_cells: bool


@compiled
def _added(total_uAh: int, moved_uAh: int) -> int:
    return clip(total_uAh + moved_uAh, -READING_LIMIT, READING_LIMIT)


@compiled
def _within(value: int, low: int, high: int) -> int:
    return value if low <= value <= high else MISSING


@compiled
def _follow_lags(state: State, current: int, is_broken: bool, row: Any) -> None:
    """Over a break the current is not known, and the vehicle is taken to have rested."""
    for k, lag_ms in enumerate(LAGS_MS):
        state.lags[k] = mix(state.lags[k], 0 if is_broken else current, lag_gain(state.waited_ms, lag_ms))
        row[Feature.QUICK_LAG + k] = state.lags[k] >> FRACTION_BITS


@compiled
def _cell_voltages(reading: Any, sample: _Sample) -> _CellVoltages:
    low_uV, high_uV = sample.lowest_cell_uV, sample.highest_cell_uV
    has_cells = LOWEST_CELL_UV < low_uV <= high_uV < HIGHEST_CELL_UV
    pack_uV = min((sample.voltage_uV * reading.cell_gain) >> GAIN_BITS, HIGHEST_UV)
    return _CellVoltages(pack_uV, (low_uV + high_uV) // 2 if has_cells else 0, has_cells)


@compiled
def _ocv_of(state: State, reading: Any, cell: _CellVoltages, current: int) -> int:
    """In microvolts: the loaded voltage, less the drop over an equivalent circuit model with two RC branches."""
    direct, quick, middle = reading.resistances
    drop = current * direct + state.lags[QUICK] * quick + state.lags[MIDDLE] * middle
    loaded_uV = cell.cells_uV if cell.has_cells and reading.from_extremes else cell.pack_uV
    return clip(loaded_uV - (drop >> DROP_BITS), 0, HIGHEST_UV)


@compiled
def _start_trip(state: State) -> None:
    state.weight_ms = state.trip_ms = state.trip_uAh = 0
    state.parked_s = state.waited_ms // 1000


@compiled
def _follow_averages(state: State, cell: _CellVoltages, ocv_uV: int, current: int, moved_uAh: int) -> None:
    """Each is a plain mean of the trip so far, until the trip is as long as the average."""
    state.weight_ms = min(state.weight_ms + state.step_ms, AVERAGES_MS[SLOW])
    for k, average_ms in enumerate(AVERAGES_MS):
        gain = share(state.step_ms, min(state.weight_ms, average_ms))
        state.rested[k] = mix(state.rested[k], ocv_uV << FRACTION_BITS, gain)
        state.behind_uAh[k] = mix(_added(state.behind_uAh[k], moved_uAh), 0, gain)
        if k == MIDDLE:
            excess = (cell.pack_uV - cell.cells_uV) << FRACTION_BITS
            state.load = mix(state.load, abs(current), gain)
            state.excess = mix(state.excess, excess, gain if cell.has_cells else 0)


@compiled
def _follow_charges(state: State, full_uV: int, sample: _Sample, moved_uAh: int, was_charged: bool, row: Any) -> None:
    """Counts from the end of the last charge, whether that was seen or came while parked."""
    was_charging, goes_on = state.positive_ms == CHARGING_MS, sample.current_uA > 0 and state.waited_ms <= TRIP_GAP_MS
    state.positive_ms = min(state.positive_ms + state.step_ms, CHARGING_MS) if goes_on else 0
    is_charging = state.positive_ms == CHARGING_MS
    odometer_m = _within(sample.odometer_m, 1, READING_LIMIT)
    whole_s, state.since_ms = divmod(state.since_ms + state.waited_ms, 1000)
    state.since_s = min(state.since_s + whole_s, LONGEST_S)
    state.since_uAh = min(_added(state.since_uAh, moved_uAh), 0)
    if was_charged or is_charging:
        state.since_s, state.charged_m = 0, max(odometer_m, 0)
    if was_charged or (is_charging and sample.voltage_uV >= full_uV):
        state.since_uAh = 0
    if was_charged or (was_charging and not is_charging):
        state.charged_uV = max(state.rested[QUICK] >> FRACTION_BITS, 1)
    is_known = state.charged_uV != 0
    has_distance = is_known and 0 < state.charged_m <= odometer_m
    row[Feature.CHARGE_SINCE_FULL] = state.since_uAh if is_known else MISSING
    row[Feature.TIME_SINCE_CHARGING] = state.since_s if is_known or is_charging else MISSING
    row[Feature.OCV_AFTER_CHARGING] = state.charged_uV if is_known else MISSING
    row[Feature.DISTANCE_SINCE_CHARGING] = odometer_m - state.charged_m if has_distance else MISSING


@compiled
def _write_readings(sample: _Sample, current: int, has_cells: bool, row: Any) -> None:
    low_uV, high_uV = sample.lowest_cell_uV, sample.highest_cell_uV
    row[Feature.VOLTAGE] = sample.voltage_uV
    row[Feature.CURRENT] = current >> FRACTION_BITS
    row[Feature.HIGHEST_CELL] = high_uV if has_cells else MISSING
    row[Feature.LOWEST_CELL] = low_uV if has_cells else MISSING
    row[Feature.SPREAD] = high_uV - low_uV if has_cells else MISSING
    row[Feature.TEMPERATURE] = _within(sample.temperature_mdegC, COLDEST_MDEGC, HOTTEST_MDEGC)
    row[Feature.SPEED] = _within(sample.speed_m_per_h, 0, FASTEST_M_PER_H)


@compiled
def _write_history(state: State, ocv_uV: int, has_cells: bool, row: Any) -> None:
    middle_uV = state.rested[MIDDLE] >> FRACTION_BITS
    row[Feature.OCV] = middle_uV
    row[Feature.OCV_NOW] = ocv_uV - middle_uV
    row[Feature.OCV_QUICK] = (state.rested[QUICK] >> FRACTION_BITS) - middle_uV
    row[Feature.OCV_SLOW] = (state.rested[SLOW] >> FRACTION_BITS) - middle_uV
    row[Feature.CHARGE_BEHIND] = state.behind_uAh[MIDDLE]
    row[Feature.CHARGE_BEHIND_SLOW] = state.behind_uAh[SLOW]
    row[Feature.LOAD] = state.load >> FRACTION_BITS
    row[Feature.EXCESS] = (state.excess >> FRACTION_BITS) if has_cells else MISSING
    row[Feature.TRIP_TIME] = state.trip_ms // 1000
    row[Feature.PARKED_TIME] = state.parked_s
    row[Feature.TRIP_CHARGE] = state.trip_uAh


@compiled
def _take_frame(state: State, reading: Any, sample: _Sample, charge_uAh: int, row: Any) -> None:
    """Moves the state on by one frame, and fills in its row of features."""
    is_new_trip = state.waited_ms > TRIP_GAP_MS
    is_broken = state.is_broken > 0 or is_new_trip
    state.step_ms = state.step_ms if is_broken else state.waited_ms
    moved_uAh = 0 if is_broken else clip(charge_uAh - state.counted_uAh, -LARGEST_MOVE_UAH, LARGEST_MOVE_UAH)
    current = ((sample.current_uA >> 2) * MILLIAMP_GAIN) >> MILLIAMP_GAIN_BITS
    _follow_lags(state, current, is_broken, row)

    cell = _cell_voltages(reading, sample)
    ocv_uV = _ocv_of(state, reading, cell, current)
    risen_uV = ocv_uV - (state.rested[MIDDLE] >> FRACTION_BITS)
    was_charged = is_new_trip and sample.current_uA <= 0 and state.rested[MIDDLE] > 0 and risen_uV > UNSEEN_CHARGE_UV
    if is_new_trip:
        _start_trip(state)
    _follow_averages(state, cell, ocv_uV, current, moved_uAh)
    state.trip_ms, state.trip_uAh = min(state.trip_ms + state.step_ms, DAY_MS), _added(state.trip_uAh, moved_uAh)
    _follow_charges(state, reading.full_uV, sample, moved_uAh, was_charged, row)
    state.waited_ms, state.is_broken, state.counted_uAh = 0, False, charge_uAh

    _write_readings(sample, current, cell.has_cells, row)
    _write_history(state, ocv_uV, cell.has_cells, row)


@compiled
def _update(
    state: State, reading: Any, samples: Ints, elapsed_ms: Ints, breaks: Ints, charge_uAh: Ints
) -> tuple[Any, Ints]:
    features, rows = np.full((len(samples), FEATURES), MISSING, np.int32), np.zeros(len(samples), np.int64)
    for i, (current_uA, voltage_uV, mdegC, low_uV, high_uV, speed, odometer_m) in enumerate(samples):
        # Before its first sample, a gauge takes the vehicle to have been parked for a day.
        state.waited_ms = min(state.waited_ms + elapsed_ms[i], DAY_MS) if state.step_ms else DAY_MS
        state.step_ms = max(state.step_ms, FRAME_MS)
        state.is_broken |= breaks[i] > 0
        has_current = reading.lowest_uA <= current_uA <= reading.highest_uA
        if not (has_current and reading.lowest_uV <= voltage_uV <= reading.highest_uV):
            # The counter has taken an impossible current at its word.
            state.is_broken |= not has_current and abs(current_uA) <= READING_LIMIT
        elif state.waited_ms < FRAME_MS:
            rows[i] = Row.SKIPPED
        else:
            rows[i] = Row.FIRST_OF_TRIP if state.waited_ms > TRIP_GAP_MS else Row.FRAME
            sample = _Sample(current_uA, voltage_uV, mdegC, low_uV, high_uV, speed, odometer_m)
            _take_frame(state, reading, sample, charge_uAh[i], features[i])
    return features, rows


def follow(reading: Reading, state: State, samples: Samples, earlier: Estimates) -> tuple[Ints, Ints]:
    """The features of each frame, in the order of `Feature` and MISSING where unknown; and each sample's `Row`."""
    flags = earlier["clock_flags"][:, 0]
    elapsed_ms = clock.elapsed_ms(samples, flags, DAY_MS)
    readings = np.column_stack([samples.readings[each.name] for each in INPUTS])
    constants = _Constants(**reading.model_dump())
    return _update(state, constants, readings, elapsed_ms, flags, earlier["charge_uAh"][:, 0])
