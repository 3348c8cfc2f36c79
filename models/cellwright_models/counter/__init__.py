"""The coulomb counter: trapezoids in integers, with the fraction of a microamp-hour carried forward."""

from collections.abc import Sequence

import numpy as np

from cellwright_models import clock
from cellwright_models.arrays import Ints, compiled
from cellwright_models.estimator import Column, Estimates, Estimator, Model, Output, Saved
from cellwright_models.log import Log
from cellwright_models.samples import CURRENT, READING_LIMIT, Input, Samples, to_samples

# A trapezoid is (uA + uA) * ms, in half nanocoulombs.
FRACTIONS_PER_UAH = 2 * 3_600_000
EXTRA_FRACTIONS, REPLACED = "counter.extra", "counter.replaced"
"""Among the estimates, from a pack: charge to add, and whether that stands in for the trapezoid."""


@compiled
def count(current_uA: Ints, interval_ms: Ints, restarts: Ints, extra: Ints, longest_gap_ms: int) -> Ints:
    charge_uAh = np.empty_like(current_uA)
    total_uAh = fraction = 0
    anchored, anchor_uA, since_anchor_ms = False, 0, 0
    for i, current in enumerate(current_uA):
        # The anchor is the last known current. Missing readings are bridged, up to the longest gap.
        since_anchor_ms += interval_ms[i]
        if extra[i]:
            whole, fraction = divmod(fraction + extra[i], FRACTIONS_PER_UAH)
            total_uAh += whole
        if restarts[i] or since_anchor_ms > longest_gap_ms:
            anchored = False
        if abs(current) <= READING_LIMIT:
            if anchored:
                whole, fraction = divmod(fraction + (anchor_uA + current) * since_anchor_ms, FRACTIONS_PER_UAH)
                total_uAh += whole
            anchored, anchor_uA, since_anchor_ms = True, current, 0
        charge_uAh[i] = total_uAh
    return charge_uAh


def run(model: Model[clock.Parameters], samples: Samples, earlier: Estimates) -> Estimates:
    charge_uAh = count(
        samples.readings[CURRENT.name],
        clock.intervals_ms(samples),
        earlier["clock_flags"][:, 0] | earlier.get(REPLACED, 0),
        earlier.get(EXTRA_FRACTIONS, np.zeros(len(samples), np.int64)),
        model.parameters.longest_gap_ms,
    )
    return {"charge_uAh": charge_uAh[:, None]}


def count_log(log: Log, inputs: Sequence[Input], longest_gap_ms: int) -> tuple[Samples, Estimates]:
    """For fitting: a log's samples, and what the clock and the counter make of them."""
    timing = Model(clock.Parameters(longest_gap_ms=longest_gap_ms))
    samples = to_samples(log, inputs, longest_gap_ms)
    earlier = clock.run(timing, samples, {})
    return samples, earlier | run(timing, samples, earlier)


ESTIMATOR = Estimator(
    "counter",
    clock.Settings,
    clock.Parameters,
    clock.fit,
    run,
    inputs=(CURRENT,),
    outputs=(
        Output("charge_uAh", "int64_t", (Column("Net Capacity / Ah", 10**6),), "Net charge counted, rounded down."),
    ),
    needs=("clock",),
    saved=(
        Saved(1, "charge_uAh", "estimate.charge_uAh", "int64_t", -(2**62), 2**62 - 1),
        Saved(2, "charge_fraction", "counter.fraction", "uint32_t", 0, FRACTIONS_PER_UAH - 1),
    ),
)
