"""The voltage model's state. cw_qgan.h says what each member holds."""

from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.papers.qgan.parameters import GAINS, LAGS_S, SOC_BITS, Parameters

FULL = 2**SOC_BITS
FRAME_MS, REFRESH_MS = 1000, 4000
FIRST_DOUBT_UV = 100_000

_LAGS = Array("int32_t", len(LAGS_S))
_LOAD = Struct(mdegC="int32_t", lags=_LAGS)
STATE = Struct(
    counted_uAh="int64_t",
    knowledge="int64_t",
    seen=_LAGS,
    means=Array("int32_t", 2),
    missed=_LAGS,
    waited_ms="int32_t",
    since_ms="int32_t",
    age_ms="int32_t",
    now=_LOAD,
    refreshed=_LOAD,
    found=Array("int32_t", 2 * (GAINS + 1)),
    soc="int32_t",
    carried_uV="int32_t",
    doubt_uV="int32_t",
    misfit="int32_t",
    model_uV="int32_t",
    voltage_uV="int32_t",
    lowest_uV="int32_t",
    measured_uV="int32_t",
    modelled_uV="int32_t",
    limits_uA=Array("int32_t", 2),
    knot="int8_t",
    has_started="bool",
    is_broken="bool",
    was_loaded="bool",
)


def start(state: State, parameters: Parameters) -> State:
    """Makes it ready for its first frame. An SOC that was set or restored is kept."""
    state.missed[:], state.means[:] = 2**16, parameters.usual_rates
    state.waited_ms, state.since_ms, state.is_broken = FRAME_MS, REFRESH_MS, True
    state.soc, state.doubt_uV = state.soc if state.knowledge else FULL // 2, FIRST_DOUBT_UV
    return state
