"""Takes each channel of the sampler through every kind of event."""

from collections.abc import Sequence

from cellwright_models.gauge.script import Script
from cellwright_models.logs.samples import MISSING

LONGEST_SILENCE_S = 1200
"""A longer one is not waited for."""


def cross_levels(script: Script, steps: dict[str, int], silence_ms: int) -> None:
    def moved(by_steps: Sequence[float]) -> dict[str, int]:
        return {name: script.usual[name] + round(by * steps[name]) for name, by in zip(steps, by_steps, strict=True)}

    script.begin()
    script.ramp(7, 7, **moved((2.3, -3.1, 1.7)))
    script.ramp(9, 9, **moved((-1.2, 0.4, -2.6)))
    script.ramp(5, **moved((4.5, -5.5, 3.5)))
    script.ramp(min(silence_ms / 1000, LONGEST_SILENCE_S), 5)
    script.jump(**dict.fromkeys(steps, MISSING))
    script.jump()
    script.jump(**moved((0, 0, 0)))
