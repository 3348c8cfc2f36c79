"""How the capacity from crossing times is shown."""

from collections.abc import Iterator

from cellwright_models.estimators.capacity.presentation import fade_section
from cellwright_models.gauge.plots import Line
from cellwright_models.gauge.presentation import Presentation, Section, Shown, TrainingScores
from cellwright_models.text_tables import table


def summary(scores: TrainingScores) -> Iterator[str]:
    rows = [
        [f"{name} (chosen)" if name == scores["best"] else name, *(f"{each[key]:.2f}" for key in ("rae", "rrse"))]
        for name, each in scores["validation"].items()
    ]
    yield "Errors in %, on every fourth discharge before the final fit:"
    yield from table([["", "RAE", "RRSE"], *rows], numeric=True)


def sections(shown: Shown) -> Iterator[Section]:
    return fade_section(shown, "Capacity / Ah", [Line("gauge", shown.time[1], shown.columns["Capacity / Ah"])])


PRESENTATION = Presentation(summary, sections=sections)
