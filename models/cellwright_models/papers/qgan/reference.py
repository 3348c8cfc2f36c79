"""The outputs of the voltage model, from its parts."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimators.counter import CHARGE
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, RESTORED, SOC, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import CURRENT, HIGHEST_CELL, LOWEST_CELL, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.papers.qgan.drive import follow, usable
from cellwright_models.papers.qgan.inversion import invert
from cellwright_models.papers.qgan.limits import Outlook, allowed_uA, resistance_ratio
from cellwright_models.papers.qgan.parameters import SOC_BITS, Flag, Parameters
from cellwright_models.papers.qgan.state import FULL, start

INPUTS = (CURRENT, VOLTAGE, TEMPERATURE, LOWEST_CELL, HIGHEST_CELL)
SETTLED_UV: Shared[int] = 5000
"""The gauge has settled once the sigma that its start added has faded to this many microvolts."""
RESTORED_INFORMATION: Shared[int] = 2**33
"""An SOC that is set or restored has this information, which is that of some minutes of readings."""


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters, (current_uA, voltage_uV, mdegC, low_uV, high_uV) = (
        model.parameters,
        (samples.readings[each.name] for each in INPUTS),
    )
    state, before = gauge.qgan if gauge.qgan.has_started else start(gauge.qgan, parameters), gauge.estimate
    model_before_uV = state.model_uV
    rows, drive = follow(parameters, state, samples, earlier)
    fitted, is_usable = invert(model, state, drive), usable(parameters, samples)
    outlook, latest = Outlook(model, drive, fitted), np.searchsorted(rows, np.arange(len(samples)), side="right")

    def held(values: Ints, first: int) -> Ints:
        return np.insert(values, 0, first)[latest]

    # The worst cells are the sample's own voltage, unless it gives both.
    is_pack = (low_uV != 0) | (high_uV != 0)
    is_valid = is_usable & (
        ~is_pack | ((parameters.lowest_uV <= low_uV) & (low_uV <= high_uV) & (high_uV <= parameters.highest_uV))
    )
    low_uV, high_uV = (
        pick(np.where(is_pack & is_valid, each, voltage_uV), voltage_uV)
        for each, pick in ((low_uV, np.minimum), (high_uV, np.maximum))
    )
    model_steps_uV = np.diff(fitted.voltage_uV, prepend=model_before_uV)
    ratios, limits = resistance_ratio(state, model_steps_uV, low_uV[rows], drive.is_broken), {}
    rooms_uV = (parameters.limits.highest_uV - high_uV, low_uV - parameters.limits.lowest_uV)
    for way, (name, sign, most_uA, room_uV) in enumerate(
        zip(("charge", "discharge"), (1, -1), allowed_uA(parameters, mdegC), rooms_uV, strict=True)
    ):
        # Between frames too, a limit falls at once to what this sample allows.
        most_uA = most_uA * (is_valid & (room_uV > 0))
        largest_uA = held(outlook.largest_uA(sign, most_uA[rows], room_uV[rows], ratios), state.limits_uA[way])
        limits[f"{name}_limit_uA"], state.limits_uA[way] = np.minimum(largest_uA, most_uA), largest_uA[-1]

    outside = (drive.mdegC < parameters.coldest_mdegC) | (drive.mdegC > parameters.hottest_mdegC)
    outside = (outside & (parameters.coldest_mdegC <= parameters.hottest_mdegC)) | (
        np.abs(current_uA[rows]) > parameters.seen_uA
    )
    flags = (Flag.OUT_OF_RANGE.value * outside) | (Flag.SETTLING.value * (fitted.start_sigma_uV > SETTLED_UV))
    flags |= Flag.MODEL_MISMATCH.value * (fitted.mismatch > parameters.most_misfit)
    outputs = {
        SOC.name: held((fitted.soc * FULL_CENTIPERCENT + 2 ** (SOC_BITS - 1)) >> SOC_BITS, before.soc_centipercent),
        "soc_flags": held(flags, before.soc_flags & ~Flag.HELD.value) | (Flag.HELD.value * ~is_usable),
        "model_uV": held(np.maximum(fitted.voltage_uV, 0), before.model_uV),
        "ahead_uV": held(
            np.maximum(drive.voltage_uV + outlook.change_uV(np.arange(len(rows)), current_uA[rows])[0], 0),
            before.ahead_uV,
        ),
        **limits,
    }
    return {name: values[:, None] for name, values in outputs.items()}


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    state, centipercent = gauge.qgan, gauge.estimate.soc_centipercent
    if name in (RESTORED, CHARGE):
        # A jump of the coulomb count is no charge.
        state.counted_uAh = gauge.estimate.charge_uAh
    if name in (RESTORED, SOC.name):
        state.soc = max(centipercent, 0) * (FULL // FULL_CENTIPERCENT)
        state.knowledge = 0 if centipercent < 0 else RESTORED_INFORMATION
