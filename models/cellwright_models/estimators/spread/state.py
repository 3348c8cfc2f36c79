"""The forecaster's state. cw_spread.h says what each member holds."""

from cellwright_models.estimators.spread.parameters import HORIZONS
from cellwright_models.gauge.state import Array, Struct
from cellwright_models.in_c import Shared

DAY_H: Shared[int] = 24
"""The hours in a day."""
KEPT: Shared[int] = 32
"""The most readings that an hour's median is taken from."""
MOST_NETWORK_STATES = 256

HOUR = Struct(
    load="int32_t",
    centre_mV="int32_t",
    taken="uint16_t",
    cover_s="uint16_t",
    doubt_s="uint16_t",
    count="uint8_t",
    halvings="uint8_t",
    kept=Array("int16_t", KEPT),
    median="int16_t",
)
STATE = Struct(
    hour=HOUR,
    into_s="int32_t",
    level="int32_t",
    recent_level="int32_t",
    error="int32_t",
    last="int32_t",
    recent="int32_t",
    usual="int32_t",
    ahead=Array("int32_t", HORIZONS),
    day=Array("int16_t", DAY_H),
    days=Array("uint8_t", DAY_H),
    now="uint8_t",
    hours="uint8_t",
    standing_h="uint8_t",
    fresh_h="uint8_t",
    states=Array("int16_t", MOST_NETWORK_STATES, "SPREAD_STATES", bits="SPREAD_BITS"),
)
