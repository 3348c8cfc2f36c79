"""The outputs of the voltage model, from its parts."""

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimator import FULL_CENTIPERCENT, SOC, Estimates, Model
from cellwright_models.pack.inputs import HIGHEST_CELL, LOWEST_CELL
from cellwright_models.qgan.drive import follow, usable
from cellwright_models.qgan.inversion import invert
from cellwright_models.qgan.limits import Outlook, allowed_uA, softness
from cellwright_models.qgan.parameters import SOC_BITS, Flag, Parameters
from cellwright_models.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples

INPUTS = (CURRENT, VOLTAGE, TEMPERATURE, LOWEST_CELL, HIGHEST_CELL)
SETTLED_UV = 5000


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    parameters, (current_uA, voltage_uV, mdegC, low_uV, high_uV) = (
        model.parameters,
        (samples.readings[each.name] for each in INPUTS),
    )
    rows, drive = follow(parameters, samples, earlier)
    fitted, is_usable = invert(model, drive), usable(parameters, samples)
    outlook, latest = Outlook(model, drive, fitted), np.searchsorted(rows, np.arange(len(samples)), side="right")

    def held(values: Ints, before: int = 0) -> Ints:
        return np.insert(values, 0, before)[latest]

    # The worst cells are the sample's own voltage, unless it gives both.
    is_pack = (low_uV != 0) | (high_uV != 0)
    is_valid = is_usable & (
        ~is_pack | ((parameters.lowest_uV <= low_uV) & (low_uV <= high_uV) & (high_uV <= parameters.highest_uV))
    )
    low_uV, high_uV = (
        pick(np.where(is_pack & is_valid, each, voltage_uV), voltage_uV)
        for each, pick in ((low_uV, np.minimum), (high_uV, np.maximum))
    )
    factors, limits = softness(fitted.voltage_uV, low_uV[rows], drive.is_broken), {}
    rooms_uV = (parameters.limits.highest_uV - high_uV, low_uV - parameters.limits.lowest_uV)
    for name, sign, most_uA, room_uV in zip(
        ("charge", "discharge"), (1, -1), allowed_uA(parameters, mdegC), rooms_uV, strict=True
    ):
        # Between frames too, a limit falls at once to what this sample allows.
        most_uA = most_uA * (is_valid & (room_uV > 0))
        limits[f"{name}_limit_uA"] = np.minimum(
            held(outlook.largest_uA(sign, most_uA[rows], room_uV[rows], factors)), most_uA
        )

    outside = (drive.mdegC < parameters.coldest_mdegC) | (drive.mdegC > parameters.hottest_mdegC)
    outside = (outside & (parameters.coldest_mdegC <= parameters.hottest_mdegC)) | (
        np.abs(current_uA[rows]) > parameters.seen_uA
    )
    flags = Flag.OUT_OF_RANGE.value * outside | Flag.SETTLING.value * (fitted.doubt_uV > SETTLED_UV)
    flags |= Flag.UNLIKE_ITSELF.value * (fitted.misfit > parameters.most_misfit)
    outputs = {
        SOC.name: held(fitted.soc * FULL_CENTIPERCENT + 2 ** (SOC_BITS - 1) >> SOC_BITS, -1),
        "soc_flags": held(flags) | Flag.HELD.value * ~is_usable,
        "model_uV": held(np.maximum(fitted.voltage_uV, 0), -1),
        "ahead_uV": held(
            np.maximum(drive.voltage_uV + outlook.change_uV(np.arange(len(rows)), current_uA[rows])[0], 0), -1
        ),
        **limits,
    }
    return {name: values[:, None] for name, values in outputs.items()}
