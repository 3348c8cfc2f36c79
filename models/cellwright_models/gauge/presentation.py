"""What an estimator declares about how it is scored and shown. The commands know it by nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.gauge.plots import Plot, Trace
from cellwright_models.gauge.running_gauge import RunningGauge
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run
from cellwright_models.logs.truth import Basis, Truth

# A gauge holds its estimators, whose functions are handed that gauge.
if TYPE_CHECKING:
    from cellwright_models.gauge import Gauge

HOUR_S, DAY_S = 3600, 86_400
MOST_DAYS_IN_HOURS = 4

Found = TypeVar("Found")
TrainingScores = Mapping[str, Any]
"""A model's `scores`, as its own `fit` wrote them and as the gauge's folder keeps them."""


@dataclass(frozen=True)
class Evaluating:
    """What `evaluate` hands to a scorer."""

    gauge: Gauge
    logs: Sequence[Log]
    runs: Sequence[Run]
    """The logs whose true SOC is known, each with it. They are given if the scoring `needs_truth`."""
    start: Callable[[Gauge], RunningGauge]
    """Gives the compiled C of this gauge, or of a variant of it, as it is after init."""
    offset_a: float
    """The current sensor's offset to score under."""
    progress: Callable[[str], None]
    earlier: Mapping[str, Any]
    """What has been found so far, by key."""


@dataclass(frozen=True)
class Scoring(Generic[Found]):
    """How `evaluate` scores an estimator. What it finds must be fit for JSON."""

    key: str
    """In the result's `scores` and in its JSON. An estimator may add to the findings of one that it needs."""
    score: Callable[[Evaluating], Found]
    lines: Callable[[Found], Iterable[str]]
    empty: Callable[[], Found]
    """Makes what stands under the key for a gauge without this estimator."""
    headlines: Callable[[Found], Iterable[str]] = lambda found: ()
    """For the top of a page."""
    needs_truth: bool = False
    """It works on one cell's logs with their true SOC, so it is passed over in the gauge of a pack."""
    is_of_soc: bool = False
    """It scores SOC, so it is shown first, and the truth's basis is named."""


@dataclass(frozen=True)
class Shown:
    """A log, and what a gauge made of it, for a page."""

    gauge: Gauge
    log: Log
    estimates: dict[str, Ints]

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return self.gauge.columns(self.estimates)

    @cached_property
    def truth(self) -> Truth | None:
        return self.gauge.truth(self.log)

    @cached_property
    def time(self) -> tuple[str, Floats]:
        """The title of a time axis, and each row's place on it."""
        is_long = np.ptp(self.log.time_s) > MOST_DAYS_IN_HOURS * DAY_S
        unit, seconds = ("Days", DAY_S) if is_long else ("Hours", HOUR_S)
        return unit, (self.log.time_s - self.log.time_s[0]) / seconds


@dataclass(frozen=True)
class Section:
    """A part of a page. Its text is escaped, so it may hold a log's name."""

    title: str
    note: str = ""
    table: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    lines: Sequence[str] = ()
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Presentation:
    summary: Callable[[TrainingScores], Iterable[str]] = lambda scores: ()
    """The lines that `train` prints after the model's notes."""
    bases: Callable[[TrainingScores], Iterable[Basis]] = lambda scores: ()
    """Those of the true SOC that its training scores rest on."""
    scoring: Scoring[Any] | None = None
    sections: Callable[[Shown], Iterable[Section]] = lambda shown: ()
    """For each log on a page. One that has the title of an earlier estimator's adds its plots to that."""
    overlays: Callable[[Shown], Mapping[str, Sequence[Trace]]] = lambda shown: {}
    """What to draw over the measured waveform, by its label: `Voltage / V` or `Current / A`."""
