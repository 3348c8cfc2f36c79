"""A pack's state. cw_pack.h says what each member holds."""

import numpy as np

from cellwright_models.estimators.pack.parameters import Parameters, Product
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.state import CType, State, Struct
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import MISSING

WEEK_HOURS: Shared[int] = 7 * 24
"""The hours since a full charge are counted up to this."""
MILLION = 10**6

_SETTING: CType = "int32_t"
STATE = Struct(
    fractions="int64_t",
    settings=Struct(**dict.fromkeys(Product.model_fields, _SETTING)),
    bottom=Struct(
        voltage_uV="int32_t",
        load="int32_t",
        mean_load="int32_t",
        peak="int32_t",
        least_uV="int32_t",
        load_then="int32_t",
        drop_uV="int32_t",
        waited_ms="int32_t",
        left="int32_t",
        trapped="int32_t",
        loaded="int16_t",
        level="int16_t",
        running="bool",
    ),
    voltage_gain="int32_t",
    current_gain="int32_t",
    drain_uA="int32_t",
    tail_rate="int32_t",
    under_uV="int32_t",
    spread_uV="int32_t",
    over_uV="int32_t",
    count_uAh="int32_t",
    part_ms="int32_t",
    top="int16_t",
    hours="uint8_t",
    frames="uint8_t",
    counted="bool",
)


def _gain(ppm: int, parts: int) -> int:
    """Q30."""
    return ((MILLION + ppm) << 30) // (MILLION * parts)


def start(model: Model[Parameters], gauge: State) -> None:
    """As cw_gauge_configure(), with the settings that are built in."""
    parameters, state = model.parameters, gauge.pack
    product = parameters.settings
    for name, value in product:
        state.settings[name] = value
    state.voltage_gain = _gain(product.voltage_gain_ppm, product.series)
    state.current_gain = _gain(product.current_gain_ppm, product.parallel)
    state.drain_uA = product.drain_uA // product.parallel
    state.tail_rate = (product.tail_uA // product.parallel * parameters.charge_gain) >> 20
    state.top = parameters.soc_at(np.array(product.charge_uV))
    state.count_uAh, state.hours = MISSING, WEEK_HOURS
