"""The generator as the chip runs it: V(s) = OCV(SOC(s)) + R(s) I(s) + U(s), where U(s) carries on from V(s - 1).

The network gives the resistances. As they multiply the rate and its lags, a cell at rest reads its OCV exactly.
"""

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.fixed.low_pass import lag_gain, mix
from cellwright_models.gauge.estimator import Model
from cellwright_models.logs.samples import is_present
from cellwright_models.network.interpreter import run_graph
from cellwright_models.papers.qgan.drive import Drive
from cellwright_models.papers.qgan.parameters import (
    C_RATE_BITS,
    GAINS,
    KNOT_BITS,
    KNOTS,
    LAGS_S,
    LEAST_SIGMA_V,
    NETWORK,
    SOC_BITS,
    Parameters,
)

DIRECT, LARGEST_DROP_UV = 2, 2**24
"""The first two terms act at once. The others pass through U."""
PART_BITS = SOC_BITS - KNOT_BITS


def network_inputs(parameters: Parameters, soc: Ints, mdegC: Ints, lags: Ints) -> Ints:
    """An unknown temperature is taken for the middle one."""
    middles = np.array(parameters.middles)
    values = np.column_stack([soc >> SOC_BITS - C_RATE_BITS, np.where(is_present(mdegC), mdegC, middles[1]), lags])
    reaches = np.array(parameters.reaches)
    return ((values - middles) * np.array(parameters.gains) >> 20).clip(-reaches, reaches)


def resistances(model: Model[Parameters], soc: Ints, mdegC: Ints, lags: Ints) -> Ints:
    """In microvolts at a rate of 1; and last, the usual error."""
    outputs = run_graph(model.networks[NETWORK], [network_inputs(model.parameters, soc, mdegC, lags)])[0]
    found = np.abs(outputs) * model.parameters.output_gain >> 8
    found[:, GAINS] += round(1e6 * LEAST_SIGMA_V)
    return found


def terms(rate: Ints, lags: Ints) -> Ints:
    """What each resistance multiplies. The second saturates, as the drop over an electrode's surface does."""
    saturated = np.sign(rate) * ((np.abs(rate) << C_RATE_BITS) // (2**C_RATE_BITS + 2 * np.abs(rate)))
    return np.column_stack([rate, saturated, rate, saturated, lags[:, 1:5]])


def drops(found: Ints, terms: Ints) -> tuple[Ints, Ints]:
    """The direct one, and that toward which U moves."""
    products = found[..., :GAINS] * terms
    direct, lagged = (each.sum(axis=-1) >> C_RATE_BITS for each in (products[..., :DIRECT], products[..., DIRECT:]))
    return direct.clip(-LARGEST_DROP_UV, LARGEST_DROP_UV), lagged.clip(-LARGEST_DROP_UV, LARGEST_DROP_UV)


def rested_uV(parameters: Parameters, soc: Ints) -> Ints:
    ocv_uV, knot = np.array(parameters.ocv_uV), np.minimum(soc >> PART_BITS, KNOTS - 2)
    return mix(ocv_uV[knot], ocv_uV[knot + 1], soc - (knot << PART_BITS) >> PART_BITS - 16)  # type: ignore[return-value]


@compiled
def _carried(targets_uV: Ints, waited_ms: Ints) -> Ints:
    carried_uV, now_uV = np.empty_like(targets_uV), 0
    for i, target_uV in enumerate(targets_uV):
        now_uV = carried_uV[i] = mix(now_uV, target_uV, lag_gain(waited_ms[i], 1000 * LAGS_S[0]))
    return carried_uV


def roll_out(model: Model[Parameters], drive: Drive, soc: Ints) -> Ints:
    """The voltage of each frame, free-running: no measured voltage goes in."""
    direct, lagged = drops(resistances(model, soc, drive.mdegC, drive.lags), terms(drive.rate, drive.lags))
    return rested_uV(model.parameters, soc) + direct + _carried(lagged, drive.waited_ms)
