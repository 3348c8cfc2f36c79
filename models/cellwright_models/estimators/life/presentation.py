"""How remaining life is shown, beside the capacity."""

from collections.abc import Iterator

import numpy as np

from cellwright_models.estimators.capacity.presentation import fade_section, part_lines
from cellwright_models.estimators.capacity.scoring import KEY, AgeingScores
from cellwright_models.estimators.life.scoring import add_life
from cellwright_models.gauge.plots import Band, Line
from cellwright_models.gauge.presentation import Presentation, Scoring, Section, Shown, TrainingScores


def summary(scores: TrainingScores) -> Iterator[str]:
    if "error" in scores:
        yield (
            f"  each cell held out in turn is wrong by {scores['error']:.1f} % of its life on average; "
            f"the others' mean life is by {scores['mean_life_error']:.1f} %"
        )


def life_lines(logs: list[AgeingScores]) -> Iterator[str]:
    title = "Remaining life, in % of the cell's. One that does not reach its end can only be underrated."
    return part_lines(logs, "life", title)


def sections(shown: Shown) -> Iterator[Section]:
    x, left = shown.time[1], shown.columns["Remaining Life / cycles"]
    if np.isfinite(left).any():
        low, high = (shown.columns[f"Remaining Life {end} / cycles"] for end in ("Low", "High"))
        yield from fade_section(shown, "Cycles left", [Band("interval", x, low, high), Line("gauge", x, left)])


PRESENTATION = Presentation(
    summary, scoring=Scoring(KEY, add_life, life_lines, list, needs_truth=True), sections=sections
)
