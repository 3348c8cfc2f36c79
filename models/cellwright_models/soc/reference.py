"""The SOC gauge as the chip runs it: count every sample, and at each frame let the observer correct the count."""

import math
from typing import Any

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints, compiled
from cellwright_models.capacity.parameters import CAPACITY_SIGMA
from cellwright_models.capacity.reference import UNFAMILIAR
from cellwright_models.estimator import CAPACITY, FULL_CENTIPERCENT, SOC, Estimates, Model
from cellwright_models.input_scaling import scale_inputs
from cellwright_models.network.interpreter import run_graph
from cellwright_models.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.soc import observer
from cellwright_models.soc.kalman import LARGEST_VARIANCE, Belief, correct, offset_doubt, predict
from cellwright_models.soc.observer import FRAME_MS, LONGEST_WEIGHT_MS, MEAN_BITS
from cellwright_models.soc.parameters import NETWORK, ONE, CellLimits, Flag, Parameters, as_tuple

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
BAD_READING, OUT_OF_RANGE, STUCK, TIME_BREAK, FULL, EMPTY, REST, CORRECTED = (flag.value for flag in Flag)
FAULTS = BAD_READING | OUT_OF_RANGE | STUCK | TIME_BREAK
FIRST = clock.Flag.FIRST.value

POINT = ONE // 100
LOWEST_SOC, HIGHEST_SOC = -10 * POINT << 20, 102 * POINT << 20
FULL_DWELL_MS, FULL_SIGMA = 60_000, POINT // 3
REST_RATE, REST_AGE_MS, LEAST_RATE = ONE // 50, 300_000, ONE // 200
UNLEARNED_SIGMA, UNFAMILIAR_CENTIPERCENT = 2**13, 2500
# Columns of the observer's findings, after those of the table of frames.
MEASURED, VARIANCE_LOG2, SIGMA_LOG2, LASTING_LOG2, FRAME_FLAGS = range(
    observer.FIRST_FEATURE, observer.FIRST_FEATURE + 5
)


@compiled
def _clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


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
def _display_target(cell: Any, soc: int, shown: int, voltage: int, rate: int, flags: int) -> int:
    """Usable charge, brought down as the voltage nears the cut-off. Only the real limits give 0 and 100."""
    if flags & (FULL | EMPTY):
        return FULL_CENTIPERCENT if flags & FULL else 0
    target = (
        max(soc - cell.reserve_centipercent, 0) * FULL_CENTIPERCENT // (FULL_CENTIPERCENT - cell.reserve_centipercent)
    )
    headroom = max(voltage - cell.empty_count, 0)
    if headroom < cell.empty_count >> 3:
        target = min(target, headroom * 24_000 // cell.empty_count)
    target = min(max(target, 100), max(9900, shown))
    against_the_current = (target < shown) == (rate > LEAST_RATE)
    return shown if shown >= 0 and against_the_current and abs(target - shown) < 500 else target


@compiled
def _seconds(share: int, rate: int) -> int:
    return max(share, 0) * 3600 // rate if rate > LEAST_RATE else -1


@compiled
def fuse(
    cell: Any, gains: Any, timing: tuple[Ints, Ints, Ints], readings: tuple[Ints, Ints, Ints], sizes: Ints, frames: Ints
) -> Ints:
    """For each sample, the values of OUTPUTS."""
    interval_ms, clock_flags, away_s = timing
    voltage_uV, current_uA, counted_uAh = readings
    outputs = np.empty((len(clock_flags), len(OUTPUTS)), np.int64)
    belief = Belief(0, 0, 0, 0, 0, 0)
    known = poisoned = touched = False
    number = elapsed_ms = doubt = dispute = dwell_ms = empty_soc = fast_rate = flags = settled = 0
    display = display_rate = target = 0
    to_empty_s = to_full_s = -1
    for row in range(len(clock_flags)):
        capacity_uAh, charge_gain, stretch, capacity_sigma, unfamiliar = sizes[min(row, len(sizes) - 1)]
        passed_ms, new_flags = 0 if clock_flags[row] else interval_ms[row], 0
        if clock_flags[row] & ~FIRST:
            # What flowed is unknown. It may have been the last current, or only self-discharge.
            doubt += POINT // 2 + min(away_s[row] * (abs(fast_rate) + POINT // 100) >> 12, ONE)
            new_flags = TIME_BREAK

        # Both trapezoids that an impossible current is part of are left out.
        bad_current = abs(current_uA[row]) > cell.largest_uA
        bad_voltage = not cell.lowest_uV <= voltage_uV[row] <= cell.highest_uV
        uncounted = poisoned or bad_current
        if abs(current_uA[row]) <= READING_LIMIT:
            poisoned = bad_current
        if uncounted or bad_voltage:
            doubt += 5 * passed_ms if uncounted else 3 * passed_ms >> 5
            new_flags |= BAD_READING
        soc = belief.soc + (0 if uncounted else counted_uAh[row] * charge_gain)
        doubt, elapsed_ms, flags = min(doubt, ONE), min(elapsed_ms + passed_ms, 2**28), flags | new_flags
        touched |= not bad_voltage and voltage_uV[row] >> cell.voltage_shift <= cell.empty_count
        belief = Belief(_clip(soc, LOWEST_SOC, HIGHEST_SOC), *belief[1:])

        if number < len(frames) and frames[number, observer.ROW] == row:
            frame, number = frames[number], number + 1
            length_ms, hours = frame[observer.LENGTH_MS], (elapsed_ms * 19_089 >> 16) * stretch >> 12
            fast_rate = (frame[observer.CURRENT_FAST] * cell.rate_gain >> MEAN_BITS) - belief.offset
            mean_rate = (frame[observer.CURRENT_MEAN] * cell.rate_gain >> MEAN_BITS) - belief.offset
            voltage = frame[observer.VOLTAGE_MEAN] >> MEAN_BITS
            flags = flags & EMPTY | new_flags | frame[FRAME_FLAGS] | (STUCK if frame[observer.STUCK] else 0)
            moved = min(abs(fast_rate) * hours >> 20, ONE)
            doubt = min(doubt + (moved * capacity_sigma >> 16) + (5 * elapsed_ms if frame[observer.STUCK] else 0), ONE)
            belief = predict(belief, hours, moved, doubt, gains.offset_variance)
            doubt = elapsed_ms = 0

            tapering = (
                frame[observer.VOLTAGE_FAST] >> MEAN_BITS >= cell.full_count and -REST_RATE < fast_rate < cell.tail_rate
            )
            tapering = tapering and not flags & STUCK and (dwell_ms > 0 or fast_rate > cell.tail_rate >> 3)
            dwell_ms = min(dwell_ms + length_ms, FULL_DWELL_MS) if tapering else 0
            if dwell_ms == FULL_DWELL_MS:
                # What is still to come is a quarter of an hour of the tail current, or thrice that in an old cell.
                to_come = max(fast_rate, 0) >> 2
                surprise, flags = ONE - to_come - (belief.soc >> 20), flags | FULL
                opened = Belief(belief.soc, belief.variance + (surprise * surprise >> 10), *belief[2:])
                belief, dispute = correct(opened, surprise, FULL_SIGMA**2 >> 8, FULL_SIGMA + 2 * to_come), 0
            elif not flags & STUCK:
                unsure = 1 if flags & OUT_OF_RANGE else 0
                variance = _exp2(_clip(frame[VARIANCE_LOG2] + gains.noise_log2 + 1024 * unsure, 17 << 8, 48 << 8))
                variance = (variance >> 8) * (256 * FRAME_MS // length_ms)
                spread = _exp2(_clip(frame[SIGMA_LOG2] + 256 * unsure, 8 << 8, 24 << 8))
                lasting = _exp2(_clip(frame[LASTING_LOG2] + 256 * unsure, 8 << 8, 24 << 8))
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
                else:
                    belief = correct(belief, surprise, variance, sigma)
            belief = Belief(_clip(belief.soc, LOWEST_SOC, HIGHEST_SOC), *belief[1:])

            soc = _centipercent(belief.soc >> 20)
            low = soc < cell.reserve_centipercent + 1000 or voltage <= cell.empty_count + (cell.empty_count >> 5)
            if touched and low and fast_rate < 0 and not flags & STUCK:
                flags, empty_soc = flags | EMPTY, soc
            elif not -300 < soc - empty_soc < 200:
                flags &= ~EMPTY
            if max(abs(fast_rate), abs(mean_rate)) < REST_RATE and frame[observer.AGE_MS] >= REST_AGE_MS:
                flags |= REST
            target = _display_target(cell, soc, display >> 16 if known else -1, voltage, fast_rate, flags)
            allowance = 500 if flags & (FULL | EMPTY) else 50
            display_rate = (allowance << 16) // max(length_ms, FRAME_MS) + (abs(fast_rate) >> 16)
            pace = _clip(mean_rate, -30 * ONE, 30 * ONE) * stretch >> 12
            to_empty_s = _seconds((belief.soc >> 20) - cell.reserve_centipercent * 1678, -pace)
            to_full_s = _seconds(ONE - (belief.soc >> 20), pace)
            display, settled = display if known else target << 16, _bound(gains, belief, dispute)
            known, touched = True, False

        reach = min(passed_ms, LONGEST_WEIGHT_MS) * display_rate
        display += _clip((target << 16) - display, -reach, reach)
        share = _clip(belief.soc >> 20, 0, ONE)
        bound = min(settled + _centipercent(doubt) + unfamiliar + (100 if flags & FAULTS else 0), FULL_CENTIPERCENT)
        if known:
            outputs[row, :4] = (_centipercent(share), bound, display >> 16, share * capacity_uAh >> 24)
        else:
            outputs[row, :4] = -1
        outputs[row, 4:] = (to_empty_s, to_full_s, belief.offset * cell.capacity_uAh >> 24, flags)
    return outputs


def _sizes(cell: CellLimits, earlier: Estimates) -> Ints:
    """The capacity, the Q44 share of a microamp-hour, the rated capacity over it in Q12, its sigma in Q16,
    and what unfamiliar conditions add to the bound.

    Rates stay those of the rated capacity. A learned one changes how far charge moves SOC.
    """
    if CAPACITY_SIGMA not in earlier:
        return np.array([[cell.capacity_uAh, cell.charge_gain, 1 << 12, 0, 0]])
    learned_uAh = earlier[CAPACITY.name][:, 0]
    known = learned_uAh > 0
    gain = np.where(known, 2**44 // learned_uAh, cell.charge_gain)
    sigma = np.where(known, earlier[CAPACITY_SIGMA][:, 0], UNLEARNED_SIGMA)
    unfamiliar = UNFAMILIAR_CENTIPERCENT * (earlier["capacity_flags"][:, 0] & UNFAMILIAR)
    return np.column_stack(
        [np.where(known, learned_uAh, cell.capacity_uAh), gain, gain * cell.capacity_uAh >> 32, sigma, unfamiliar]
    )


def fusion_inputs(model: Model[Parameters], samples: Samples, earlier: Estimates) -> tuple[Any, Any, Ints, Ints]:
    """All that `fuse` takes after its constants. None of it depends on the tuning."""
    parameters, clock_flags, interval_ms = model.parameters, earlier["clock_flags"][:, 0], clock.intervals_ms(samples)
    voltage_uV, current_uA, temperature = (samples.readings[each.name] for each in (VOLTAGE, CURRENT, TEMPERATURE))
    frames = observer.observe(as_tuple(parameters.cell), interval_ms, clock_flags, voltage_uV, current_uA, temperature)
    features = observer.features_of(frames, parameters.inputs[observer.TEMPERATURE].middle)
    inputs, outside = scale_inputs(parameters.inputs, features)
    soc, variance, sigma, lasting = (run_graph(model.networks[NETWORK], [inputs])[0] * parameters.output_gain >> 8).T
    lacks_temperature = parameters.cell.uses_temperature & (features[:, observer.HAS_TEMPERATURE] == 0)
    findings = (
        np.clip(ONE // 2 + (soc >> 2), LOWEST_SOC >> 20, HIGHEST_SOC >> 20),
        (variance >> 14) + (32 << 8),
        (sigma >> 15) + (18 << 8),
        (lasting >> 15) + (18 << 8),
        outside * OUT_OF_RANGE | lacks_temperature * BAD_READING,
    )
    counted_uAh = np.clip(np.diff(earlier["charge_uAh"][:, 0], prepend=0), -(2**30), 2**30)
    table = np.column_stack([frames[:, : observer.FIRST_FEATURE], *findings])
    return (
        (interval_ms, np.ascontiguousarray(clock_flags), clock.away_s(samples, clock_flags)),
        (voltage_uV, current_uA, counted_uAh),
        _sizes(parameters.cell, earlier),
        table,
    )


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    cell, gains = as_tuple(model.parameters.cell), as_tuple(model.parameters.tuning)
    outputs = fuse(cell, gains, *fusion_inputs(model, samples, earlier))
    return {name: outputs[:, i : i + 1] for i, name in enumerate(OUTPUTS)}
