"""Takes a gauge through steps, whether it runs in Python or on a board."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.gauge.estimator import Estimates, join_estimates
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.gauge.script import Restart, Set, Step
from cellwright_models.logs.samples import Samples


@dataclass(frozen=True)
class Played:
    estimates: Estimates
    records: dict[int, bytes]
    """The state that was saved at each restart and at the end, by the number of samples before it."""


def with_restarts(samples: Samples, restarts: int) -> Sequence[Step]:
    """At even intervals."""
    ends = np.linspace(0, len(samples), restarts + 2).astype(int)
    return [step for rows in itertools.pairwise(ends) for step in (Restart(), samples.rows(slice(*rows)))][1:]


def restart(gauge: RunningGauge) -> bytes:
    record = gauge.save()
    gauge.reset()
    gauge.restore(record)
    return record


def play(gauge: RunningGauge, steps: Sequence[Step], feed: Callable[[Samples], Estimates] | None = None) -> Played:
    """`feed` stands in for the gauge's own."""
    parts, records, fed = [], {}, 0
    for step in steps:
        if isinstance(step, Set):
            gauge.set(step.name, step.value)
        elif isinstance(step, Restart):
            records[fed] = restart(gauge)
        else:
            parts.append((feed or gauge.feed)(step))
            fed += len(step)
    return Played(join_estimates(parts), records | {fed: gauge.save()})
