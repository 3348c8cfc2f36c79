"""The capacity estimator as the chip runs it: readings from windows and counts are blended, each by how sure it is."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.capacity.parameters import (
    CAPACITY_SIGMA,
    LEAST_SHARE,
    MOST_SHARE,
    MOST_WINDOWS,
    ONE,
    WORST_SIGMA,
    Flag,
    Parameters,
    as_limits,
)
from cellwright_models.capacity.points import REST_PARTS, count_between_points
from cellwright_models.capacity.view import (
    BROKEN,
    CHARGE_UAH,
    CURRENT_UA,
    PASSED_MS,
    RAW_UV,
    ROW,
    is_unfamiliar,
    view_of,
)
from cellwright_models.capacity.windows import read_windows
from cellwright_models.estimator import CAPACITY, FULL_CENTIPERCENT, Estimates, Model
from cellwright_models.samples import Samples

OUTPUTS = (
    CAPACITY.name,
    "capacity_bound_uAh",
    "health_centipercent",
    "resistance_uOhm",
    "decicycles",
    "capacity_flags",
    CAPACITY_SIGMA,
)
UNFAMILIAR, FROM_WINDOW, FROM_COUNT = (flag.value for flag in Flag)
LARGEST_STEP, LARGEST_SIGMA, LARGEST_BIAS = ONE // 20, ONE // 4, ONE // 8
SENSOR_SHARE, UNFAMILIAR_SHARE = ONE // 100, ONE // 4
"""What the current sensor's gain, and conditions unlike those of training, add to the bound."""
FRESH_DECICYCLES, MOST_DECICYCLES = 12, 10**6
LONGEST_STEP_MS, LARGEST_UOHM = 30_000, 2**30


@compiled
def _is_credible(reading: int, sigma: int) -> bool:
    return 0 < sigma <= WORST_SIGMA and LEAST_SHARE <= reading <= MOST_SHARE


@compiled
def _blend(share: int, sigma: int, reading: int, doubt: int, unchecked: bool) -> tuple[int, int]:
    """Readings of one cell share their errors, so the sigmas are averaged as the values are."""
    if share == 0 or (unchecked and abs(reading - share) > 2 * (sigma + doubt)):
        return reading, doubt
    gain = (sigma * sigma << 30) // (sigma * sigma + doubt * doubt)
    share += clip((reading - share) * gain >> 30, -LARGEST_STEP, LARGEST_STEP)
    return share, clip(max(sigma + ((doubt - sigma) * gain >> 30), abs(reading - share) >> 1), 1, LARGEST_SIGMA)


@compiled
def _resistance(limits: Any, known_uOhm: int, before: Ints, now: Ints) -> int:
    """From a step of at least C/4, in the upper half of the voltage range, where it depends least on SOC."""
    change_uV, change_uA = now[RAW_UV] - before[RAW_UV], now[CURRENT_UA] - before[CURRENT_UA]
    upper = min(now[RAW_UV], before[RAW_UV]) >= limits.empty_uV + (limits.full_uV - limits.empty_uV >> 1)
    if (
        abs(change_uA) < limits.rated_uAh >> 2
        or not upper
        or now[PASSED_MS] > LONGEST_STEP_MS
        or (change_uV > 0) != (change_uA > 0)
    ):
        return known_uOhm
    reading = clip(abs(change_uV) * 1_000_000 // abs(change_uA), 1, LARGEST_UOHM)
    if known_uOhm <= 0:
        return reading
    reach = known_uOhm + 16
    return known_uOhm + (clip(reading - known_uOhm, -reach, reach) + 4 >> 3)


@compiled
def _follow(limits: Any, view: Ints, windows: Ints, counts: Ints) -> Ints:
    """The values of OUTPUTS: first as they start, and then after each row of the view."""
    outputs = np.empty((len(view) + 1, len(OUTPUTS)), np.int64)
    outputs[0] = (-1, -1, -1, -1, 0, 0, 0)
    # For each window: how far it misreads this cell, its last reading, and for how much longer that is fresh.
    biases, last, fresh = np.zeros((3, MOST_WINDOWS), np.int64)
    share = sigma = decicycles = drawn_uAh = 0
    resistance_uOhm, unchecked = -1, False
    for row in range(len(view)):
        before, now = view[max(row - 1, 0)], view[row]
        flags = UNFAMILIAR if is_unfamiliar(limits, now) else 0
        loaded = now[CURRENT_UA] < -(limits.rated_uAh // REST_PARTS)
        if now[BROKEN]:
            # Found at work after a break, the cell has a past that the gauge did not see.
            unchecked |= abs(now[CURRENT_UA]) > limits.rated_uAh // REST_PARTS
        elif not flags:
            resistance_uOhm = _resistance(limits, resistance_uOhm, before, now)
        if loaded and not now[BROKEN]:
            tenth_uAh = ((share or ONE) * limits.rated_uAh >> 16) // 10
            drawn_uAh += clip(before[CHARGE_UAH] - now[CHARGE_UAH], 0, tenth_uAh)
            if drawn_uAh >= tenth_uAh:
                drawn_uAh, decicycles = drawn_uAh - tenth_uAh, min(decicycles + 1, MOST_DECICYCLES)
                sigma, fresh = min(sigma + limits.drift, LARGEST_SIGMA), np.maximum(fresh - 1, 0)

        number, reading, doubt = windows[row]
        if _is_credible(reading + biases[number], doubt):
            share, sigma = _blend(share, sigma, reading + biases[number], doubt, unchecked)
            last[number], fresh[number], flags, unchecked = reading, FRESH_DECICYCLES, flags | FROM_WINDOW, False
        reading, doubt = counts[row]
        if _is_credible(reading, doubt):
            share, sigma = _blend(share, sigma, reading, doubt, unchecked)
            flags, unchecked = flags | FROM_COUNT, False
            for number in np.flatnonzero(fresh):
                if doubt <= WORST_SIGMA // 4:
                    missed = reading - last[number] - biases[number]
                    biases[number] = clip(biases[number] + (missed >> 2), -LARGEST_BIAS, LARGEST_BIAS)
                fresh[number] = 0

        bound = (5 * sigma >> 1) + SENSOR_SHARE + (UNFAMILIAR_SHARE if flags & UNFAMILIAR else 0)
        known = (share * limits.rated_uAh >> 16, bound * limits.rated_uAh >> 16, share * FULL_CENTIPERCENT >> 16)
        outputs[row + 1, :3] = known if share else (-1, -1, -1)
        outputs[row + 1, 3:] = (resistance_uOhm, decicycles, flags, sigma)
    return outputs


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    parameters = model.parameters
    limits, view = as_limits(parameters), view_of(parameters.cell, samples, earlier)
    windows = read_windows(limits, parameters.windows, view)
    outputs = _follow(limits, view, windows, count_between_points(limits, parameters.rest_points, view, earlier))

    # Over an unusable sample the outputs hold, but for the flags of a reading.
    usable = np.bincount(view[:, ROW], minlength=len(samples))
    latest = np.cumsum(usable)
    estimates = {name: outputs[latest, i][:, None] for i, name in enumerate(OUTPUTS)}
    estimates["capacity_flags"][usable == 0] &= UNFAMILIAR
    return estimates
