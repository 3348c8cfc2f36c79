"""The coulomb counter: trapezoids in integers, with the fraction of a microamp-hour carried forward."""

from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimators import clock
from cellwright_models.gauge.estimator import Column, Estimates, Estimator, Model, Output, Saved
from cellwright_models.gauge.script import Script
from cellwright_models.gauge.state import State, Struct
from cellwright_models.in_c import Shared
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, MISSING, READING_LIMIT, Input, Samples, to_samples

FRACTIONS_PER_UAH: Shared[int] = 2 * 3_600_000
"""A trapezoid is (uA + uA) * ms, so a fraction is half a nanocoulomb, and a microamp-hour has this many."""
CHARGE = "charge_uAh"
EXTRA_FRACTIONS, REPLACED = "counter.extra", "counter.replaced"
"""Among the estimates, from a pack: charge to add, and whether that stands in for the trapezoid."""

STATE = Struct(fraction="uint32_t", anchor_uA="int32_t", since_anchor_ms="uint32_t", anchored="bool")


@compiled
def _add(state: State, fractions: int) -> int:
    """Returns the whole microamp-hours."""
    whole_uAh, state.fraction = divmod(state.fraction + fractions, FRACTIONS_PER_UAH)
    return whole_uAh


@compiled
def _count(state: State, current_uA: Ints, interval_ms: Ints, restarts: Ints, extra: Ints, longest_gap_ms: int) -> Ints:
    """Since the sample before these."""
    charge_uAh, total_uAh = np.empty_like(current_uA), 0
    for i, current in enumerate(current_uA):
        # The anchor is the last known current. Missing readings are bridged, up to the longest gap.
        state.since_anchor_ms += interval_ms[i]
        if extra[i]:
            total_uAh += _add(state, extra[i])
        if restarts[i] or state.since_anchor_ms > longest_gap_ms:
            state.anchored = False
        if abs(current) <= READING_LIMIT:
            if state.anchored:
                total_uAh += _add(state, (state.anchor_uA + current) * state.since_anchor_ms)
            state.anchored, state.anchor_uA, state.since_anchor_ms = True, current, 0
        charge_uAh[i] = total_uAh
    return charge_uAh


def _counted_uAh(state: State, samples: Samples, earlier: Estimates, longest_gap_ms: int) -> Ints:
    return _count(
        state,
        samples.readings[CURRENT.name],
        clock.intervals_ms(samples),
        earlier["clock_flags"][:, 0] | earlier.get(REPLACED, 0),
        earlier.get(EXTRA_FRACTIONS, np.zeros(len(samples), np.int64)),
        longest_gap_ms,
    )[:, None]


def run(model: Model[clock.Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    counted_uAh = _counted_uAh(gauge.counter, samples, earlier, model.parameters.longest_gap_ms)
    return {CHARGE: gauge.estimate.charge_uAh + counted_uAh}


def count_samples(samples: Samples, longest_gap_ms: int) -> Estimates:
    """For fitting: what the clock and the counter of a new gauge make of the samples."""
    earlier = {"clock_flags": clock.flags_of(samples, longest_gap_ms)[:, None]}
    return earlier | {CHARGE: _counted_uAh(STATE.new(), samples, earlier, longest_gap_ms)}


def count_log(log: Log, inputs: Sequence[Input], longest_gap_ms: int) -> tuple[Samples, Estimates]:
    samples = to_samples(log, inputs, longest_gap_ms)
    return samples, count_samples(samples, longest_gap_ms)


def exercise(model: Model[clock.Parameters], script: Script) -> None:
    """Both ways, over a missing current that is bridged and one that is not, and through a restart."""
    usual_uA = script.usual[CURRENT.name]
    script.ramp(4.4, 4, current_uA=-usual_uA)
    script.jump(current_uA=MISSING)
    script.jump(current_uA=usual_uA)
    script.restart()
    script.jump()
    script.jump(current_uA=MISSING)
    script.wait(1, script.longest_gap_ms)
    script.jump(current_uA=usual_uA)


ESTIMATOR = Estimator(
    "counter",
    clock.Settings,
    clock.Parameters,
    clock.fit,
    run,
    inputs=(CURRENT,),
    outputs=(
        Output(
            CHARGE,
            "int64_t",
            (Column("Net Capacity / Ah", 10**6),),
            "The net charge counted so far in microamp-hours, rounded down. Charging raises it.",
        ),
    ),
    needs=("clock",),
    state=STATE,
    saved=(
        Saved(1, CHARGE, "estimate.charge_uAh", "int64_t", -(2**62), 2**62 - 1),
        Saved(2, "charge_fraction", "counter.fraction", "uint32_t", 0, FRACTIONS_PER_UAH - 1),
    ),
    exercise=exercise,
    constants_in=__name__,
)
