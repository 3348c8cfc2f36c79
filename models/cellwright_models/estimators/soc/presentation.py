"""How the SOC gauge's scores are shown."""

from collections.abc import Iterator, Mapping
from typing import Any

from cellwright_models.estimators.soc.scoring import TrialScores, score_trials
from cellwright_models.gauge.presentation import Presentation, Scoring, TrainingScores
from cellwright_models.logs.truth import Basis
from cellwright_models.text_tables import table

LABELLED = "labelled from "


def summary(scores: TrainingScores) -> Iterator[str]:
    held_out = ", ".join(scores["held_out"])
    yield f"Validated, before the final fit, on {held_out}." if held_out else "Scored on other simulated cells."
    yield from trial_lines(scores["trials"])


def bases(scores: TrainingScores) -> list[Basis]:
    """The notes say what each log was labelled from. Simulated cells have the rated capacity."""
    if not scores["held_out"]:
        return [Basis.RATED_CAPACITY]
    sources = [note.removeprefix(LABELLED) for note in scores["notes"] if note.startswith(LABELLED)]
    return [
        Basis.CYCLE_CAPACITY if source.startswith(Basis.CYCLE_CAPACITY) else Basis.RATED_CAPACITY
        for source in sources
        if not source.startswith("nothing")
    ]


def trial_lines(trials: Mapping[str, Mapping[str, Any]]) -> list[str]:
    columns = {
        "rmse": ("gauge", ".2f"),
        "counter": ("counter", ".2f"),
        "rested": ("with rests", ".2f"),
        "ekf": ("EKF", ".2f"),
        "ffbpn": ("3-5-5-1", ".2f"),
        "coverage": ("bound covers", ".1%"),
        "median_bound": ("median bound", ".2f"),
    }
    rows = [
        [each["title"], *("-" if each[key] is None else format(each[key], form) for key, (_, form) in columns.items())]
        for each in trials.values()
    ]
    heading = "Mean of each run's SOC RMSE, in points. Only the plain counter is given the true start."
    return [heading, *table([["", *(title for title, _ in columns.values())], *rows], numeric=True)]


def headlines(trials: dict[str, TrialScores]) -> list[str]:
    scored = (each for each in trials.values() if each["rmse"] is not None)
    return [f"{each['title']}: SOC RMSE {each['rmse']:.2f} points." for each in scored]


PRESENTATION = Presentation(
    summary, bases, Scoring("trials", score_trials, trial_lines, dict, headlines, needs_truth=True, is_of_soc=True)
)
