"""The features that the chip computes as samples arrive. Each depends only on readings up to its own."""

import enum
from typing import Any

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimator import Estimates
from cellwright_models.fleet.parameters import Reading
from cellwright_models.lags import lag_gain, mix, share
from cellwright_models.pack.inputs import HIGHEST_CELL, LOWEST_CELL
from cellwright_models.samples import CURRENT, MISSING, READING_LIMIT, TEMPERATURE, VOLTAGE, Input, Samples

SPEED = Input("speed_m_per_h", "speed", 1000, "km/h")
ODOMETER = Input("odometer_m", "odometer", 1000, "km")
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
def _follow(samples: Ints, elapsed_ms: Ints, breaks: Ints, charge_uAh: Ints, constants: Ints) -> tuple[Any, Ints]:
    """Currents are in Q8 milliamps, and a cell's voltages in Q8 microvolts, until they are features."""
    lowest_uV, highest_uV, lowest_uA, highest_uA, full_uV, cell_gain, from_extremes = constants[:7]
    features, rows = np.full((len(samples), len(NAMES)), MISSING, np.int32), np.zeros(len(samples), np.int64)
    lags, rested, behind_uAh = np.zeros(3, np.int64), np.zeros(3, np.int64), np.zeros(3, np.int64)
    waited_ms, step_ms, is_broken, counted_uAh = DAY_MS, FRAME_MS, True, 0
    weight_ms = trip_ms = parked_s = trip_uAh = positive_ms = load = excess = 0
    since_uAh = since_ms = since_s = charged_uV = charged_m = 0
    for i, (current_uA, voltage_uV, mdegC, low_uV, high_uV, speed, odometer_m) in enumerate(samples):
        waited_ms, is_broken = min(waited_ms + elapsed_ms[i], DAY_MS), is_broken or breaks[i] > 0
        has_current = lowest_uA <= current_uA <= highest_uA
        if not (has_current and lowest_uV <= voltage_uV <= highest_uV):
            # The counter has taken an impossible current at its word.
            is_broken = is_broken or (not has_current and abs(current_uA) <= READING_LIMIT)
            continue
        rows[i] = Row.SKIPPED
        if waited_ms < FRAME_MS:
            continue
        is_new_trip = waited_ms > TRIP_GAP_MS
        is_broken = is_broken or is_new_trip
        step_ms = step_ms if is_broken else waited_ms
        moved_uAh = 0 if is_broken else clip(charge_uAh[i] - counted_uAh, -(2**29), 2**29)
        current = (current_uA >> 2) * 1049 >> 10
        for k, lag_ms in enumerate(LAGS_MS):
            gain = lag_gain(waited_ms, lag_ms)
            lags[k] = mix(lags[k], 0 if is_broken else current, gain)

        has_cells = 1_500_000 < low_uV <= high_uV < 4_900_000
        pack_uV, cells_uV = min(voltage_uV * cell_gain >> 24, 8_000_000), (low_uV + high_uV) // 2
        drop_uV = current * constants[7] + lags[0] * constants[8] + lags[1] * constants[9] >> 24
        now_uV = clip((cells_uV if has_cells and from_extremes else pack_uV) - drop_uV, 0, 8_000_000)
        was_charged = is_new_trip and current_uA <= 0 < rested[1] and now_uV - (rested[1] >> 8) > UNSEEN_CHARGE_UV
        if is_new_trip:
            weight_ms, trip_ms, trip_uAh, parked_s = 0, 0, 0, waited_ms // 1000
        weight_ms = min(weight_ms + step_ms, AVERAGES_MS[2])
        for k, average_ms in enumerate(AVERAGES_MS):
            gain = share(step_ms, min(weight_ms, average_ms))
            rested[k], behind_uAh[k] = (
                mix(rested[k], now_uV << 8, gain),
                mix(_bounded(behind_uAh[k] + moved_uAh), 0, gain),
            )
            if k == 1:
                load, excess = mix(load, abs(current), gain), mix(excess, pack_uV - cells_uV << 8, gain * has_cells)

        trip_ms, trip_uAh = min(trip_ms + step_ms, DAY_MS), _bounded(trip_uAh + moved_uAh)
        was_charging = positive_ms == CHARGING_MS
        positive_ms = min(positive_ms + step_ms, CHARGING_MS) if current_uA > 0 and not is_new_trip else 0
        whole_s, since_ms = divmod(since_ms + waited_ms, 1000)
        since_uAh, since_s = clip(since_uAh + moved_uAh, -READING_LIMIT, 0), min(since_s + whole_s, LONGEST_S)
        odometer_m = _within(odometer_m, 1, READING_LIMIT)
        is_charging = positive_ms == CHARGING_MS
        if was_charged or is_charging:
            since_s, charged_m = 0, max(odometer_m, 0)
        if was_charged or (is_charging and voltage_uV >= full_uV):
            since_uAh = 0
        if was_charged or (was_charging and not is_charging):
            charged_uV = max(rested[0] >> 8, 1)

        row, middle_uV = features[i], rested[1] >> 8
        row[:2] = (voltage_uV, current >> 8)
        if has_cells:
            row[2:5], row[17] = (high_uV, low_uV, high_uV - low_uV), excess >> 8
        row[5:7] = (_within(mdegC, -39_999, 100_000), _within(speed, 0, 300_000))
        row[7:10] = lags >> 8
        row[10:14] = (middle_uV, now_uV - middle_uV, (rested[0] >> 8) - middle_uV, (rested[2] >> 8) - middle_uV)
        row[14:17] = (behind_uAh[1], behind_uAh[2], load >> 8)
        row[18:21] = (trip_ms // 1000, parked_s, trip_uAh)
        row[22] = 0 if is_charging else MISSING
        if charged_uV:
            row[21:24] = (since_uAh, since_s, charged_uV)
            row[24] = odometer_m - charged_m if 0 < charged_m <= odometer_m else MISSING
        rows[i] = Row.FIRST_OF_TRIP if is_new_trip else Row.FRAME
        waited_ms, is_broken, counted_uAh = 0, False, charge_uAh[i]
    return features, rows


def follow(reading: Reading, samples: Samples, earlier: Estimates) -> tuple[Ints, Ints]:
    """The features of each frame, in the order of NAMES and MISSING where unknown; and each sample's `Row`."""
    flags = earlier["clock_flags"][:, 0]
    elapsed_ms = clock.elapsed_ms(samples, flags, DAY_MS)
    *limits, resistances = reading.model_dump().values()
    readings = np.column_stack([samples.readings[each.name] for each in INPUTS])
    return _follow(
        readings, elapsed_ms, flags, earlier["charge_uAh"][:, 0], np.array([*limits, *resistances], np.int64)
    )
