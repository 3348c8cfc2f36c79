"""The SOC gauge's step: count every sample, and at each frame let the observer correct the count."""

import math
from typing import Any

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimator import FULL_CENTIPERCENT, SOC
from cellwright_models.samples import READING_LIMIT
from cellwright_models.soc import observer
from cellwright_models.soc.ends import (
    CAP,
    EMPTY_UNDER,
    FULL_SIGMA,
    FULL_SOC,
    OVER_FULL,
    OVER_RESTED,
    RESERVE,
    TAIL_RATE,
    TOP,
    display_target,
    seconds,
)
from cellwright_models.soc.kalman import LARGEST_VARIANCE, Belief, correct, offset_doubt, predict
from cellwright_models.soc.observer import FRAME_MS, LONGEST_WEIGHT_MS, MEAN_BITS
from cellwright_models.soc.parameters import ONE, Flag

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
# Columns of the observer's findings, after those of the table of frames. The ends follow them.
MEASURED, VARIANCE_LOG2, SIGMA_LOG2, LASTING_LOG2, FRAME_FLAGS, FIRST_END = range(
    observer.FIRST_FEATURE, observer.FIRST_FEATURE + 6
)


@compiled
def _exp2(power: int) -> int:
    """Of a Q8 power, with straight lines between whole ones."""
    return (256 + (power & 255)) << (power >> 8) >> 8


@compiled
def _centipercent(share: int) -> int:
    return (share * FULL_CENTIPERCENT + ONE // 2) >> 24


@compiled
def _bound(gains: Any, belief: Belief, dispute: int) -> int:
    from_offset = min(
        int(math.sqrt(min(offset_doubt(belief) * 95 >> 20, 10**8))) * gains.offset_gain >> 8, FULL_CENTIPERCENT
    )
    from_dispute = min(_centipercent(abs(dispute)) * gains.dispute_gain >> 8, FULL_CENTIPERCENT)
    # A sensor with a large offset is likely to have other errors.
    from_sensor = min(_centipercent(abs(belief.offset)) * gains.sensor_gain >> 8, 400)
    return int(math.sqrt(_centipercent(belief.error) ** 2 + from_offset**2 + from_dispute**2 + from_sensor**2))


@compiled
def fuse(
    cell: Any,
    gains: Any,
    timing: tuple[Ints, Ints, Ints],
    readings: tuple[Ints, Ints, Ints, Ints],
    sizes: Ints,
    frames: Ints,
    is_pack: bool,
) -> Ints:
    """For each sample, the values of OUTPUTS."""
    interval_ms, clock_flags, away_s = timing
    voltage_uV, current_uA, counted_uAh, monitored = readings
    outputs = np.empty((len(clock_flags), len(OUTPUTS)), np.int64)
    belief = Belief(0, 0, 0, 0, 0, 0)
    known = poisoned = touched = False
    number = elapsed_ms = doubt = dispute = dwell_ms = empty_soc = fast_rate = flags = settled = 0
    display = display_rate = target = 0
    to_empty_s = to_full_s = top = -1
    for row in range(len(clock_flags)):
        capacity_uAh, charge_gain, stretch, capacity_sigma, unfamiliar = sizes[min(row, len(sizes) - 1)]
        passed_ms, new_flags = 0 if clock_flags[row] else interval_ms[row], 0
        if clock_flags[row] & ~FIRST:
            # What flowed is unknown. It may have been the last current, or only self-discharge.
            doubt += POINT // 2 + min(
                away_s[row] * ((0 if monitored[row] else abs(fast_rate)) + POINT // 100) >> 12, ONE
            )
            new_flags = TIME_BREAK

        # Both trapezoids that an impossible current is part of are left out.
        bad_current = abs(current_uA[row]) > cell.largest_uA
        bad_voltage = not cell.lowest_uV <= voltage_uV[row] <= cell.highest_uV
        uncounted = (poisoned or bad_current) and not monitored[row]
        if uncounted and abs(current_uA[row]) <= READING_LIMIT:
            poisoned = bad_current
        if uncounted or bad_voltage or bad_current:
            doubt += 5 * passed_ms if uncounted else 3 * passed_ms >> 5
            new_flags |= BAD_READING
        soc = belief.soc + (0 if uncounted else counted_uAh[row] * charge_gain)
        doubt, elapsed_ms, flags = min(doubt, ONE), min(elapsed_ms + passed_ms, 2**28), flags | new_flags
        touched |= not bad_voltage and voltage_uV[row] >> cell.voltage_shift <= cell.empty_count
        belief = Belief(clip(soc, LOWEST_SOC, HIGHEST_SOC), *belief[1:])

        if number < len(frames) and frames[number, observer.ROW] == row:
            frame, number = frames[number], number + 1
            length_ms, hours = frame[observer.LENGTH_MS], (elapsed_ms * 19_089 >> 16) * stretch >> 12
            fast_rate = (frame[observer.CURRENT_FAST] * cell.rate_gain >> MEAN_BITS) - belief.offset
            mean_rate = (frame[observer.CURRENT_MEAN] * cell.rate_gain >> MEAN_BITS) - belief.offset
            ends = frame[FIRST_END:]
            top = ends[TOP] if top < 0 else top
            flags = flags & EMPTY | new_flags | frame[FRAME_FLAGS] | (STUCK if frame[observer.STUCK] else 0)
            if abs(mean_rate) > cell.sustained_rate or abs(fast_rate - mean_rate) > cell.changing_rate:
                flags |= UNVALIDATED
            moved = min(abs(fast_rate) * hours >> 20, ONE)
            unseen = (5 * elapsed_ms if flags & STUCK else 0) + (0 if monitored[row] else frame[observer.RISEN] * POINT)
            doubt = min(doubt + (moved * capacity_sigma >> 16) + unseen, ONE)
            belief = predict(belief, hours, moved, doubt, gains.offset_variance)
            doubt = elapsed_ms = 0

            # A charge has tapered off, or the gauge has woken to find the cell at rest at the top.
            tapering = ends[OVER_FULL] >= 0 and -REST_RATE < fast_rate < ends[TAIL_RATE]
            tapering = tapering and (dwell_ms > 0 or fast_rate > ends[TAIL_RATE] >> 3)
            found_full = frame[observer.AGE_MS] == 0 and ends[OVER_RESTED] >= 0 and abs(fast_rate) < REST_RATE
            dwell_ms = FULL_DWELL_MS if found_full else dwell_ms + length_ms if tapering else 0
            dwell_ms = 0 if flags & STUCK else min(dwell_ms, FULL_DWELL_MS)
            if dwell_ms == FULL_DWELL_MS:
                # What is still to come is a quarter of an hour of the tail current, or thrice that in an old cell.
                to_come, sigma = max(fast_rate, 0) >> 2, LEAST_FULL_SIGMA + ends[FULL_SIGMA]
                surprise, flags = ends[FULL_SOC] - to_come - (belief.soc >> 20), flags | FULL
                variance = belief.variance + (surprise * surprise >> 10) if known else LARGEST_VARIANCE
                opened = Belief(belief.soc, variance, *belief[2:])
                belief, dispute = correct(opened, surprise, sigma * sigma >> 8, sigma + 2 * to_come), 0
            elif not flags & STUCK:
                ceiling, unsure = max(belief.soc if known else 0, ONE << 20), 1 if flags & OUT_OF_RANGE else 0
                variance = _exp2(clip(frame[VARIANCE_LOG2] + gains.noise_log2 + 1024 * unsure, 17 << 8, 48 << 8))
                variance = (variance >> 8) * (256 * FRAME_MS // length_ms)
                spread = _exp2(clip(frame[SIGMA_LOG2] + 256 * unsure, 8 << 8, 24 << 8))
                lasting = _exp2(
                    clip(frame[LASTING_LOG2] + (256 if unsure else 100 if flags & UNVALIDATED else 0), 8 << 8, 24 << 8)
                )
                sigma = min(lasting * gains.sigma_gain >> 8, ONE)
                # A count that has run without a break is given more credit than one that was restored or asleep.
                tolerated = 6 * spread + belief.error + (8 if frame[observer.AGE_MS] else 3) * POINT
                surprise = frame[MEASURED] - (belief.soc >> 20)
                dispute = dispute + ((surprise - dispute) >> 3) if frame[observer.AGE_MS] else surprise
                if not known or (not unsure and abs(dispute) > tolerated):
                    # The voltage leaves no doubt that the count is wrong, so it starts again.
                    belief = Belief(
                        frame[MEASURED] << 20,
                        min(variance, LARGEST_VARIANCE),
                        belief.offset,
                        belief.offset_variance,
                        0,
                        sigma,
                    )
                    dispute, flags = 0, flags | (CORRECTED if known else 0)
                elif not flags & UNVALIDATED or sigma <= belief.error or abs(dispute) >= sigma:
                    # An observer that was never validated here leaves alone a count that it cannot better.
                    belief = correct(belief, surprise, variance, sigma)
                # Only the count can take SOC past full.
                belief = Belief(min(belief.soc, ceiling), *belief[1:])
            belief = Belief(clip(belief.soc, LOWEST_SOC, HIGHEST_SOC), *belief[1:])

            soc = _centipercent(belief.soc >> 20)
            mean_rate = (frame[observer.CURRENT_MEAN] * cell.rate_gain >> MEAN_BITS) - belief.offset
            top = clip(soc, 0, FULL_CENTIPERCENT) if is_pack and flags & FULL else top
            if (is_pack or touched) and soc < ends[EMPTY_UNDER] and fast_rate < 0 and not flags & STUCK:
                flags, empty_soc = flags | EMPTY, soc
            elif not -300 < soc - empty_soc < 200:
                flags &= ~EMPTY
            if max(abs(fast_rate), abs(mean_rate)) < REST_RATE and frame[observer.AGE_MS] >= REST_AGE_MS:
                flags |= REST
            target = display_target(ends, top, soc, display >> 16 if known else -1, fast_rate)
            target = FULL_CENTIPERCENT if flags & FULL else 0 if flags & EMPTY else target
            allowance = 500 if flags & (FULL | EMPTY) or (is_pack and ends[CAP] < display >> 16) else 50
            display_rate = (allowance << 16) // max(length_ms, FRAME_MS) + (abs(fast_rate) >> 16)
            pace = clip(mean_rate, -30 * ONE, 30 * ONE) * stretch >> 12
            to_empty_s = seconds((belief.soc >> 20) - ends[RESERVE] * 1678, -pace)
            to_full_s = seconds(ONE - (FULL_CENTIPERCENT - top) * 1678 - (belief.soc >> 20), pace)
            display, settled = display if known else target << 16, _bound(gains, belief, dispute)
            known, touched = True, False

        reach = min(passed_ms, LONGEST_WEIGHT_MS) * display_rate
        display += clip((target << 16) - display, -reach, reach)
        share = clip(belief.soc >> 20, 0, ONE)
        bound = min(settled + _centipercent(doubt) + unfamiliar + (100 if flags & FAULTS else 0), FULL_CENTIPERCENT)
        if known:
            outputs[row, :4] = (_centipercent(share), bound, display >> 16, share * capacity_uAh >> 24)
        else:
            outputs[row, :4] = -1
        outputs[row, 4:] = (to_empty_s, to_full_s, belief.offset * cell.capacity_uAh >> 24, flags)
    return outputs
