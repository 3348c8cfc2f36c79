"""The SOC gauge as the chip runs it: the observer and what the other estimators give, and then their fusion."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.estimators import clock
from cellwright_models.estimators.capacity.parameters import CAPACITY_SIGMA
from cellwright_models.estimators.capacity.reference import UNFAMILIAR
from cellwright_models.estimators.counter import REPLACED
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.ends import (
    FRAME_ENDED,
    PACK_ENDS,
    ends_of_a_cell,
)
from cellwright_models.estimators.soc.fusion import (
    BAD_READING,
    HIGHEST_SOC,
    LOWEST_SOC,
    OUT_OF_RANGE,
    OUTPUTS,
    SHARE_PER_CENTIPERCENT,
    UNVALIDATED,
    fuse,
    publish,
)
from cellwright_models.estimators.soc.kalman import LARGEST_OFFSET
from cellwright_models.estimators.soc.parameters import NETWORK, ONE, CellLimits, Parameters, as_tuple
from cellwright_models.fixed.input_scaling import scale_inputs
from cellwright_models.gauge.estimator import CAPACITY, FULL_CENTIPERCENT, RESTORED, SOC, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.network.interpreter import run_graph

UNLEARNED_SIGMA, UNFAMILIAR_CENTIPERCENT = 2**13, 2500
BOUND, DISPLAY, OFFSET = "soc_bound_centipercent", "display_centipercent", "current_offset_uA"
SET_BOUND, RESTORED_DOUBT = 50, 100
"""In centipercent: the bound of an SOC that was set, and what a restore adds to the saved one."""


def _sizes(cell: CellLimits, parallel: int, earlier: Estimates) -> Ints:
    """Rates stay those of the rated capacity. A learned one changes how far charge moves SOC."""
    if CAPACITY_SIGMA not in earlier:
        return np.array([[cell.capacity_uAh, cell.charge_gain, 1 << 12, 0, 0, parallel]])
    learned_uAh = earlier[CAPACITY.name][:, 0]
    known = learned_uAh > 0
    gain = np.where(known, 2**44 // learned_uAh, cell.charge_gain)
    sigma = np.where(known, earlier[CAPACITY_SIGMA][:, 0], UNLEARNED_SIGMA)
    unfamiliar = UNFAMILIAR_CENTIPERCENT * (earlier["capacity_flags"][:, 0] & UNFAMILIAR) * ~known
    capacity_uAh, stretch = np.where(known, learned_uAh, cell.capacity_uAh), gain * cell.capacity_uAh >> 32
    return np.column_stack(np.broadcast_arrays(capacity_uAh, gain, stretch, sigma, unfamiliar, parallel))


def _parallel(gauge: State) -> int:
    return gauge.pack.settings.parallel if "pack" in gauge.dtype.names else 1


def fusion_inputs(
    model: Model[Parameters], state: State, samples: Samples, earlier: Estimates, parallel: int = 1
) -> tuple[Any, Any, Ints, Ints, bool]:
    """All that `fuse` takes after its constants. None of it depends on the tuning."""
    parameters, clock_flags, interval_ms = model.parameters, earlier["clock_flags"][:, 0], clock.intervals_ms(samples)
    voltage_uV, current_uA, temperature = (samples.readings[each.name] for each in (VOLTAGE, CURRENT, TEMPERATURE))
    frames = observer.observe(
        state.observer, as_tuple(parameters.cell), interval_ms, clock_flags, voltage_uV, current_uA, temperature
    )
    features = observer.features_of(frames, parameters.inputs[observer.TEMPERATURE].middle)
    inputs, outside = scale_inputs(parameters.inputs, features)
    soc, variance, sigma, lasting = (run_graph(model.networks[NETWORK], [inputs])[0] * parameters.output_gain >> 8).T
    lacks_temperature = parameters.cell.needs_temperature & (features[:, observer.HAS_TEMPERATURE] == 0)
    mdegC = features[:, observer.TEMPERATURE]
    beyond = (mdegC < parameters.cell.coldest_mdegC) | (mdegC > parameters.cell.hottest_mdegC)
    unvalidated = beyond & (features[:, observer.HAS_TEMPERATURE] > 0)
    findings = (
        np.clip(ONE // 2 + (soc >> 2), LOWEST_SOC >> 20, HIGHEST_SOC >> 20),
        (variance >> 14) + (32 << 8),
        (sigma >> 15) + (18 << 8),
        (lasting >> 15) + (18 << 8),
        outside * OUT_OF_RANGE | lacks_temperature * BAD_READING | unvalidated * UNVALIDATED,
    )
    counted_uAh = np.diff(earlier["charge_uAh"][:, 0], prepend=state.counted_uAh).astype(np.int32).astype(np.int64)
    state.counted_uAh = earlier["charge_uAh"][-1, 0] % 2**32
    is_pack = PACK_ENDS in earlier
    ends = earlier[PACK_ENDS][frames[:, observer.ROW]] if is_pack else ends_of_a_cell(parameters.cell, frames)
    table = np.column_stack([frames[:, : observer.FIRST_FEATURE], *findings, ends])
    return (
        (interval_ms, np.ascontiguousarray(clock_flags), clock.away_s(samples, clock_flags)),
        (voltage_uV, current_uA, counted_uAh, earlier.get(REPLACED, np.zeros(len(samples), np.int64))),
        _sizes(parameters.cell, parallel, earlier),
        table,
        is_pack,
    )


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    cell, gains, is_pack = as_tuple(model.parameters.cell), as_tuple(model.parameters.tuning), PACK_ENDS in earlier
    inputs = fusion_inputs(model, gauge.soc, samples, earlier, _parallel(gauge))
    shown = np.array([gauge.estimate[name] for name in OUTPUTS])
    outputs, top = fuse(gauge.soc, shown, gauge.pack.top if is_pack else FULL_CENTIPERCENT, cell, gains, *inputs)
    if is_pack:
        gauge.pack.top = top
    ended = np.bincount(inputs[3][:, observer.ROW], minlength=len(samples))
    return {name: outputs[:, i : i + 1] for i, name in enumerate(OUTPUTS)} | {FRAME_ENDED: ended}


def _offset_rate(cell: CellLimits, offset_uA: int) -> int:
    return (offset_uA * cell.charge_gain + 2**19) >> 20


def accepts(model: Model[Parameters], gauge: State, name: str, value: int) -> bool:
    """The bound is known just when SOC is, and the display only then. The filter holds the offset within limits."""
    if name == BOUND:
        return (value >= 0) == gauge.soc.known
    if name == DISPLAY:
        return value < 0 or gauge.soc.known
    if name == OFFSET:
        return abs(_offset_rate(model.parameters.cell, value)) <= LARGEST_OFFSET
    return name != "offset_variance" or value <= model.parameters.tuning.offset_variance


def _adopt_bound(state: State, bound: int) -> None:
    """What the filter had against its SOC is forgotten, so that this is the whole of its doubt."""
    belief = state.belief
    state.settled_bound = bound
    state.doubt = state.dispute = belief.lag = 0
    belief.error = min(bound * SHARE_PER_CENTIPERCENT, ONE)
    belief.variance = belief.error * belief.error >> 10


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    state, estimate, cell, restored = gauge.soc, gauge.estimate, model.parameters.cell, name == RESTORED
    state.counted_uAh = estimate.charge_uAh % 2**32
    if restored or name == OFFSET:
        state.belief.offset = np.clip(_offset_rate(cell, estimate[OFFSET]), -LARGEST_OFFSET, LARGEST_OFFSET)
    if restored or name == SOC.name:
        # The cell may have been used or changed since a save. With the observer started afresh, the first sample
        # checks the SOC against the voltage.
        state.observer.started &= not restored
        state.known, state.elapsed_ms = estimate.soc_centipercent >= 0, 0
        state.belief.soc = estimate.soc_centipercent * (2**44 // FULL_CENTIPERCENT)
        _adopt_bound(state, max(estimate[BOUND], 0) + RESTORED_DOUBT if restored else SET_BOUND)
    elif name == BOUND and estimate[BOUND] >= 0:
        _adopt_bound(state, estimate[BOUND])

    # Both are unknown in a pack that withholds its estimates. The display then stays where it was.
    display = estimate[DISPLAY] if estimate[DISPLAY] >= 0 else estimate.soc_centipercent
    if state.known and display >= 0:
        state.target, state.display = display, display << 16
    learned = {}
    if "capacity" in gauge.dtype.names:
        learned = {each: np.array([[estimate[each]]]) for each in (CAPACITY.name, "capacity_flags")}
        learned[CAPACITY_SIGMA] = np.array([[gauge.capacity.sigma]])
    shown = np.array([estimate[each] for each in OUTPUTS])
    publish(state, _sizes(cell, _parallel(gauge), learned)[0], 0, shown)
    for each, value in zip(OUTPUTS, shown, strict=True):
        estimate[each] = value
