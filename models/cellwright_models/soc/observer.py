"""The observer's view of a cell: samples are averaged into frames, and frames into running means.

A frame is ten seconds, and shorter just after a start. The means forget at their own pace, whatever the sample period,
and weigh all frames alike while there are fewer than that.
"""

import math
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.lags import mix
from cellwright_models.soc.parameters import FEATURES, ONE

MEMORY_MS = (8000, 30_000, 120_000, 500_000)
SHORTEST_FRAME_MS, FRAME_MS, LONGEST_WEIGHT_MS = 1000, 10_000, 55_000
OLDEST_MS, BLIND_MS = 1_000_000, 30_000
MEAN_BITS, TEMPERATURE_BITS = 14, 8
COLDEST_MDEGC, HOTTEST_MDEGC = -60_000, 125_000
VARIANCE_FLOOR = 4096
STUCK_VOLTAGE, STUCK_CURRENT = 128, 3

# Columns of the table of frames. The features follow them.
ROW, LENGTH_MS, AGE_MS, VOLTAGE_FAST, VOLTAGE_MEAN, CURRENT_FAST, CURRENT_MEAN, STUCK, RISEN, FIRST_FEATURE = range(10)
TEMPERATURE, HAS_TEMPERATURE = 11, 12


@compiled
def _quotient(dividend: int, divisor: int) -> int:
    """Toward zero."""
    return dividend // divisor if dividend >= 0 else -(-dividend // divisor)


@compiled
def observe(cell: Any, interval_ms: Ints, breaks: Ints, voltage_uV: Ints, current_uA: Ints, temperature: Ints) -> Ints:
    """A row for each frame."""
    frames = np.empty((min(len(breaks), 16 + len(breaks) // 8), FIRST_FEATURE + FEATURES), np.int64)
    voltages, currents = np.zeros(3, np.int64), np.zeros(4, np.int64)
    started, count = False, 0
    blind_ms = age_ms = length_ms = sum_v = sum_i = sum_ii = sum_vi = mean_ii = mean_vi = 0
    last_v = last_i = frozen = jumps = mean_temperature = 0
    had_temperature = False
    for row in range(len(breaks)):
        weight_ms = 0 if breaks[row] else min(interval_ms[row], LONGEST_WEIGHT_MS)
        started = started and not breaks[row]
        if not cell.lowest_uV <= voltage_uV[row] <= cell.highest_uV or abs(current_uA[row]) > cell.largest_uA:
            blind_ms = min(blind_ms + weight_ms, BLIND_MS)
            started = started and blind_ms < BLIND_MS
            continue
        blind_ms = 0
        v = (voltage_uV[row] + (1 << (cell.voltage_shift - 1))) >> cell.voltage_shift
        i = (current_uA[row] + (1 << (cell.current_shift - 1))) >> cell.current_shift
        if not started:
            age_ms = length_ms = sum_v = sum_i = sum_ii = sum_vi = 0
            weight_ms = SHORTEST_FRAME_MS
        length_ms += weight_ms
        sum_v, sum_i = sum_v + v * weight_ms, sum_i + i * weight_ms
        sum_ii, sum_vi = sum_ii + i * i * weight_ms, sum_vi + v * i * weight_ms
        if length_ms < min(max(age_ms // 4, SHORTEST_FRAME_MS), FRAME_MS):
            continue

        frame_v, frame_i = _quotient(sum_v << MEAN_BITS, length_ms), _quotient(sum_i << MEAN_BITS, length_ms)
        # In a break, a resting cell may have gained a point for each 1/512 of its voltage, beyond what it relaxes by.
        rested = not started and last_v > 0 and max(abs(last_i), abs(i)) * cell.rate_gain <= ONE // 25
        risen = min(max(_quotient((v - last_v) * 512, last_v) - 2, 0), 100) if rested else 0
        # A reading is stuck if it stays the same while the other shows that it should not.
        change_v, change_i = (frame_v >> MEAN_BITS) - last_v, (frame_i >> MEAN_BITS) - last_i
        if frame_v != last_v << MEAN_BITS or v >= cell.full_count:
            frozen = 0
        elif abs(change_i) * cell.rate_gain > ONE // 4:
            frozen = min(frozen + STUCK_VOLTAGE // 2, STUCK_VOLTAGE)
        elif abs(last_i) * cell.rate_gain > ONE // 10:
            frozen = min(frozen + 1, STUCK_VOLTAGE)
        if frame_i != last_i << MEAN_BITS:
            jumps = 0
        elif abs(change_v) > last_v >> 8 and change_v * jumps <= 0:
            jumps = min(abs(jumps) + 1, STUCK_CURRENT) * (1 if change_v > 0 else -1)
        last_v, last_i = last_v + change_v, last_i + change_i
        stuck = (frozen == STUCK_VOLTAGE) + 2 * (abs(jumps) == STUCK_CURRENT)

        known = cell.uses_temperature and COLDEST_MDEGC <= temperature[row] <= HOTTEST_MDEGC
        warmth = temperature[row] << TEMPERATURE_BITS if known else 0
        mean_temperature, had_temperature = mean_temperature if known and had_temperature else warmth, known
        for k, memory_ms in enumerate(MEMORY_MS):
            share = (length_ms << 16) // (min(age_ms, memory_ms) + length_ms)
            currents[k] = mix(currents[k], frame_i, share)
            if k < len(voltages):
                voltages[k] = mix(voltages[k], frame_v, share)
            if k == 1:
                mean_ii = mix(mean_ii, _quotient(sum_ii, length_ms), share)
                mean_vi = mix(mean_vi, _quotient(sum_vi, length_ms), share)
            if k == 2:
                mean_temperature = mix(mean_temperature, warmth, share)

        if count == len(frames):
            frames = np.concatenate((frames, frames))
        frame, features, count = frames[count], frames[count, FIRST_FEATURE:], count + 1
        frame[:FIRST_FEATURE] = (
            row,
            length_ms,
            age_ms,
            voltages[0],
            voltages[1],
            currents[0],
            currents[2],
            stuck,
            risen,
        )
        # Neighbouring means are nearly equal, so the network gets their differences, in sixteenths of a count.
        features[0], features[1:3], features[3] = (
            (v << MEAN_BITS) - voltages[0],
            voltages[:-1] - voltages[1:],
            voltages[2],
        )
        features[4], features[5:8], features[8] = (
            (i << MEAN_BITS) - currents[0],
            currents[:-1] - currents[1:],
            currents[2],
        )
        features[:9] >>= MEAN_BITS - 4
        # How much the current varies, and the resistance that the voltage shows as it does.
        variance = max(mean_ii - (currents[1] * currents[1] >> 2 * MEAN_BITS), 0)
        covariance = mean_vi - (voltages[1] * currents[1] >> 2 * MEAN_BITS)
        features[9], features[10] = (
            16 * int(math.sqrt(variance)),
            _quotient(covariance << 11, variance + VARIANCE_FLOOR),
        )
        features[TEMPERATURE], features[HAS_TEMPERATURE] = temperature[row] if known else 0, 1024 * known
        # After a start, whether the cell warms or cools tells of the load that went before.
        features[13] = (warmth - mean_temperature) >> TEMPERATURE_BITS
        features[14], features[15] = (30_000 << 16) // (30_000 + age_ms), (30_000 << 16) // (300_000 + age_ms)

        started, age_ms = True, 0 if stuck else min(age_ms + length_ms, OLDEST_MS)
        length_ms = sum_v = sum_i = sum_ii = sum_vi = 0
    return frames[:count]


def features_of(frames: Ints, usual_temperature: int) -> Ints:
    features = frames[:, FIRST_FEATURE:].copy()
    features[features[:, HAS_TEMPERATURE] == 0, TEMPERATURE] = usual_temperature
    return features
