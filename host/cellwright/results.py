"""What the public functions return. Reports read these, and so need not import the commands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

# A command imports this file for its own result, and must not wait for what the others need.
if TYPE_CHECKING:
    from cellwright.importers.quantizing import Loss
    from cellwright.readers.dumps import Correction
    from cellwright.search import Trial
    from cellwright_hil.profile import Profile
    from cellwright_hil.verdict import Verdict
    from cellwright_models.arrays import Floats
    from cellwright_models.estimators.capacity.scoring import AgeingScores
    from cellwright_models.estimators.fleet.scoring import VehicleScores
    from cellwright_models.estimators.soc.scoring import TrialScores
    from cellwright_models.estimators.spread.scoring import PackScores
    from cellwright_models.gauge import Gauge
    from cellwright_models.gauge.recipe import Recipe
    from cellwright_models.logs.accuracy import Accuracy
    from cellwright_models.logs.log import Log
    from cellwright_models.logs.truth import Basis
    from cellwright_models.network.quantizer import Precision
    from cellwright_models.papers.qgan.scoring import VoltageScores


@dataclass(frozen=True)
class Download:
    folder: Path
    cells: list[str]
    kept: list[str]
    """Cells whose file was there already, and was left alone."""
    credit: str


@dataclass(frozen=True)
class Cycle:
    kind: str
    start_s: float
    duration_s: float
    charge_ah: float


@dataclass(frozen=True)
class Inspection:
    name: str
    origin: dict[str, str]
    rows: int
    duration_s: float
    period_s: float | None
    """The median interval."""
    ranges: dict[str, tuple[float, float]]
    gaps: int
    gap_s: float
    repeated_times: int
    charged_ah: float
    discharged_ah: float
    counter_mismatch: float | None
    """The largest distance between our count and the instrument's own, as a share of all charge moved."""
    repairs: tuple[str, ...]
    cycles: list[Cycle]
    recipes: dict[str, str | None]
    """For each built-in recipe, why this log alone cannot train it, or None if it can."""
    corrections: list[Correction]
    """Only a recorder's dump has any."""


@dataclass(frozen=True)
class Tuned:
    recipe: Recipe
    estimator: str
    trials: list[Trial]
    """The first is the recipe as it was given."""
    best: Trial
    resumed: int


@dataclass(frozen=True)
class Evaluation:
    gauge_hash: str
    logs: list[str]
    notes: list[str]
    bases: list[Basis]
    """Of the true SOC that it was scored against. There are none if SOC was not scored."""
    scores: Mapping[str, Any]
    """By the key of each estimator's `Scoring`. Those of estimators that the gauge lacks are empty."""

    @property
    def trials(self) -> dict[str, TrialScores]:
        return self.scores["trials"]

    @property
    def ageing(self) -> list[AgeingScores]:
        return self.scores["ageing"]

    @property
    def packs(self) -> list[PackScores]:
        return self.scores["packs"]

    @property
    def vehicles(self) -> dict[str, VehicleScores]:
        return self.scores["vehicles"]

    @property
    def voltage(self) -> VoltageScores:
        return self.scores["voltage"]


@dataclass(frozen=True)
class Run:
    log: Log
    columns: dict[str, Floats]
    """One value for each row of the log, by label and in the label's unit. NaN is unknown."""
    repairs: tuple[str, ...]
    events: int
    soc_error: Accuracy | None


@dataclass
class Watched:
    samples: int = 0
    seconds: float = 0
    by_level: int = 0
    """Samples that the voltage woke the board for. The timer woke it for the rest."""
    lost: int = 0
    resets: int = 0
    saves: int = 0
    failed_saves: int = 0
    latest: dict[str, float | None] = field(default_factory=dict)
    """The estimates, by their columns' labels."""


@dataclass(frozen=True)
class Compiled:
    files: list[Path]
    precision: Precision | None = None
    """That which a float model was quantized to."""
    losses: dict[Precision, Loss] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ResultTable:
    title: str
    rows: dict[str, dict[str, float]]
    """For each row's label, the figure under each column's."""
    decimals: dict[str, int] = field(default_factory=dict)
    """For the columns that are not shown to five."""


@dataclass(frozen=True)
class Reproduction:
    paper: str
    tables: dict[str, ResultTable]
    notes: tuple[str, ...]
    bases: tuple[Basis, ...] = ()
    """Of the true SOC behind its figures, if any rests on one."""


@dataclass(frozen=True)
class Demo:
    simulated: bool
    gauge: Gauge
    verdict: Verdict
    profile: Profile
    nasa_command: str
    remarks: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    job: str
    usable: bool
    advice: str = ""
