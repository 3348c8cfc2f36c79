"""The SOC gauge's step: count every sample, and at each frame let the observer correct the count."""

import math
from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators import clock
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.ends import (
    CAP,
    EMPTY_UNDER,
    FULL_SIGMA,
    FULL_SOC,
    OVER_FULL,
    OVER_RESTED,
    RESERVE,
    TAIL_RATE,
    display_target,
    seconds,
)
from cellwright_models.estimators.soc.kalman import LARGEST_VARIANCE, correct, offset_doubt, predict
from cellwright_models.estimators.soc.observer import FRAME_MS, LONGEST_WEIGHT_MS, MEAN_BITS
from cellwright_models.estimators.soc.parameters import ONE, Flag
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, SOC
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import READING_LIMIT

OUTPUTS = (
    SOC.name,
    "soc_bound_centipercent",
    "display_centipercent",
    "charge_left_uAh",
    "time_to_empty_s",
    "time_to_full_s",
    "current_offset_uA",
    "soc_flags",
)
BAD_READING, OUT_OF_RANGE, STUCK, TIME_BREAK, FULL, EMPTY, REST, CORRECTED, UNVALIDATED = (flag.value for flag in Flag)
FAULTS = BAD_READING | OUT_OF_RANGE | STUCK | TIME_BREAK
FIRST = clock.Flag.FIRST.value

POINT = ONE // 100
LOWEST_SOC, HIGHEST_SOC = -10 * POINT << 20, 102 * POINT << 20
FULL_DWELL_MS, LEAST_FULL_SIGMA = 60_000, POINT // 3
REST_RATE, REST_AGE_MS = ONE // 50, 300_000
SHARE_PER_CENTIPERCENT = 1678
Q20_HOURS_PER_MS = 19_089
"""In Q16."""
# Places in a row of OUTPUTS.
TO_EMPTY_S, TO_FULL_S, OFFSET_UA, FLAGS = range(4, len(OUTPUTS))
# Columns of a table of sizes: the capacity, the Q44 share of a microamp-hour, the rated capacity over the capacity in
# Q12, its sigma in Q16, what unfamiliar conditions add to the bound, and the cells in parallel.
CAPACITY_UAH, CHARGE_GAIN, STRETCH, SIZE_SIGMA, UNFAMILIAR_BOUND, PARALLEL = range(6)
# Columns of the observer's findings, after those of the table of frames. The ends follow them.
MEASURED, VARIANCE_LOG2, SIGMA_LOG2, LASTING_LOG2, FRAME_FLAGS, FIRST_END = range(
    observer.FIRST_FEATURE, observer.FIRST_FEATURE + 6
)


@compiled
def _exp2(power: int) -> int:
    """Of a Q8 power, with straight lines between whole ones."""
    return (256 + (power & 255)) << (power >> 8) >> 8


@compiled
def centipercent(share: int) -> int:
    return (share * FULL_CENTIPERCENT + ONE // 2) >> 24


@compiled
def _rate(state: State, cell: Any, mean_current: int) -> int:
    return (mean_current * cell.rate_gain >> MEAN_BITS) - state.belief.offset


@compiled
def _bound(gains: Any, belief: State, dispute: int) -> int:
    from_offset = min(
        int(math.sqrt(min(offset_doubt(belief) * 95 >> 20, 10**8))) * gains.offset_gain >> 8, FULL_CENTIPERCENT
    )
    from_dispute = min(centipercent(abs(dispute)) * gains.dispute_gain >> 8, FULL_CENTIPERCENT)
    # A sensor with a large offset is likely to have other errors.
    from_sensor = min(centipercent(abs(belief.offset)) * gains.sensor_gain >> 8, 400)
    return int(math.sqrt(centipercent(belief.error) ** 2 + from_offset**2 + from_dispute**2 + from_sensor**2))


@compiled
def _is_full(state: State, frame: Ints, flags: int) -> bool:
    """A charge has tapered off, or the gauge has woken to find the cell at rest at the top."""
    ends, rate = frame[FIRST_END:], state.fast_rate
    tapering = ends[OVER_FULL] >= 0 and -REST_RATE < rate < ends[TAIL_RATE]
    tapering = tapering and (state.dwell_ms > 0 or rate > ends[TAIL_RATE] >> 3)
    found_full = frame[observer.AGE_MS] == 0 and ends[OVER_RESTED] >= 0 and abs(rate) < REST_RATE
    dwell_ms = FULL_DWELL_MS if found_full else state.dwell_ms + frame[observer.LENGTH_MS] if tapering else 0
    state.dwell_ms = 0 if flags & STUCK else min(dwell_ms, FULL_DWELL_MS)
    return state.dwell_ms == FULL_DWELL_MS


@compiled
def _measure(state: State, gains: Any, frame: Ints, flags: int) -> int:
    """Returns CORRECTED or 0."""
    belief, unsure, has_history = state.belief, 1 if flags & OUT_OF_RANGE else 0, frame[observer.AGE_MS] > 0
    variance = _exp2(clip(frame[VARIANCE_LOG2] + gains.noise_log2 + 1024 * unsure, 17 << 8, 48 << 8))
    variance = (variance >> 8) * (256 * FRAME_MS // frame[observer.LENGTH_MS])
    spread = _exp2(clip(frame[SIGMA_LOG2] + 256 * unsure, 8 << 8, 24 << 8))
    lasting = _exp2(clip(frame[LASTING_LOG2] + (256 if unsure else 100 if flags & UNVALIDATED else 0), 8 << 8, 24 << 8))
    sigma = min(lasting * gains.sigma_gain >> 8, ONE)
    surprise = frame[MEASURED] - (belief.soc >> 20)
    state.dispute = state.dispute + ((surprise - state.dispute) >> 3) if has_history else surprise
    # A count that has run without a break is given more credit than one that was restored or asleep.
    tolerated = 6 * spread + belief.error + (8 if has_history else 3) * POINT
    if state.known and (unsure or abs(state.dispute) <= tolerated):
        # An observer that was never validated here leaves alone a count that it cannot better.
        if not flags & UNVALIDATED or sigma <= belief.error or abs(state.dispute) >= sigma:
            correct(belief, surprise, variance, sigma)
        return 0
    # The voltage leaves no doubt that the count is wrong, so it starts again.
    belief.soc, belief.variance, belief.error = frame[MEASURED] << 20, min(variance, LARGEST_VARIANCE), sigma
    belief.lag = state.dispute = 0
    return CORRECTED if state.known else 0


@compiled
def _correct(state: State, cell: Any, gains: Any, frame: Ints, size: Ints, monitored: int, flags: int) -> int:
    """Returns the flags, with those that the correction adds."""
    belief, ends = state.belief, frame[FIRST_END:]
    state.fast_rate = _rate(state, cell, frame[observer.CURRENT_FAST])
    mean_rate = _rate(state, cell, frame[observer.CURRENT_MEAN])
    if abs(mean_rate) > cell.sustained_rate or abs(state.fast_rate - mean_rate) > cell.changing_rate:
        flags |= UNVALIDATED
    hours = (state.elapsed_ms * Q20_HOURS_PER_MS >> 16) * size[STRETCH] >> 12
    moved = min(abs(state.fast_rate) * hours >> 20, ONE)
    unseen = (5 * state.elapsed_ms if flags & STUCK else 0) + (0 if monitored else frame[observer.RISEN] * POINT)
    doubt = min(state.doubt + (moved * size[SIZE_SIGMA] >> 16) + unseen, ONE)
    predict(belief, hours, moved, doubt, gains.offset_variance)
    state.doubt = state.elapsed_ms = 0

    if _is_full(state, frame, flags):
        # What is still to come is a quarter of an hour of the tail current, or thrice that in an old cell.
        to_come, sigma = max(state.fast_rate, 0) >> 2, LEAST_FULL_SIGMA + ends[FULL_SIGMA]
        surprise, flags = ends[FULL_SOC] - to_come - (belief.soc >> 20), flags | FULL
        belief.variance = belief.variance + (surprise * surprise >> 10) if state.known else LARGEST_VARIANCE
        correct(belief, surprise, sigma * sigma >> 8, sigma + 2 * to_come)
        state.dispute = 0
    elif not flags & STUCK:
        # Only the count can take SOC past full.
        ceiling = max(belief.soc if state.known else 0, ONE << 20)
        flags |= _measure(state, gains, frame, flags)
        belief.soc = min(belief.soc, ceiling)
    belief.soc = clip(belief.soc, LOWEST_SOC, HIGHEST_SOC)
    return flags


@compiled
def _conclude(state: State, cell: Any, frame: Ints, stretch: int, top: int, is_pack: bool, shown: Ints) -> None:
    """Works out where the display is to go, and the outputs that change only with a frame."""
    ends, share, flags, fast_rate = frame[FIRST_END:], state.belief.soc >> 20, shown[FLAGS], state.fast_rate
    soc, mean_rate = centipercent(share), _rate(state, cell, frame[observer.CURRENT_MEAN])
    if (is_pack or state.touched) and soc < ends[EMPTY_UNDER] and fast_rate < 0 and not flags & STUCK:
        flags, state.empty_soc = flags | EMPTY, soc
    elif not -300 < soc - state.empty_soc < 200:
        flags &= ~EMPTY
    if max(abs(fast_rate), abs(mean_rate)) < REST_RATE and frame[observer.AGE_MS] >= REST_AGE_MS:
        flags |= REST
    target = display_target(ends, top, soc, state.display >> 16 if state.known else -1, fast_rate)
    state.target = FULL_CENTIPERCENT if flags & FULL else 0 if flags & EMPTY else target
    allowance = 500 if flags & (FULL | EMPTY) or (is_pack and ends[CAP] < state.display >> 16) else 50
    state.display_rate = (allowance << 16) // max(frame[observer.LENGTH_MS], FRAME_MS) + (abs(fast_rate) >> 16)
    state.display = state.display if state.known else state.target << 16
    state.known, state.touched = True, False
    pace = clip(mean_rate, -30 * ONE, 30 * ONE) * stretch >> 12
    shown[TO_EMPTY_S] = seconds(share - ends[RESERVE] * SHARE_PER_CENTIPERCENT, -pace)
    shown[TO_FULL_S] = seconds(ONE - (FULL_CENTIPERCENT - top) * SHARE_PER_CENTIPERCENT - share, pace)
    shown[OFFSET_UA], shown[FLAGS] = state.belief.offset * cell.capacity_uAh >> 24, flags


@compiled
def publish(state: State, size: Ints, passed_ms: int, shown: Ints) -> None:
    """Moves the display on, and writes the outputs that change with every sample."""
    if not state.known:
        shown[:TO_EMPTY_S] = -1
        return
    reach = passed_ms * state.display_rate
    state.display += clip((state.target << 16) - state.display, -reach, reach)
    share = clip(state.belief.soc >> 20, 0, ONE)
    bound = state.settled_bound + centipercent(state.doubt) + size[UNFAMILIAR_BOUND]
    bound = min(bound + (100 if shown[FLAGS] & FAULTS else 0), FULL_CENTIPERCENT)
    left_uAh = (share * size[CAPACITY_UAH] >> 24) * size[PARALLEL]
    shown[:TO_EMPTY_S] = (centipercent(share), bound, state.display >> 16, left_uAh)


@compiled
def fuse(
    state: State,
    shown: Ints,
    top: int,
    cell: Any,
    gains: Any,
    timing: tuple[Ints, Ints, Ints],
    readings: tuple[Ints, Ints, Ints, Ints],
    sizes: Ints,
    frames: Ints,
    is_pack: bool,
) -> tuple[Ints, int]:
    """For each sample, the values of OUTPUTS; and then `top`, the SOC that a charge is expected to reach.

    `shown` starts as the outputs before these samples.
    """
    interval_ms, clock_flags, away_s = timing
    voltage_uV, current_uA, counted_uAh, monitored = readings
    outputs, number = np.empty((len(clock_flags), len(OUTPUTS)), np.int64), 0
    for row in range(len(clock_flags)):
        size = sizes[min(row, len(sizes) - 1)]
        passed_ms, new_flags, doubt = 0 if clock_flags[row] else interval_ms[row], 0, state.doubt
        if clock_flags[row] & ~FIRST:
            # What flowed is unknown. It may have been the last current, or only self-discharge.
            unseen_rate = (0 if monitored[row] else abs(state.fast_rate)) + POINT // 100
            doubt += POINT // 2 + min(away_s[row] * unseen_rate >> 12, ONE)
            new_flags = TIME_BREAK

        # Both trapezoids that an impossible current is part of are left out.
        bad_current = abs(current_uA[row]) > cell.largest_uA
        bad_voltage = not cell.lowest_uV <= voltage_uV[row] <= cell.highest_uV
        uncounted = (state.poisoned > 0 or bad_current) and not monitored[row]
        if uncounted and abs(current_uA[row]) <= READING_LIMIT:
            state.poisoned = bad_current
        if uncounted or bad_voltage or bad_current:
            doubt += 5 * passed_ms if uncounted else 3 * passed_ms >> 5
            new_flags |= BAD_READING
        if not uncounted:
            state.belief.soc = clip(state.belief.soc + counted_uAh[row] * size[CHARGE_GAIN], LOWEST_SOC, HIGHEST_SOC)
        state.doubt, state.elapsed_ms = min(doubt, ONE), min(state.elapsed_ms + passed_ms, 2**28)
        state.touched |= not bad_voltage and voltage_uV[row] >> cell.voltage_shift <= cell.empty_count
        shown[FLAGS] |= new_flags

        if number < len(frames) and frames[number, observer.ROW] == row:
            frame, number = frames[number], number + 1
            flags = shown[FLAGS] & EMPTY | new_flags | frame[FRAME_FLAGS] | (STUCK if frame[observer.STUCK] else 0)
            shown[FLAGS] = _correct(state, cell, gains, frame, size, monitored[row], flags)
            if is_pack and shown[FLAGS] & FULL:
                top = clip(centipercent(state.belief.soc >> 20), 0, FULL_CENTIPERCENT)
            _conclude(state, cell, frame, size[STRETCH], top, is_pack, shown)
            state.settled_bound = _bound(gains, state.belief, state.dispute)
        publish(state, size, min(passed_ms, LONGEST_WEIGHT_MS), shown)
        outputs[row] = shown
    return outputs, top
