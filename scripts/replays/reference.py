"""Plays cases through the Python reference, as player.c plays them through the C."""

from collections.abc import Iterable

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import join_estimates
from cellwright_models.gauge.reference import Reference
from cellwright_models.logs.samples import Samples
from scripts.replays.player import Outcome
from scripts.replays.records import decode_records
from scripts.replays.steps import Call, Case, Step

ERROR_RANGE = -5
"""CW_ERROR_RANGE, which is the only error that a case can meet."""


def play_reference(gauge: Gauge, cases: Iterable[Case]) -> Outcome:
    reference, results, parts, records = Reference(gauge.models), list[int](), [], bytearray()
    for case in cases:
        reference.reset()
        for step in case.steps:
            if step.call == Call.UPDATE:
                parts.append(reference.feed(_samples(gauge, step.values)))
                results += [0] * len(step)
                continue
            if step.call in (Call.SAVE, Call.REBOOT):
                records += reference.save()
            try:
                _make_call(gauge, reference, step)
                results.append(0)
            except InputError:
                results.append(ERROR_RANGE)
            parts.append(reference.estimate())
    return Outcome(np.array(results), join_estimates(parts), decode_records(bytes(records)))


def _make_call(gauge: Gauge, reference: Reference, step: Step) -> None:
    match step.call, step.values.tolist():
        case Call.SLEEP, [duration_s]:
            reference.sleep(duration_s)
        case Call.SET, [tag, value]:
            reference.set(next(each.name for each in gauge.layout.saved if each.tag == tag), value)
        case Call.RESTORE, values:
            reference.restore(bytes(values))
        case Call.REBOOT, _:
            record = reference.save()
            reference.reset()
            reference.restore(record)
        case Call.CONFIGURE, _:
            raise ValueError("the Python reference cannot be configured.")


def _samples(gauge: Gauge, table: Ints) -> Samples:
    readings, column = {}, 1
    for each in gauge.layout.inputs:
        width = gauge.sizes[each.length] if each.length else 1
        readings[each.name] = np.ascontiguousarray(
            table[:, column : column + width] if each.length else table[:, column]
        )
        column += width
    return Samples(np.ascontiguousarray(table[:, 0]), np.zeros(len(table), np.int64), readings)
