"""How capacity is shown: its scores, and its fade over a log."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from cellwright_models.estimators.capacity.scoring import KEY, AgeingScores, score_ageing
from cellwright_models.gauge.plots import Band, Dots, Line, Plot, Trace
from cellwright_models.gauge.presentation import Presentation, Scoring, Section, Shown, TrainingScores
from cellwright_models.logs.cycles import find_cycles
from cellwright_models.text_tables import table


def summary(scores: TrainingScores) -> Iterator[str]:
    rows = [
        [
            f"{each['from_v']:.3f} to {each['to_v']:.3f} V at {each['current_a']:.3g} A",
            f"{each['holds']:.0%}",
            *(f"{each[key]:.2f}" for key in ("rmse", "baseline_rmse")),
        ]
        for each in scores["windows"]
    ]
    if rows:
        yield f"Windows, chosen by their RMSE in % of the rated capacity, holding out {scores['held_out']}:"
        yield from table([["", "holds", "gauge", "mean capacity"], *rows], numeric=True)


def part_lines(logs: list[AgeingScores], part: Literal["one_window", "whole_log", "life"], title: str) -> Iterator[str]:
    if scored := [each for each in logs if each[part]]:
        rows = [[log["name"], *("-" if x is None else f"{x:.2f}" for x in log[part].values())] for log in scored]
        yield from (title, *table([["", *scored[0][part]], *rows], numeric=True))


def ageing_lines(logs: list[AgeingScores]) -> Iterator[str]:
    title = "Capacity from one window of each cycle, after a reset. All is in %; RMSE is of the rating."
    yield from part_lines(logs, "one_window", title)
    yield from part_lines(logs, "whole_log", "Capacity after each full discharge, with the whole log fed.")


def fade_section(shown: Shown, y_title: str, traces: Sequence[Trace]) -> Iterator[Section]:
    """There is none if the gauge never knew its capacity."""
    if np.isfinite(shown.columns["Capacity / Ah"]).any():
        yield Section(f"Capacity fade: {shown.log.name}", plots=[Plot(shown.time[0], y_title, traces)])


def sections(shown: Shown) -> Iterator[Section]:
    x, capacity, bound = shown.time[1], shown.columns["Capacity / Ah"], shown.columns["Capacity Bound / Ah"]
    cycles = find_cycles(shown.gauge.as_cell(shown.log), shown.gauge.models["capacity"].parameters.cell)
    ends, measured_ah = [each.discharge.stop - 1 for each in cycles], np.array([each.capacity_ah for each in cycles])
    traces: list[Trace] = [
        Band("bound", x, capacity - bound, capacity + bound),
        Line("gauge", x, capacity),
        Dots("full discharges", x[ends], measured_ah, "measurement"),
    ]
    return fade_section(shown, "Capacity / Ah", traces)


PRESENTATION = Presentation(
    summary, scoring=Scoring(KEY, score_ageing, ageing_lines, list, needs_truth=True), sections=sections
)
