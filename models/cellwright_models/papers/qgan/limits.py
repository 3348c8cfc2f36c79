"""The state of power (SOP): the voltage ten seconds ahead, and the largest currents that keep it within limits."""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled
from cellwright_models.fixed.low_pass import mix
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import is_present
from cellwright_models.papers.qgan.drive import Drive, c_rate_of
from cellwright_models.papers.qgan.generator import drops_at, ocv_at, resistances, terms
from cellwright_models.papers.qgan.inversion import Fitted
from cellwright_models.papers.qgan.parameters import (
    AHEAD_S,
    C_RATE_BITS,
    GAINS,
    LAGS,
    LAGS_S,
    SOC_BITS,
    WHOLE_GAIN,
    Parameters,
)
from cellwright_models.papers.qgan.state import FULL

HALVINGS: Shared[int] = 6
"""A limit is found to 1/2^6 of the current that is allowed."""
LEAST_STEP_UV: Shared[int] = 10_000
"""A step of the model's voltage that is under this many microvolts says nothing of resistance."""
STEP_GAIN: Shared[int] = WHOLE_GAIN // 32
"""The measured and the modelled steps are means of about 32 steps."""
SIGMAS: Shared[int] = 2
"""The voltage is kept this many sigmas inside its limits."""
TOO_COLD_MDEGC: Shared[int] = 5000
"""No current is allowed this many millidegrees below the coldest temperature of training."""
RESISTANCE_RATIO_BITS: Shared[int] = 8
"""The fraction bits of the resistance ratio, by which the model's change of voltage is multiplied."""
LEAST_RATIO: Shared[int] = (9 << RESISTANCE_RATIO_BITS) // 8
"""The resistance ratio of a cell that matches the model, which has a margin of an eighth."""
MOST_RATIO: Shared[int] = 8 << RESISTANCE_RATIO_BITS
"""The largest resistance ratio."""
SOC_AHEAD: Shared[int] = (AHEAD_S << SOC_BITS) // 3600
"""The SOC that ten seconds at 1C add."""
AHEAD_GAINS: Shared[tuple[int, ...]] = tuple(
    min((AHEAD_S * WHOLE_GAIN) // (lag_s + AHEAD_S // 2), WHOLE_GAIN) for lag_s in LAGS_S
)
"""The gain of each lag over those ten seconds, by the formula of lag_gain()."""


@compiled
def resistance_ratio(state: State, model_steps_uV: Ints, lowest_uV: Ints, is_broken: Ints) -> Ints:
    """The cell's resistance over the model's, in Q8 and with a margin: how far each moves on a step of the current."""
    ratios = np.empty_like(lowest_uV)
    for i, step_uV in enumerate(model_steps_uV):
        if not is_broken[i] and abs(step_uV) >= LEAST_STEP_UV:
            state.measured_uV = mix(state.measured_uV, (lowest_uV[i] - state.lowest_uV) * np.sign(step_uV), STEP_GAIN)
            state.modelled_uV = mix(state.modelled_uV, abs(step_uV), STEP_GAIN)
        state.lowest_uV = lowest_uV[i]
        ratio = LEAST_RATIO * max(state.measured_uV, 0) // max(state.modelled_uV, 1)
        ratios[i] = clip(ratio, LEAST_RATIO, MOST_RATIO)
    return ratios


@dataclass(frozen=True)
class Outlook:
    model: Model[Parameters]
    drive: Drive
    fitted: Fitted

    def change_uV(self, frames: Ints, current_uA: Ints) -> tuple[Ints, Ints]:
        """From these frames to the end of ten seconds at a current; and the model's sigma then."""
        parameters, c_rate = self.model.parameters, c_rate_of(self.model.parameters, current_uA)
        targets = np.column_stack([*[c_rate] * (LAGS - 1), np.abs(c_rate)])
        lags = mix(self.drive.lags[frames], targets, np.array(AHEAD_GAINS))  # type: ignore[arg-type]
        soc = (self.fitted.soc[frames] + ((c_rate * SOC_AHEAD) >> C_RATE_BITS)).clip(0, FULL)
        found = resistances(self.model, soc, self.drive.mdegC[frames], lags)  # type: ignore[arg-type]
        then_uV = ocv_at(parameters, soc) + sum(drops_at(found, terms(c_rate, lags)))  # type: ignore[arg-type]
        return then_uV - self.fitted.voltage_uV[frames], found[:, GAINS]

    def largest_uA(self, sign: int, most_uA: Ints, room_uV: Ints, ratios: Ints) -> Ints:
        """By halving. The result is a current that was tried and passed, or 0."""

        def passes(frames: Ints, size_uA: Ints) -> Bools:
            change_uV, sigma_uV = self.change_uV(frames, sign * size_uA)
            toward_uV = sign * change_uV
            # Only half of a recovery is counted on.
            toward_uV = np.where(toward_uV > 0, (toward_uV * ratios[frames]) >> RESISTANCE_RATIO_BITS, toward_uV >> 1)
            return toward_uV + SIGMAS * sigma_uV + self.fitted.start_sigma_uV[frames] <= room_uV[frames]

        found_uA, frames = most_uA.copy(), np.flatnonzero(most_uA)
        frames = frames[~passes(frames, most_uA[frames])]
        found_uA[frames] = 0
        for halving in range(1, HALVINGS + 1):
            tried_uA = found_uA[frames] + (most_uA[frames] >> halving)
            found_uA[frames] = np.where(passes(frames, tried_uA), tried_uA, found_uA[frames])
        return found_uA


def allowed_uA(parameters: Parameters, mdegC: Ints) -> tuple[Ints, Ints]:
    """To charge and to discharge, by the table, and no more than training saw. Outside either, none."""
    if not parameters.limits.table:
        return 0 * mdegC, 0 * mdegC
    rows = np.array([tuple(each.model_dump().values()) for each in parameters.limits.table])
    inside = is_present(mdegC) & (rows[0, 0] <= mdegC) & (mdegC <= rows[-1, 0])
    if parameters.coldest_mdegC <= parameters.hottest_mdegC:
        inside &= mdegC >= parameters.coldest_mdegC - TOO_COLD_MDEGC
    row, mdegC = np.searchsorted(rows[1:-1, 0], mdegC), mdegC.clip(rows[0, 0], rows[-1, 0])
    low, high = rows[row], rows[row + 1]
    between = (low[:, 1:] * (high[:, :1] - mdegC[:, None]) + high[:, 1:] * (mdegC[:, None] - low[:, :1])) // (
        high - low
    )[:, :1]
    charge_uA, discharge_uA = np.minimum(between, parameters.seen_uA).T * inside
    return charge_uA, discharge_uA
