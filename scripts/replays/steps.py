"""A case is what an application does to one gauge, call by call, from `cw_gauge_init` on."""

import enum
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.gauge import Gauge
from cellwright_models.logs.samples import Samples


class Call(enum.IntEnum):
    """player.c has the same numbers."""

    INIT = 0
    UPDATE = 1
    """Its values have a row for each sample, and a column for each number in `cw_sample`."""
    SLEEP = 2
    """Its value is the seconds."""
    SET = 3
    """Its values are the tag and the value."""
    SAVE = 4
    REBOOT = 5
    """A save, an init and a restore of that record."""
    RESTORE = 6
    """Its values are the bytes of a record."""
    CONFIGURE = 7
    """Its values are the members of `cw_pack_settings`, in their order."""


@dataclass(frozen=True, eq=False)
class Step:
    call: Call
    values: Ints

    def __len__(self) -> int:
        """The calls that it makes."""
        return len(self.values) if self.call == Call.UPDATE else 1


@dataclass(frozen=True)
class Case:
    name: str
    steps: tuple[Step, ...]

    def __len__(self) -> int:
        return sum(map(len, self.steps))

    @property
    def configures(self) -> bool:
        return any(each.call == Call.CONFIGURE for each in self.steps)

    def first(self, calls: int) -> "Case":
        steps = []
        for each in self.steps:
            if calls > 0:
                steps.append(Step(each.call, each.values[:calls]) if each.call == Call.UPDATE else each)
            calls -= len(each)
        return Case(self.name, tuple(steps))


def step(call: Call, *values: int) -> Step:
    return Step(call, np.array(values, np.int64))


def input_names(gauge: Gauge) -> list[str]:
    """One for each number in the gauge's `cw_sample`."""
    names = ["time_ms"]
    for each in gauge.layout.inputs:
        names += [f"{each.name}[{k}]" for k in range(gauge.sizes[each.length])] if each.length else [each.name]
    return names


def feeding(samples: Samples, before: Mapping[int, Sequence[Step]] | None = None) -> tuple[Step, ...]:
    """The samples with their sleeps. `before` has other steps, by the row that they come before."""
    between = {row: list(steps) for row, steps in (before or {}).items()}
    for row in np.flatnonzero(samples.sleep_s).tolist():
        between.setdefault(row, []).append(step(Call.SLEEP, samples.sleep_s[row]))
    table, steps = samples.table(), list[Step]()
    for start, stop in itertools.pairwise(sorted({0, *between, len(samples)})):
        steps += [*between.get(start, ()), Step(Call.UPDATE, table[start:stop])]
    return tuple(steps)


def count_calls(cases: Iterable[Case]) -> int:
    return sum(map(len, cases))
