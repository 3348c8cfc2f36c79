"""The voltage model's state. cw_qgan.h says what each member holds."""

from cellwright_models.gauge.state import Array, State, Struct
from cellwright_models.in_c import Shared
from cellwright_models.papers.qgan.parameters import GAINS, LAGS_S, SOC_BITS, WHOLE_GAIN, Parameters

FULL: Shared[int] = 2**SOC_BITS
"""An SOC of 100 %."""
FRAME_MS: Shared[int] = 1000
"""The first usable sample after this many milliseconds is a frame, on which the model runs."""
REFRESH_MS: Shared[int] = 4000
"""The resistances change slowly, so the inversion runs the network only once in this many milliseconds."""
START_SIGMA_UV: Shared[int] = 100_000
"""At a start the polarisation is unknown, which adds this many microvolts to the sigma, and then fades."""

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
    state.missed[:], state.means[:] = WHOLE_GAIN, parameters.usual_rates
    state.waited_ms, state.since_ms, state.is_broken = FRAME_MS, REFRESH_MS, True
    state.soc, state.doubt_uV = state.soc if state.knowledge else FULL // 2, START_SIGMA_UV
    return state
