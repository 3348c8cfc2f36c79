"""How the 3-5-5-1 network's scores are shown."""

from collections.abc import Iterator

from cellwright_models.gauge.presentation import Presentation, TrainingScores
from cellwright_models.logs.truth import Basis
from cellwright_models.text_tables import table


def summary(scores: TrainingScores) -> Iterator[str]:
    labels = {"linear": "linear baseline", scores["precision"]: f"{scores['precision']} (chosen)"}
    rows = [
        [labels.get(model, model), *(f"{scores[part][model]['rmse']:.3f}" for part in ("validation", "test"))]
        for model in scores["test"]
    ]
    yield f"Trained ffbpn in {scores['precision']}. SOC RMSE in points; the test is {scores['tested_on']}:"
    yield from table([["", "validation", "test"], *rows], numeric=True)


PRESENTATION = Presentation(summary, bases=lambda scores: [Basis.RECORD_CHARGE])
