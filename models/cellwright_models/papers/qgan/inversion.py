"""SOC by weighted least squares between the modelled and the measured voltage, over a window that fades.

The unknown is one offset to the counted charge. Each frame takes a Gauss-Newton step, with the slope between the two
nearest knots of SOC, and a weight from the generator's own sigma there.
"""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.fixed.ratios import ratio
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.papers.qgan.drive import Drive
from cellwright_models.papers.qgan.generator import drops_at, knot_of, part_of, resistances, terms
from cellwright_models.papers.qgan.parameters import (
    CHARGE_GAIN_BITS,
    GAINS,
    KNOT_BITS,
    KNOTS,
    LAG_GAIN_BITS,
    MISMATCH_BITS,
    PART_BITS,
    QUICK_MS,
    SOC_BITS,
    WHOLE_GAIN,
    Parameters,
)
from cellwright_models.papers.qgan.state import FULL

LARGEST_STEP: Shared[int] = FULL // 10
"""One step moves SOC by at most this, which is 10 points."""
FIRST_STEPS: Shared[int] = 12
"""The first frame takes this many steps, which can cross the whole range of SOC."""
WINDOW_MS: Shared[int] = 3_000_000
"""The time constant with which the information fades, in milliseconds."""
MISMATCH_MS: Shared[int] = 300_000
"""The time constant of the model mismatch, in milliseconds."""
SETTLING_MS: Shared[int] = 60_000
"""The time constant with which the sigma that a start adds fades, in milliseconds."""
LONGEST_STEP_MS: Shared[int] = 60_000
"""One frame fades the information and the mismatch by at most this many milliseconds."""
BREAK_BITS: Shared[int] = 4
"""After a break, in which charge may have been missed, 1/2^4 of the information is kept."""
LEAST_RISE_UV: Shared[int] = 3000
"""The voltage is taken to rise by at least this many microvolts from one knot to the next."""
SHARPNESS_BITS: Shared[int] = KNOT_BITS + 4
"""The rise between knots over the sigma, shifted left by this, is the sigmas from empty to full in Q4."""
MOST_SHARPNESS: Shared[int] = 2**15
"""The sharpness is limited to this, so that its square fits an int32."""
RATIO_BITS: Shared[int] = 30
"""The fraction bits of a frame's part of the information."""
MOST_MISMATCH: Shared[int] = 64 << MISMATCH_BITS
"""One frame's innovation counts for at most 64 sigmas."""
CHUNK_FRAMES, NEAR_KNOTS = 512, 2
"""The reference runs the network for this many frames at once, and this many knots either side of the estimate."""
DIRECT_UV, LAGGED_UV, SIGMA_UV = range(3)
"""What the model gives for one frame at one knot: both drops, and the sigma of its voltage."""


class Fitted(NamedTuple):
    """A row for each frame."""

    soc: Ints
    voltage_uV: Ints
    """The model's, before this frame's step."""
    start_sigma_uV: Ints
    """Added to the model's sigma for a while after the start."""
    mismatch: Ints
    """The innovation's running magnitude, in Q16 sigmas."""


@compiled
def _step(
    state: State, by_knot: Ints, first_knot: int, ocv_uV: Ints, waited_ms: int, measured_uV: int, is_first: bool
) -> int:
    """One Gauss-Newton step. Returns the innovation's magnitude, in Q16 sigmas."""
    knot, part = knot_of(state.soc), part_of(state.soc)
    low, high = by_knot[knot - first_knot], by_knot[knot - first_knot + 1]
    gain = WHOLE_GAIN if is_first else lag_gain(waited_ms, QUICK_MS)
    state.carried_uV = mix(state.carried_uV, mix(low[LAGGED_UV], high[LAGGED_UV], part), gain)
    state.model_uV = mix(ocv_uV[knot] + low[DIRECT_UV], ocv_uV[knot + 1] + high[DIRECT_UV], part) + state.carried_uV

    ocv_rise_uV = ocv_uV[knot + 1] - ocv_uV[knot]
    loaded_rise_uV = ocv_rise_uV + high[DIRECT_UV] + high[LAGGED_UV] - low[DIRECT_UV] - low[LAGGED_UV]
    rise_uV = max(loaded_rise_uV, ocv_rise_uV >> 1, LEAST_RISE_UV)
    innovation_uV, sigma_uV = measured_uV - state.model_uV, low[SIGMA_UV] + state.doubt_uV
    weight = clip((rise_uV << SHARPNESS_BITS) // sigma_uV, 1, MOST_SHARPNESS) ** 2
    state.knowledge = weight if is_first else state.knowledge + weight
    whole = min((abs(innovation_uV) << PART_BITS) // rise_uV, FULL)
    size = min((whole * ratio(weight, state.knowledge)) >> RATIO_BITS, LARGEST_STEP)
    state.soc = clip(state.soc + size * np.sign(innovation_uV), 0, FULL)
    return min((abs(innovation_uV) << MISMATCH_BITS) // sigma_uV, MOST_MISMATCH)


@compiled
def _invert(state: State, frames: Ints, table: Ints, first_knot: int, ocv_uV: Ints, fitted: Ints) -> int:
    """`table` is by frame and knot. It stops at a frame whose knots are not there, and returns the frames done."""
    for i, (waited_ms, moved, is_broken, measured_uV) in enumerate(frames):
        counted, is_first = clip(state.soc + moved, 0, FULL), state.knowledge == 0
        if not 0 <= knot_of(counted) - first_knot < table.shape[1] - 1:
            return i
        step_ms, state.soc = min(waited_ms, LONGEST_STEP_MS), counted
        state.doubt_uV = (state.doubt_uV * (WHOLE_GAIN - lag_gain(waited_ms, SETTLING_MS))) >> LAG_GAIN_BITS
        state.knowledge -= (state.knowledge >> LAG_GAIN_BITS) * share(step_ms, WINDOW_MS)
        state.knowledge >>= BREAK_BITS if is_broken else 0
        for _ in range(FIRST_STEPS if is_first else 1):
            mismatch = _step(state, table[i], first_knot, ocv_uV, waited_ms, measured_uV, is_first)
        state.misfit = mix(state.misfit, mismatch, share(step_ms, MISMATCH_MS))
        fitted[i] = (state.soc, state.model_uV, state.doubt_uV, state.misfit)
    return len(frames)


def invert(model: Model[Parameters], state: State, drive: Drive) -> Fitted:
    """The network is run on many frames at once, at the knots around the estimate. The chip runs it at two."""
    parameters, count = model.parameters, len(drive.c_rate)
    moved = ((drive.moved_uAh * parameters.charge_gain) >> (CHARGE_GAIN_BITS - SOC_BITS)).clip(-FULL, FULL)
    frames = np.column_stack([drive.waited_ms, moved, drive.is_broken, drive.voltage_uV])
    fitted, multiplied = np.empty((count, len(Fitted._fields)), np.int64), terms(drive.c_rate, drive.lags)
    # The loads that the network may be run on: the one from before these frames, and then each frame's.
    mdegC = np.insert(drive.mdegC, 0, state.refreshed.mdegC)
    lags = np.insert(drive.lags, 0, state.refreshed.lags, axis=0)
    refreshed = np.maximum.accumulate(np.arange(1, count + 1) * drive.refreshes)
    start = 0
    while start < count:
        middle = knot_of(np.clip(state.soc + moved[start], 0, FULL))
        if state.knowledge:
            knots = np.arange(max(middle - NEAR_KNOTS, 0), min(middle + NEAR_KNOTS + 2, KNOTS))
            chunk = slice(start, start + CHUNK_FRAMES)
        else:
            knots, chunk = np.arange(KNOTS), slice(start, start + 1)
        sources, which = np.unique(refreshed[chunk], return_inverse=True)
        each = np.repeat(sources, len(knots))
        found = resistances(model, np.tile(knots << PART_BITS, len(sources)), mdegC[each], lags[each])
        found = found.reshape(len(sources), len(knots), -1)[which]
        table = np.stack([*drops_at(found, multiplied[chunk, None]), found[..., GAINS]], axis=2)
        start += _invert(state, frames[chunk], table, knots[0], np.array(parameters.ocv_uV), fitted[chunk])
    latest = refreshed.max(initial=0)
    state.refreshed.mdegC, state.refreshed.lags[:] = mdegC[latest], lags[latest]
    return Fitted(*fitted.T)
