"""SOC by weighted least squares between the modelled and the measured voltage, over a window that fades.

The unknown is one offset to the counted charge. Each frame takes a Gauss-Newton step, with the slope between the two
nearest knots of SOC, and a weight from the generator's own usual error there.
"""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.fixed.low_pass import lag_gain, mix, share
from cellwright_models.fixed.ratios import ratio
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import State
from cellwright_models.papers.qgan.drive import Drive
from cellwright_models.papers.qgan.generator import PART_BITS, drops, resistances, terms
from cellwright_models.papers.qgan.parameters import GAINS, KNOT_BITS, KNOTS, LAGS_S, SOC_BITS, Parameters
from cellwright_models.papers.qgan.state import FULL

LARGEST_STEP, FIRST_STEPS = FULL // 10, 12
WINDOW_MS, MISFIT_MS, SETTLING_MS, LONGEST_STEP_MS = 3_000_000, 300_000, 60_000, 60_000
LEAST_RISE_UV = 3000
CHUNK_FRAMES, NEAR_KNOTS = 512, 2


class Fitted(NamedTuple):
    """A row for each frame."""

    soc: Ints
    voltage_uV: Ints
    """The model's, before this frame's step."""
    doubt_uV: Ints
    """Added to the usual error for a while after the start."""
    misfit: Ints


@compiled
def _invert(state: State, frames: Ints, table: Ints, first_knot: int, ocv_uV: Ints, fitted: Ints) -> int:
    """`table` has both drops and the usual error, by frame and knot. It stops at a frame whose knots are not there."""
    soc, carried_uV, doubt_uV, misfit, knowledge = (
        state.soc,
        state.carried_uV,
        state.doubt_uV,
        state.misfit,
        state.knowledge,
    )
    for i, (waited_ms, moved, is_broken, measured_uV) in enumerate(frames):
        now, is_first = clip(soc + moved, 0, FULL), knowledge == 0
        if not 0 <= min(now >> PART_BITS, KNOTS - 2) - first_knot < table.shape[1] - 1:
            return i
        step_ms = min(waited_ms, LONGEST_STEP_MS)
        doubt_uV = doubt_uV * (2**16 - lag_gain(waited_ms, SETTLING_MS)) >> 16
        knowledge -= (knowledge >> 16) * share(step_ms, WINDOW_MS)
        knowledge = knowledge >> 4 if is_broken else knowledge
        for _ in range(FIRST_STEPS if is_first else 1):
            knot = min(now >> PART_BITS, KNOTS - 2)
            part, low, high = (
                now - (knot << PART_BITS) >> PART_BITS - 16,
                table[i, knot - first_knot],
                table[i, knot - first_knot + 1],
            )
            carried = mix(
                carried_uV, mix(low[1], high[1], part), 2**16 if is_first else lag_gain(waited_ms, 1000 * LAGS_S[0])
            )
            model_uV = mix(ocv_uV[knot] + low[0], ocv_uV[knot + 1] + high[0], part) + carried
            rested_uV = ocv_uV[knot + 1] - ocv_uV[knot]
            rise_uV = max(rested_uV + high[0] + high[1] - low[0] - low[1], rested_uV >> 1, LEAST_RISE_UV)
            error_uV, sigma_uV = measured_uV - model_uV, low[2] + doubt_uV
            weight = clip((rise_uV << KNOT_BITS + 4) // sigma_uV, 1, 2**15) ** 2
            knowledge = weight if is_first else knowledge + weight
            step = min((abs(error_uV) << PART_BITS) // rise_uV, FULL) * ratio(weight, knowledge) >> 30
            now = clip(now + min(step, LARGEST_STEP) * np.sign(error_uV), 0, FULL)
        misfit = mix(misfit, min((abs(error_uV) << 16) // sigma_uV, 2**22), share(step_ms, MISFIT_MS))
        soc, carried_uV = now, carried
        fitted[i] = (soc, model_uV, doubt_uV, misfit)
        state.soc, state.carried_uV, state.doubt_uV, state.misfit = soc, carried_uV, doubt_uV, misfit
        state.knowledge, state.model_uV = knowledge, model_uV
    return len(frames)


def invert(model: Model[Parameters], state: State, drive: Drive) -> Fitted:
    """The network is run on many frames at once, at the knots around the estimate. The chip runs it at two."""
    parameters, count = model.parameters, len(drive.rate)
    moved = (drive.moved_uAh * parameters.charge_gain >> 44 - SOC_BITS).clip(-FULL, FULL)
    frames = np.column_stack([drive.waited_ms, moved, drive.is_broken, drive.voltage_uV])
    fitted, multiplied = np.empty((count, len(Fitted._fields)), np.int64), terms(drive.rate, drive.lags)
    # The loads that the network may be run on: the one from before these frames, and then each frame's.
    mdegC = np.insert(drive.mdegC, 0, state.refreshed.mdegC)
    lags = np.insert(drive.lags, 0, state.refreshed.lags, axis=0)
    refreshed = np.maximum.accumulate(np.arange(1, count + 1) * drive.refreshes)
    start = 0
    while start < count:
        middle = min(np.clip(state.soc + moved[start], 0, FULL) >> PART_BITS, KNOTS - 2)
        if state.knowledge:
            knots = np.arange(max(middle - NEAR_KNOTS, 0), min(middle + NEAR_KNOTS + 2, KNOTS))
            chunk = slice(start, start + CHUNK_FRAMES)
        else:
            knots, chunk = np.arange(KNOTS), slice(start, start + 1)
        sources, which = np.unique(refreshed[chunk], return_inverse=True)
        each = np.repeat(sources, len(knots))
        found = resistances(model, np.tile(knots << PART_BITS, len(sources)), mdegC[each], lags[each])
        found = found.reshape(len(sources), len(knots), -1)[which]
        table = np.stack([*drops(found, multiplied[chunk, None]), found[..., GAINS]], axis=2)
        start += _invert(state, frames[chunk], table, knots[0], np.array(parameters.ocv_uV), fitted[chunk])
    latest = refreshed.max(initial=0)
    state.refreshed.mdegC, state.refreshed.lags[:] = mdegC[latest], lags[latest]
    return Fitted(*fitted.T)
