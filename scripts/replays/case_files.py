"""Stores cases as text, packed with xz.

The first line names the inputs. `case NAME` starts a case, and every other line that starts with a word is that call
with its values. A line of numbers is a sample, given as each input's change from the sample before in that case.
"""

import itertools
import lzma
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from scripts.replays.steps import Call, Case, Step, step


def pack_cases(cases: Iterable[Case], inputs: Sequence[str]) -> bytes:
    lines = [" ".join(inputs)]
    for case in cases:
        lines.append(f"case {case.name}")
        previous = np.zeros((1, len(inputs)), np.int64)
        for each in case.steps:
            if each.call == Call.UPDATE:
                lines += [" ".join(map(str, row)) for row in np.diff(each.values, axis=0, prepend=previous).tolist()]
                previous = each.values[-1:]
            else:
                lines.append(" ".join([each.call.name.lower(), *map(str, each.values.tolist())]))
    return lzma.compress("\n".join([*lines, ""]).encode(), preset=9 | lzma.PRESET_EXTREME)


def read_cases(path: Path, inputs: Sequence[str]) -> list[Case]:
    """For a gauge that takes `inputs`. Those that the file does not have are 0."""
    text, *cases = lzma.decompress(path.read_bytes()).decode().split("\ncase ")
    columns = [inputs.index(name) for name in text.split()]
    return [_read_case(each.splitlines(), columns, len(inputs)) for each in cases]


def _read_case(lines: Sequence[str], columns: Sequence[int], width: int) -> Case:
    steps, previous = list[Step](), np.zeros(width, np.int64)
    for are_calls, group in itertools.groupby(lines[1:], lambda line: line[0].isalpha()):
        rows = [line.split() for line in group]
        if are_calls:
            steps += [step(Call[word.upper()], *map(int, values)) for word, *values in rows]
        else:
            changes = np.zeros((len(rows), width), np.int64)
            changes[:, columns] = np.array(rows, np.int64)
            steps.append(Step(Call.UPDATE, previous + np.cumsum(changes, axis=0)))
            previous = steps[-1].values[-1]
    return Case(lines[0], tuple(steps))
