"""The capacity estimator as the chip runs it: readings from windows and counts are blended, each by how sure it is."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators.capacity.parameters import (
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
from cellwright_models.estimators.capacity.points import REST_PARTS, count_between_points
from cellwright_models.estimators.capacity.view import (
    BROKEN,
    CHARGE_UAH,
    CURRENT_UA,
    PASSED_MS,
    RAW_UV,
    ROW,
    is_unfamiliar,
    share_of,
    view_of,
)
from cellwright_models.estimators.capacity.windows import read_windows
from cellwright_models.estimators.counter import CHARGE
from cellwright_models.gauge.estimator import CAPACITY, FULL_CENTIPERCENT, RESTORED, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import Samples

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
SET_SIGMA = ONE // 50
BIASES = tuple(f"window_bias_{k}" for k in range(MOST_WINDOWS))
# Places in a row of OUTPUTS.
CAPACITY_UAH, BOUND_UAH, HEALTH, RESISTANCE_UOHM, DECICYCLES, FLAGS, SIGMA = range(len(OUTPUTS))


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
def _in_uAh(limits: Any, share: int) -> int:
    return share * limits.rated_uAh >> 16


@compiled
def _adopt(state: State, limits: Any, capacity_uAh: int, shown: Ints) -> None:
    """Works out all that follows from the share and from the capacity that stands for it."""
    shown[CAPACITY_UAH] = capacity_uAh if state.share else -1
    shown[HEALTH] = state.share * FULL_CENTIPERCENT >> 16 if state.share else -1
    state.tenth_uAh = (capacity_uAh if state.share else limits.rated_uAh) // 10


@compiled
def _publish_bound(state: State, limits: Any, shown: Ints) -> None:
    bound = (5 * state.sigma >> 1) + SENSOR_SHARE + (UNFAMILIAR_SHARE if shown[FLAGS] & UNFAMILIAR else 0)
    shown[BOUND_UAH], shown[SIGMA] = _in_uAh(limits, bound) if state.share else -1, state.sigma


@compiled
def _take(state: State, limits: Any, reading: int, doubt: int, shown: Ints) -> None:
    state.share, state.sigma = _blend(state.share, state.sigma, reading, doubt, state.unchecked > 0)
    state.unchecked = False
    _adopt(state, limits, _in_uAh(limits, state.share), shown)


@compiled
def _count_cycles(state: State, limits: Any, drawn_uAh: int, shown: Ints) -> None:
    state.drawn_uAh += clip(drawn_uAh, 0, state.tenth_uAh)
    if state.drawn_uAh >= state.tenth_uAh:
        state.drawn_uAh -= state.tenth_uAh
        state.sigma = min(state.sigma + limits.drift, LARGEST_SIGMA)
        state.fresh[:] = np.maximum(state.fresh - 1, 0)
        shown[DECICYCLES] = min(shown[DECICYCLES] + 1, MOST_DECICYCLES)


@compiled
def _calibrate(state: State, reading: int, doubt: int) -> None:
    """A sure count shows how far each window that was read in the same cycle was out."""
    for number in np.flatnonzero(state.fresh):
        if doubt <= WORST_SIGMA // 4:
            missed = reading - state.last[number] - state.biases[number]
            state.biases[number] = clip(state.biases[number] + (missed >> 2), -LARGEST_BIAS, LARGEST_BIAS)
        state.fresh[number] = 0


@compiled
def _follow(state: State, shown: Ints, limits: Any, windows_id: int, view: Ints, windows: Ints, counts: Ints) -> Ints:
    """The values of OUTPUTS after each row of the view. `shown` starts as those of its first."""
    outputs = np.empty((len(view), len(OUTPUTS)), np.int64)
    outputs[0] = shown
    for row in range(1, len(view)):
        before, now = view[row - 1], view[row]
        flags = UNFAMILIAR if is_unfamiliar(limits, now) else 0
        if now[BROKEN]:
            # Found at work after a break, the cell has a past that the gauge did not see.
            state.unchecked |= abs(now[CURRENT_UA]) > limits.rated_uAh // REST_PARTS
            state.tenth_uAh = state.tenth_uAh or limits.rated_uAh // 10
        elif not flags:
            shown[RESISTANCE_UOHM] = _resistance(limits, shown[RESISTANCE_UOHM], before, now)
        if now[CURRENT_UA] < -(limits.rated_uAh // REST_PARTS) and not now[BROKEN]:
            _count_cycles(state, limits, before[CHARGE_UAH] - now[CHARGE_UAH], shown)

        number, reading, doubt = windows[row]
        if _is_credible(reading + state.biases[number], doubt):
            _take(state, limits, reading + state.biases[number], doubt, shown)
            state.last[number], state.fresh[number], flags = reading, FRESH_DECICYCLES, flags | FROM_WINDOW
        reading, doubt = counts[row]
        if _is_credible(reading, doubt):
            _take(state, limits, reading, doubt, shown)
            _calibrate(state, reading, doubt)
            state.windows_id, flags = windows_id, flags | FROM_COUNT
        shown[FLAGS] = flags
        _publish_bound(state, limits, shown)
        outputs[row] = shown
    return outputs


def _shown(gauge: State) -> Ints:
    return np.array([*(gauge.estimate[name] for name in OUTPUTS[:SIGMA]), gauge.capacity.sigma])


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters, state = model.parameters, gauge.capacity
    limits, view = as_limits(parameters), view_of(parameters.cell, state, samples, earlier)
    windows = read_windows(state.passage, limits, parameters.windows, view)
    counts = count_between_points(state.points, limits, parameters.rest_points, view, earlier)
    outputs = _follow(state, _shown(gauge), limits, parameters.windows_id, view, windows, counts)

    # Over an unusable sample the outputs hold, but for the flags of a reading.
    usable = np.bincount(view[1:, ROW], minlength=len(samples))
    latest = np.cumsum(usable)
    estimates = {name: outputs[latest, i][:, None] for i, name in enumerate(OUTPUTS)}
    estimates["capacity_flags"][usable == 0] &= UNFAMILIAR
    return estimates


def _credible_uAh(limits: Any, capacity_uAh: int) -> int:
    return clip(capacity_uAh, _in_uAh(limits, LEAST_SHARE), _in_uAh(limits, MOST_SHARE))


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """A capacity must be one that the cell can have, a sigma needs a capacity, and a bias needs its window."""
    if name == CAPACITY.name:
        return value in (-1, _credible_uAh(as_limits(model.parameters), value))
    if name == "capacity_sigma":
        return gauge.capacity.share != 0
    return name not in BIASES[len(model.parameters.windows) :]


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    state, limits, shown, restored = gauge.capacity, as_limits(model.parameters), _shown(gauge), name == RESTORED
    if restored or name == CHARGE:
        # The counter has jumped, so nothing that was being counted holds.
        state.running, state.away_s, state.points.held.sigma = False, -1, 0
    if restored or name == CAPACITY.name:
        capacity_uAh = _credible_uAh(limits, shown[CAPACITY_UAH])
        state.share = share_of(limits, capacity_uAh) if shown[CAPACITY_UAH] > 0 else 0
        state.sigma, state.unchecked = state.sigma if restored else SET_SIGMA, True
        _adopt(state, limits, capacity_uAh, shown)
    if name in BIASES:
        state.windows_id = model.parameters.windows_id
    elif (restored or name == "windows_id") and state.windows_id != model.parameters.windows_id:
        state.biases[:] = 0
    _publish_bound(state, limits, shown)
    for output, value in zip(OUTPUTS[:SIGMA], shown, strict=False):
        gauge.estimate[output] = value
