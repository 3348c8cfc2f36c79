"""The observer's view of a cell: samples are averaged into frames, and frames into running means.

A frame is ten seconds, and shorter just after a start. The means forget at their own pace, whatever the sample period,
and weigh all frames alike while there are fewer than that.
"""

import math
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators.soc.parameters import FEATURES, ONE
from cellwright_models.fixed.low_pass import mix
from cellwright_models.gauge.state import State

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
def observe(
    state: State, cell: Any, interval_ms: Ints, breaks: Ints, voltage_uV: Ints, current_uA: Ints, temperature: Ints
) -> Ints:
    """A row for each frame."""
    frames = np.empty((min(len(breaks), 16 + len(breaks) // 8), FIRST_FEATURE + FEATURES), np.int64)
    voltages, currents, count = state.voltages, state.currents, 0
    for row in range(len(breaks)):
        weight_ms = 0 if breaks[row] else min(interval_ms[row], LONGEST_WEIGHT_MS)
        state.started &= not breaks[row]
        if not cell.lowest_uV <= voltage_uV[row] <= cell.highest_uV or abs(current_uA[row]) > cell.largest_uA:
            state.blind_ms = min(state.blind_ms + weight_ms, BLIND_MS)
            state.started &= state.blind_ms < BLIND_MS
            continue
        state.blind_ms = 0
        v = (voltage_uV[row] + (1 << (cell.voltage_shift - 1))) >> cell.voltage_shift
        i = (current_uA[row] + (1 << (cell.current_shift - 1))) >> cell.current_shift
        if not state.started:
            state.age_ms = state.length_ms = state.sum_v = state.sum_i = state.sum_ii = state.sum_vi = 0
            weight_ms = SHORTEST_FRAME_MS
        state.length_ms += weight_ms
        state.sum_v, state.sum_i = state.sum_v + v * weight_ms, state.sum_i + i * weight_ms
        state.sum_ii, state.sum_vi = state.sum_ii + i * i * weight_ms, state.sum_vi + v * i * weight_ms
        if state.length_ms < min(max(state.age_ms // 4, SHORTEST_FRAME_MS), FRAME_MS):
            continue

        frame_v, frame_i = (
            _quotient(state.sum_v << MEAN_BITS, state.length_ms),
            _quotient(state.sum_i << MEAN_BITS, state.length_ms),
        )
        # In a break, a resting cell may have gained a point for each 1/512 of its voltage, beyond what it relaxes by.
        rested = not state.started and state.last_v > 0 and max(abs(state.last_i), abs(i)) * cell.rate_gain <= ONE // 25
        risen = min(max(_quotient((v - state.last_v) * 512, state.last_v) - 2, 0), 100) if rested else 0
        # A reading is stuck if it stays the same while the other shows that it should not.
        change_v, change_i = (frame_v >> MEAN_BITS) - state.last_v, (frame_i >> MEAN_BITS) - state.last_i
        if frame_v != state.last_v << MEAN_BITS or v >= cell.full_count:
            state.frozen = 0
        elif abs(change_i) * cell.rate_gain > ONE // 4:
            state.frozen = min(state.frozen + STUCK_VOLTAGE // 2, STUCK_VOLTAGE)
        elif abs(state.last_i) * cell.rate_gain > ONE // 10:
            state.frozen = min(state.frozen + 1, STUCK_VOLTAGE)
        if frame_i != state.last_i << MEAN_BITS:
            state.jumps = 0
        elif abs(change_v) > state.last_v >> 8 and change_v * state.jumps <= 0:
            state.jumps = min(abs(state.jumps) + 1, STUCK_CURRENT) * (1 if change_v > 0 else -1)
        state.last_v, state.last_i = state.last_v + change_v, state.last_i + change_i
        stuck = (state.frozen == STUCK_VOLTAGE) + 2 * (abs(state.jumps) == STUCK_CURRENT)

        known = cell.uses_temperature and COLDEST_MDEGC <= temperature[row] <= HOTTEST_MDEGC
        warmth = temperature[row] << TEMPERATURE_BITS if known else 0
        state.mean_temperature, state.had_temperature = (
            state.mean_temperature if known and state.had_temperature else warmth,
            known,
        )
        for k, memory_ms in enumerate(MEMORY_MS):
            share = (state.length_ms << 16) // (min(state.age_ms, memory_ms) + state.length_ms)
            currents[k] = mix(currents[k], frame_i, share)
            if k < len(voltages):
                voltages[k] = mix(voltages[k], frame_v, share)
            if k == 1:
                state.mean_ii = mix(state.mean_ii, _quotient(state.sum_ii, state.length_ms), share)
                state.mean_vi = mix(state.mean_vi, _quotient(state.sum_vi, state.length_ms), share)
            if k == 2:
                state.mean_temperature = mix(state.mean_temperature, warmth, share)

        if count == len(frames):
            frames = np.concatenate((frames, frames))
        frame, features, count = frames[count], frames[count, FIRST_FEATURE:], count + 1
        frame[:FIRST_FEATURE] = (
            row,
            state.length_ms,
            state.age_ms,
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
        variance = max(state.mean_ii - (currents[1] * currents[1] >> 2 * MEAN_BITS), 0)
        covariance = state.mean_vi - (voltages[1] * currents[1] >> 2 * MEAN_BITS)
        features[9], features[10] = (
            16 * int(math.sqrt(variance)),
            _quotient(covariance << 11, variance + VARIANCE_FLOOR),
        )
        features[TEMPERATURE], features[HAS_TEMPERATURE] = temperature[row] if known else 0, 1024 * known
        # After a start, whether the cell warms or cools tells of the load that went before.
        features[13] = (warmth - state.mean_temperature) >> TEMPERATURE_BITS
        features[14], features[15] = (
            (30_000 << 16) // (30_000 + state.age_ms),
            (30_000 << 16) // (300_000 + state.age_ms),
        )

        state.started, state.age_ms = True, 0 if stuck else min(state.age_ms + state.length_ms, OLDEST_MS)
        state.length_ms = state.sum_v = state.sum_i = state.sum_ii = state.sum_vi = 0
    return frames[:count]


def features_of(frames: Ints, usual_temperature: int) -> Ints:
    features = frames[:, FIRST_FEATURE:].copy()
    features[features[:, HAS_TEMPERATURE] == 0, TEMPERATURE] = usual_temperature
    return features
