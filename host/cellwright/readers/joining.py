"""Joins logs that are parts of one recording."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.log import UNKNOWN_GAP_S, Log

CLOCK_SLACK_S = 2.0
"""A wall clock and a test time may disagree by this much."""


def join_logs(name: str, logs: Sequence[Log], parts: str = "files") -> Log:
    """In the order of their wall clocks if all have one, and otherwise as given."""
    if len(logs) == 1:
        return logs[0]
    dated = all(log.started_s is not None for log in logs)
    if dated:
        logs = sorted(logs, key=lambda log: (log.started_s or 0) + log.time_s[0])
    times, guessed = [logs[0].time_s], 0
    for before, log in itertools.pairwise(logs):
        # Time that runs on from the part before is kept, unless the wall clocks say otherwise.
        shift_s = times[-1][-1] - before.time_s[-1]
        if dated and abs(apart_s := (log.started_s or 0) - (before.started_s or 0)) > CLOCK_SLACK_S:
            shift_s += apart_s
        overlap_s = times[-1][-1] - log.time_s[0] - shift_s
        if dated and overlap_s > CLOCK_SLACK_S:
            raise InputError(f"{before.name} and {log.name} overlap in time, so they are not one recording. Name one.")
        if overlap_s > 0:
            shift_s, guessed = shift_s + overlap_s + UNKNOWN_GAP_S * (not dated), guessed + (not dated)
        times.append(log.time_s + shift_s)

    shared = [
        key
        for key, values in logs[0].extra.items()
        if all(key in log.extra and log.extra[key].shape[1:] == values.shape[1:] for log in logs)
    ]
    note = f"{len(logs)} {parts} joined" + (
        f", {guessed} of them after a gap of an hour as their time starts again" if guessed else ""
    )
    return replace(
        logs[0],
        name=name,
        dump=None,
        sources=tuple(dict.fromkeys(path for log in logs for path in log.sources)),
        time_s=np.concatenate(times),
        voltage_v=np.concatenate([log.voltage_v for log in logs]),
        current_a=np.concatenate([log.current_a for log in logs]),
        temperature_degc=np.concatenate([log.temperature_degc for log in logs]),
        repairs=(note, *dict.fromkeys(f"{log.name}: {each}" for log in logs for each in log.repairs)),
        extra={key: np.concatenate([log.extra[key] for log in logs]) for key in shared},
    )
