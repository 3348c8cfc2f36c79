"""The capacity estimator's state. cw_capacity.h and the headers that it includes say what each member holds."""

from cellwright_models.estimators.capacity.parameters import MOST_WINDOWS
from cellwright_models.gauge.state import Array, Struct

_POINT = Struct(charge_uAh="int64_t", soc="int32_t", sigma="int32_t")
STATE = Struct(
    before=Struct(
        charge_uAh="int64_t", raw_uV="int32_t", current_uA="int32_t", voltage_uV="int32_t", load_uA="int32_t"
    ),
    passage=Struct(
        last_uAh="int64_t",
        so_far=Struct(share="int32_t", sigma="int32_t"),
        window="uint8_t",
        level="uint8_t",
        open="bool",
    ),
    points=Struct(anchor=_POINT, held=_POINT, since_ms="int32_t", full_ms="int32_t", rest_ms="int32_t"),
    share="int32_t",
    sigma="int32_t",
    per_uAh="int32_t",
    tenth_uAh="int32_t",
    drawn_uAh="int32_t",
    away_s="int32_t",
    last=Array("int32_t", MOST_WINDOWS),
    biases=Array("int16_t", MOST_WINDOWS),
    windows_id="uint16_t",
    skipped_ms="uint16_t",
    fresh=Array("uint8_t", MOST_WINDOWS),
    running="bool",
    unchecked="bool",
)
