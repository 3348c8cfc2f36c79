"""The SOC gauge as the chip runs it: the observer and what the other estimators give, and then their fusion."""

from typing import Any

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints
from cellwright_models.capacity.parameters import CAPACITY_SIGMA
from cellwright_models.capacity.reference import UNFAMILIAR
from cellwright_models.counter import REPLACED
from cellwright_models.estimator import CAPACITY, Estimates, Model
from cellwright_models.input_scaling import scale_inputs
from cellwright_models.network.interpreter import run_graph
from cellwright_models.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.soc import observer
from cellwright_models.soc.ends import (
    FRAME_ENDED,
    PACK_ENDS,
    ends_of_a_cell,
)
from cellwright_models.soc.fusion import BAD_READING, HIGHEST_SOC, LOWEST_SOC, OUT_OF_RANGE, OUTPUTS, UNVALIDATED, fuse
from cellwright_models.soc.parameters import NETWORK, ONE, CellLimits, Parameters, as_tuple

UNLEARNED_SIGMA, UNFAMILIAR_CENTIPERCENT = 2**13, 2500


def _sizes(cell: CellLimits, earlier: Estimates) -> Ints:
    """The capacity, the Q44 share of a microamp-hour, the rated capacity over it in Q12, its sigma in Q16,
    and what unfamiliar conditions add to the bound.

    Rates stay those of the rated capacity. A learned one changes how far charge moves SOC.
    """
    if CAPACITY_SIGMA not in earlier:
        return np.array([[cell.capacity_uAh, cell.charge_gain, 1 << 12, 0, 0]])
    learned_uAh = earlier[CAPACITY.name][:, 0]
    known = learned_uAh > 0
    gain = np.where(known, 2**44 // learned_uAh, cell.charge_gain)
    sigma = np.where(known, earlier[CAPACITY_SIGMA][:, 0], UNLEARNED_SIGMA)
    unfamiliar = UNFAMILIAR_CENTIPERCENT * (earlier["capacity_flags"][:, 0] & UNFAMILIAR) * ~known
    return np.column_stack(
        [np.where(known, learned_uAh, cell.capacity_uAh), gain, gain * cell.capacity_uAh >> 32, sigma, unfamiliar]
    )


def fusion_inputs(model: Model[Parameters], samples: Samples, earlier: Estimates) -> tuple[Any, Any, Ints, Ints, bool]:
    """All that `fuse` takes after its constants. None of it depends on the tuning."""
    parameters, clock_flags, interval_ms = model.parameters, earlier["clock_flags"][:, 0], clock.intervals_ms(samples)
    voltage_uV, current_uA, temperature = (samples.readings[each.name] for each in (VOLTAGE, CURRENT, TEMPERATURE))
    frames = observer.observe(as_tuple(parameters.cell), interval_ms, clock_flags, voltage_uV, current_uA, temperature)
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
    counted_uAh = np.diff(earlier["charge_uAh"][:, 0], prepend=0).astype(np.int32).astype(np.int64)
    is_pack = PACK_ENDS in earlier
    ends = earlier[PACK_ENDS][frames[:, observer.ROW]] if is_pack else ends_of_a_cell(parameters.cell, frames)
    table = np.column_stack([frames[:, : observer.FIRST_FEATURE], *findings, ends])
    return (
        (interval_ms, np.ascontiguousarray(clock_flags), clock.away_s(samples, clock_flags)),
        (voltage_uV, current_uA, counted_uAh, earlier.get(REPLACED, np.zeros(len(samples), np.int64))),
        _sizes(parameters.cell, earlier),
        table,
        is_pack,
    )


def run(model: Model[Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    cell, gains = as_tuple(model.parameters.cell), as_tuple(model.parameters.tuning)
    inputs = fusion_inputs(model, samples, earlier)
    outputs, ended = fuse(cell, gains, *inputs), np.bincount(inputs[3][:, observer.ROW], minlength=len(samples))
    return {name: outputs[:, i : i + 1] for i, name in enumerate(OUTPUTS)} | {FRAME_ENDED: ended}
