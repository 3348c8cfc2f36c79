"""A library's self-test: the script that exercises the gauge, and the checksum that the Python reference gives for it.

cw_self_test.h describes the script's bytes.
"""

import enum
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.errors import InputError
from cellwright_models.fixed.varints import encode_varints
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.exercise import exercise, new_script
from cellwright_models.gauge.playing import restart
from cellwright_models.gauge.reference import Reference
from cellwright_models.gauge.script import Set, Step
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import Samples

MULTIPLIER: Shared[int] = 65_599
"""The checksum is multiplied by this before each number is added."""
LONGEST_ARRAY = 5
"""Of a pack's cells. Each one more would add a byte to every step."""


class Call(enum.IntEnum):
    """What a step of the script starts with, if not with a count of samples."""

    RESTART = 0
    """Saves, starts afresh and restores."""
    SLEEP = -1
    """The seconds follow."""
    SET = -2
    """The tag and the value follow."""


@dataclass(frozen=True)
class SelfTest:
    script: list[bytes]
    """Step by step."""
    inputs: int
    """How many of the numbers in `cw_sample` it gives."""
    checksum: int


def self_test(gauge: Gauge) -> SelfTest:
    steps = exercise(gauge, new_script(gauge, LONGEST_ARRAY))
    fed = np.vstack([step.table() for step in steps if isinstance(step, Samples)])
    inputs = int(np.flatnonzero(fed.any(axis=0))[-1]) + 1
    checksum = 0
    for value in _results(gauge, steps):
        checksum = (checksum * MULTIPLIER + value) % 2**32
    return SelfTest([encode_varints(numbers) for numbers in _coded(gauge, steps, inputs)], inputs, checksum)


def _coded(gauge: Gauge, steps: list[Step], inputs: int) -> Iterator[list[int]]:
    before = np.zeros((1, inputs), np.int64)
    for step in steps:
        if isinstance(step, Set):
            yield [Call.SET, gauge.layout.find_saved(step.name).tag, step.value]
        elif isinstance(step, Samples):
            table = step.table()[:, :inputs]
            changes, before = np.diff(table, axis=0, prepend=before).astype(np.int32), table[-1:]
            # Samples that change alike are one step.
            starts = np.flatnonzero(np.insert(np.diff(changes, axis=0).any(axis=1), 0, True) | (step.sleep_s > 0))
            for start, count in zip(starts, np.diff(starts, append=len(step)), strict=True):
                yield from [[Call.SLEEP, step.sleep_s[start]]] if step.sleep_s[start] else []
                yield [count, *changes[start]]
        else:
            yield [Call.RESTART]


def _results(gauge: Gauge, steps: list[Step]) -> Iterator[int]:
    """Every number that goes into the checksum. A call's result counts as 1 if it was refused, and otherwise 0."""
    reference = gauge.reference()
    for step in steps:
        if isinstance(step, Samples):
            yield from _in_order(reference.feed(step)).tolist()
            continue
        yield from [_is_refused(reference, step)] if isinstance(step, Set) else [*restart(reference), 0]
        yield from _in_order(reference.estimate()).tolist()


def _is_refused(reference: Reference, step: Set) -> bool:
    try:
        reference.set(step.name, step.value)
    except InputError:
        return True
    return False


def _in_order(estimates: Estimates) -> Ints:
    return np.hstack(list(estimates.values())).ravel()
