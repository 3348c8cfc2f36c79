"""The generator as the chip runs it: V(s) = OCV(SOC(s)) + R(s) I(s) + U(s), where U(s) carries on from V(s - 1).

The network gives the resistances. As they multiply the C-rate and its lags, a cell at rest reads its OCV exactly.
"""

from typing import Any

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.fixed.low_pass import lag_gain, mix
from cellwright_models.gauge.estimator import Model
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import is_present
from cellwright_models.network.interpreter import run_graph
from cellwright_models.papers.qgan.drive import Drive
from cellwright_models.papers.qgan.parameters import (
    C_RATE_BITS,
    GAINS,
    INPUT_GAIN_BITS,
    KNOTS,
    LAG_GAIN_BITS,
    LEAST_SIGMA_UV,
    NETWORK,
    OUTPUT_GAIN_BITS,
    PART_BITS,
    QUICK_MS,
    SOC_BITS,
    Parameters,
)

DIRECT = 2
"""The first two terms act at once. The others pass through the polarisation U."""
LARGEST_DROP_UV: Shared[int] = 2**24
"""A drop is limited to this many microvolts either way, so that sums of drops fit an int32."""


def network_inputs(parameters: Parameters, soc: Ints, mdegC: Ints, lags: Ints) -> Ints:
    """An unknown temperature is taken for the middle one."""
    middles = np.array(parameters.middles)
    values = np.column_stack([soc >> (SOC_BITS - C_RATE_BITS), np.where(is_present(mdegC), mdegC, middles[1]), lags])
    reaches = np.array(parameters.reaches)
    return (((values - middles) * np.array(parameters.gains)) >> INPUT_GAIN_BITS).clip(-reaches, reaches)


def resistances(model: Model[Parameters], soc: Ints, mdegC: Ints, lags: Ints) -> Ints:
    """In microvolts at 1C; and last, the sigma of the voltage."""
    outputs = run_graph(model.networks[NETWORK], [network_inputs(model.parameters, soc, mdegC, lags)])[0]
    found = (np.abs(outputs) * model.parameters.output_gain) >> OUTPUT_GAIN_BITS
    found[:, GAINS] += LEAST_SIGMA_UV
    return found


def terms(c_rate: Ints, lags: Ints) -> Ints:
    """What each resistance multiplies. The second saturates, as the drop over an electrode's surface does."""
    saturated = np.sign(c_rate) * ((np.abs(c_rate) << C_RATE_BITS) // (2**C_RATE_BITS + 2 * np.abs(c_rate)))
    return np.column_stack([c_rate, saturated, c_rate, saturated, lags[:, 1:5]])


def drops_at(found: Ints, terms: Ints) -> tuple[Ints, Ints]:
    """The direct one, and that toward which U moves."""
    products = found[..., :GAINS] * terms
    direct, lagged = (each.sum(axis=-1) >> C_RATE_BITS for each in (products[..., :DIRECT], products[..., DIRECT:]))
    return direct.clip(-LARGEST_DROP_UV, LARGEST_DROP_UV), lagged.clip(-LARGEST_DROP_UV, LARGEST_DROP_UV)


@compiled
def knot_of(soc: Any) -> Any:
    """The knot at or below an SOC, or those of an array. It is never the last."""
    return np.minimum(soc >> PART_BITS, KNOTS - 2)


@compiled
def part_of(soc: Any) -> Any:
    """The way from that knot to the next, in Q16."""
    return (soc - (knot_of(soc) << PART_BITS)) >> (PART_BITS - LAG_GAIN_BITS)


def ocv_at(parameters: Parameters, soc: Ints) -> Ints:
    """The open-circuit voltage, in microvolts."""
    ocv_uV, knot = np.array(parameters.ocv_uV), knot_of(soc)
    return mix(ocv_uV[knot], ocv_uV[knot + 1], part_of(soc))  # type: ignore[return-value]


@compiled
def _carried(targets_uV: Ints, waited_ms: Ints) -> Ints:
    carried_uV, now_uV = np.empty_like(targets_uV), 0
    for i, target_uV in enumerate(targets_uV):
        now_uV = carried_uV[i] = mix(now_uV, target_uV, lag_gain(waited_ms[i], QUICK_MS))
    return carried_uV


def roll_out(model: Model[Parameters], drive: Drive, soc: Ints) -> Ints:
    """The voltage of each frame, free-running: no measured voltage goes in."""
    direct, lagged = drops_at(resistances(model, soc, drive.mdegC, drive.lags), terms(drive.c_rate, drive.lags))
    return ocv_at(model.parameters, soc) + direct + _carried(lagged, drive.waited_ms)
