"""The state of the estimator of a pack's cells. cw_cells.h says what each member holds."""

from cellwright_models.gauge.state import Array, Struct

MOST_CELLS = 1024

_BY_CELL = Array("int16_t", MOST_CELLS, "CELLS")
STATE = Struct(
    elapsed_s="int32_t",
    centre="int32_t",
    spread="int16_t",
    pace_s="int16_t",
    before_uA="int32_t",
    step_uA="int32_t",
    carried_ms="uint16_t",
    since_s="int16_t",
    before_s="int16_t",
    silent_s="int16_t",
    frame_s="int16_t",
    seen_s="int16_t",
    unjudged_s="int16_t",
    dither="int16_t",
    first_bad="int16_t",
    suspect="int16_t",
    evidence_s="int16_t",
    offsets=_BY_CELL,
    sags=_BY_CELL,
    before=_BY_CELL,
    faults=Array("uint8_t", MOST_CELLS, "CELLS"),
    is_faulty="bool",
)
