"""Sensor faults that a replay can inject."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.errors import InputError
from cellwright_models.logs.samples import CURRENT, MISSING, READING_LIMIT, TEMPERATURE, VOLTAGE, Samples

BURSTS, BURST_SHARE = 5, 0.01
FAULTS: dict[str, Callable[[Ints], Ints | int]] = {
    "missing": lambda _: MISSING,
    "stuck": lambda readings: readings[0],
    "zero": lambda _: 0,
    "spike": lambda readings: np.where(np.arange(len(readings)) % 10, readings, READING_LIMIT),
}
CHANNELS = {"voltage": VOLTAGE.name, "current": CURRENT.name, "temperature": TEMPERATURE.name}


def with_faults(samples: Samples, faults: Sequence[str]) -> Samples:
    """Each is like `current:stuck`, and strikes in five bursts that are spread over the log."""
    readings, length = dict(samples.readings), max(round(BURST_SHARE * len(samples)), 1)
    for number, text in enumerate(faults):
        channel, _, kind = text.partition(":")
        if CHANNELS.get(channel) not in readings or kind not in FAULTS:
            known = [name for name, each in CHANNELS.items() if each in readings]
            raise InputError(
                f"--fault {text}: give one of {', '.join(known)}, a colon, and one of {', '.join(FAULTS)}."
            )
        values = readings[CHANNELS[channel]] = readings[CHANNELS[channel]].copy()
        for burst in range(BURSTS):
            start = int(len(samples) * (burst + (number + 1) / (len(faults) + 1)) / BURSTS)
            values[start : start + length] = FAULTS[kind](values[start : start + length])
    return replace(samples, readings=readings)
