"""The SOC gauge's state. cw_soc.h and the headers that it includes say what each member holds."""

from cellwright_models.gauge.state import Array, Struct

BELIEF = Struct(
    soc="int64_t", variance="int64_t", offset="int32_t", offset_variance="int32_t", lag="int32_t", error="int32_t"
)
OBSERVER = Struct(
    sum_ii="int64_t",
    sum_vi="int64_t",
    sum_v="int32_t",
    sum_i="int32_t",
    voltages=Array("int32_t", 3),
    currents=Array("int32_t", 4),
    mean_ii="int32_t",
    mean_vi="int32_t",
    mean_temperature="int32_t",
    age_ms="int32_t",
    length_ms="uint16_t",
    due_ms="uint16_t",
    blind_ms="uint16_t",
    last_v="int16_t",
    last_i="int16_t",
    v="int16_t",
    i="int16_t",
    frozen="uint8_t",
    jumps="int8_t",
    started="bool",
    had_temperature="bool",
)
STATE = Struct(
    belief=BELIEF,
    observer=OBSERVER,
    counted_uAh="uint32_t",
    elapsed_ms="int32_t",
    doubt="int32_t",
    dispute="int32_t",
    fast_rate="int32_t",
    display="int32_t",
    display_rate="int32_t",
    target="int16_t",
    settled_bound="int16_t",
    empty_soc="int16_t",
    dwell_ms="uint16_t",
    frames="uint8_t",
    known="bool",
    poisoned="bool",
    touched="bool",
)
