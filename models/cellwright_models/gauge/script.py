"""Steps for a gauge to go through, and a way to write them as ramps of its readings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cellwright_models.logs.samples import MISSING, READING_LIMIT, TICK_PERIOD, Input, Samples

MOST_SAMPLES_A_RAMP = 200
FIRST_TICK_MS = TICK_PERIOD - 30_000
"""The tick wraps soon after a script starts."""

Readings: TypeAlias = Mapping[str, Any]
"""By the names of inputs: an integer, or for an array a sequence of its first elements."""


@dataclass(frozen=True)
class Set:
    name: str
    value: int


@dataclass(frozen=True)
class Restart:
    """The gauge is saved, started afresh and restored."""


Step: TypeAlias = Samples | Set | Restart


class Script:
    """Readings are those of one cell, and stay as they are until a step names them."""

    def __init__(
        self,
        inputs: Sequence[Input],
        usual: Readings,
        as_fed: Callable[[Readings], Readings],
        longest_gap_ms: int,
        sizes: Mapping[str, int],
        longest_array: int,
    ) -> None:
        self.usual, self.longest_gap_ms, self.longest_array = usual, longest_gap_ms, longest_array
        self.steps: list[Step] = []
        self._lengths = {each.name: sizes[each.length] if each.length else 0 for each in inputs}
        self._as_fed, self._tick_ms, self._sleep_s = as_fed, FIRST_TICK_MS, 0
        self._readings = usual

    def begin(self, **readings: Any) -> None:
        """Goes back to the usual readings, but for these, after a short sleep."""
        self._readings = self.usual
        self.sleep(1)
        self.jump(**readings)

    def jump(self, **readings: Any) -> None:
        """One sample, a second on. Only this can go to or from a missing reading."""
        self._readings = {**self._readings, **readings}
        self.wait(1, min(1000, self.longest_gap_ms))

    def ramp(self, seconds: float, samples: int = 1, **readings: Any) -> None:
        """Moves to these readings on straight lines, with more samples if the gauge would otherwise see gaps."""
        duration_ms = max(round(1000 * seconds), samples)
        samples = min(max(samples, -(-duration_ms // self.longest_gap_ms)), max(samples, MOST_SAMPLES_A_RAMP))
        self.wait(samples, min(duration_ms // samples, self.longest_gap_ms), **readings)

    def wait(self, samples: int, period_ms: int, **readings: Any) -> None:
        """The same at a given period, which may be a gap. Equal changes keep the self-test's script short."""
        before, self._readings = self.fed(), {**self._readings, **readings}
        ahead = np.arange(samples)[::-1]
        columns = {
            name: last - np.multiply.outer(ahead, np.trunc((last - before[name]) / samples).astype(np.int64))
            for name, last in self.fed().items()
        }
        time_ms = (self._tick_ms + period_ms * np.arange(1, samples + 1)) % TICK_PERIOD
        self.steps.append(Samples(time_ms, self._sleep_s * (ahead == samples - 1), columns))
        self._tick_ms, self._sleep_s = int(time_ms[-1]), 0

    def sleep(self, seconds: int) -> None:
        """It is declared with the next sample."""
        self._sleep_s = seconds

    def set(self, name: str, value: int) -> None:
        self.steps.append(Set(name, value))

    def restart(self) -> None:
        self.steps.append(Restart())

    def fed(self) -> dict[str, Any]:
        """The present readings, as the members of `cw_sample` have them."""
        readings, values = self._as_fed(self._readings), {}
        for name, length in self._lengths.items():
            value = np.array(readings.get(name, 0), np.int64)
            value = np.where(value == MISSING, MISSING, value.clip(-READING_LIMIT, READING_LIMIT))
            values[name] = np.pad(value.ravel(), (0, length - value.size)) if length else value
        return values
