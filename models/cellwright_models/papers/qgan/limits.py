"""The voltage ten seconds ahead, and the largest currents that keep it within the user's limits."""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Bools, Ints, clip, compiled
from cellwright_models.fixed.low_pass import lag_gain, mix
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import is_present
from cellwright_models.papers.qgan.drive import Drive, rate_of
from cellwright_models.papers.qgan.generator import drops, resistances, rested_uV, terms
from cellwright_models.papers.qgan.inversion import Fitted
from cellwright_models.papers.qgan.parameters import AHEAD_S, C_RATE_BITS, GAINS, LAGS_S, SOC_BITS, Parameters
from cellwright_models.papers.qgan.state import FULL

HALVINGS, LEAST_STEP_UV, SIGMAS, TOO_COLD_MDEGC = 6, 10_000, 2, 5000
LEAST_FACTOR, MOST_FACTOR = 288, 2048
"""In Q8: what the model's change of voltage is multiplied by."""


@compiled
def softness(state: State, model_steps_uV: Ints, lowest_uV: Ints, is_broken: Ints) -> Ints:
    """How much further the cell moves on a step of the current than the model does, in Q8."""
    factors = np.empty_like(lowest_uV)
    for i, step_uV in enumerate(model_steps_uV):
        if not is_broken[i] and abs(step_uV) >= LEAST_STEP_UV:
            state.measured_uV = mix(state.measured_uV, (lowest_uV[i] - state.lowest_uV) * np.sign(step_uV), 2048)
            state.modelled_uV = mix(state.modelled_uV, abs(step_uV), 2048)
        state.lowest_uV = lowest_uV[i]
        factor = LEAST_FACTOR * max(state.measured_uV, 0) // max(state.modelled_uV, 1)
        factors[i] = clip(factor, LEAST_FACTOR, MOST_FACTOR)
    return factors


@dataclass(frozen=True)
class Outlook:
    model: Model[Parameters]
    drive: Drive
    fitted: Fitted

    def change_uV(self, frames: Ints, current_uA: Ints) -> tuple[Ints, Ints]:
        """From these frames to the end of ten seconds at a current; and the usual error then."""
        parameters, rate = self.model.parameters, rate_of(self.model.parameters, current_uA)
        targets = np.column_stack([*[rate] * (len(LAGS_S) - 1), np.abs(rate)])
        gains = np.array([lag_gain(AHEAD_S, each) for each in LAGS_S])
        lags = mix(self.drive.lags[frames], targets, gains)  # type: ignore[arg-type]
        soc = (self.fitted.soc[frames] + (rate * ((AHEAD_S << SOC_BITS) // 3600) >> C_RATE_BITS)).clip(0, FULL)
        found = resistances(self.model, soc, self.drive.mdegC[frames], lags)  # type: ignore[arg-type]
        then_uV = rested_uV(parameters, soc) + sum(drops(found, terms(rate, lags)))  # type: ignore[arg-type]
        return then_uV - self.fitted.voltage_uV[frames], found[:, GAINS]

    def largest_uA(self, sign: int, most_uA: Ints, room_uV: Ints, factors: Ints) -> Ints:
        """By halving. The result is a current that was tried and passed, or 0."""

        def passes(frames: Ints, size_uA: Ints) -> Bools:
            change_uV, sigma_uV = self.change_uV(frames, sign * size_uA)
            toward_uV = sign * change_uV
            # Only half of a recovery is counted on.
            toward_uV = np.where(toward_uV > 0, toward_uV * factors[frames] >> 8, toward_uV >> 1)
            return toward_uV + SIGMAS * sigma_uV + self.fitted.doubt_uV[frames] <= room_uV[frames]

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
