"""How the spread is shown: its tests, its forecasts and its alarms."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cellwright_models.estimators.spread.scores import SHOWN_H
from cellwright_models.estimators.spread.scoring import PackScores, alarms, score_packs
from cellwright_models.estimators.spread.state import DAY_H
from cellwright_models.gauge.plots import Band, Line, Plot, Trace
from cellwright_models.gauge.presentation import Presentation, Scoring, Section, Shown, TrainingScores
from cellwright_models.text_tables import table

MOST_ALARMS_PRINTED, MOST_ALARMS_ON_A_PAGE = 12, 20
COUNTS_PER_MV = 10
LIMIT_SHOWN_WITHIN = 3
"""A limit that is further than this factor above the spread would flatten the plot, so it starts hidden."""


def diagnostic_lines(found: Mapping[str, Any]) -> list[str]:
    rows = [
        ("ADF", f"{found['adf']:.3g}, p = {found['adf_p']:.2g}; below 0.05 speaks for a stationary series"),
        ("KPSS", f"{found['kpss']:.3g}, p = {found['kpss_p']:.2g} (of 0.01 to 0.1); below 0.05 speaks against"),
        ("Durbin-Watson", f"{found['durbin_watson']:.3f}; 2 is no correlation with the hour before"),
        ("ACF", f"beyond {found['band']:.2f} for {found['ma_order']} lags"),
        ("PACF", f"beyond {found['band']:.2f} for {found['ar_order']} lags"),
        ("Suggests", found["suggestion"]),
    ]
    return [f"The hourly spread, over {found['hours']:,} observed hours:", *table(rows)]


def _by_horizon(rows: dict[str, list[float | None]], form: str) -> Iterator[str]:
    cells = [
        [name, *("-" if row[h - 1] is None else format(row[h - 1], form) for h in SHOWN_H)]
        for name, row in rows.items()
    ]
    return table([["", *(f"{hours} h" for hours in SHOWN_H)], *cells], numeric=True)


def summary(scores: TrainingScores) -> Iterator[str]:
    yield from diagnostic_lines(scores["diagnostics"]) if scores["diagnostics"] else ["The spread is constant."]
    yield "RMSE in mV on the last fifth of the hours, before the final fit:"
    yield from _by_horizon({name: each["rmse"] for name, each in scores["validation"].items()}, ".3f")


def pack_lines(packs: list[PackScores]) -> Iterator[str]:
    for scores in packs:
        covered = "" if scores["coverage"] is None else f" The 90 % intervals cover {scores['coverage']:.1%}."
        yield f"{scores['name']}: RMSE of the spread's forecast, in mV.{covered}"
        yield from _by_horizon({name: each["rmse"] for name, each in scores["figures"].items()}, ".3f")
        yield from (f"  From day {each['day']:.1f}: {each['what']}" for each in scores["alarms"][:MOST_ALARMS_PRINTED])
        yield f"  {_counted_alarms(len(scores['alarms']))} in all."


def _counted_alarms(count: int) -> str:
    return f"{count or 'No'} alarm{'s' * (count != 1)}"


def _forecast_plots(shown: Shown) -> Iterator[Plot]:
    (unit, x), hourly_mV = shown.time, shown.columns["Hourly Spread / mV"]
    middle, low, high = (
        np.where((each := shown.estimates[f"forecast{part}_100uV"]) < 0, np.nan, each / COUNTS_PER_MV)
        for part in ("", "_low", "_high")
    )
    a_day_later = x + (1 if unit == "Days" else DAY_H)
    limit_mV = shown.gauge.models["spread"].parameters.limit / COUNTS_PER_MV
    is_near = np.fmax.reduce(hourly_mV) > limit_mV / LIMIT_SHOWN_WITHIN
    traces: list[Trace] = [
        Band("90 % interval", a_day_later, low[:, -1], high[:, -1]),
        Line("hourly", x, hourly_mV, "measurement"),
        Line("a day ahead", a_day_later, middle[:, -1]),
        Line("limit", x[[0, -1]], np.full(2, limit_mV), "highlight", is_hidden=not is_near),
    ]
    yield Plot(unit, "Spread / mV", traces)
    for last in np.flatnonzero(np.isfinite(middle[:, 0]))[-1:]:
        hours = np.arange(1.0, middle.shape[1] + 1)
        traces = [Band("90 % interval", hours, low[last], high[last]), Line("forecast", hours, middle[last])]
        yield Plot("Hours after the last forecast", "Spread / mV", traces)


def sections(shown: Shown) -> Iterator[Section]:
    found = [[f"{each['day']:.1f}", each["what"]] for each in alarms(shown.log, shown.estimates)]
    note = _counted_alarms(len(found)) + ", of which these are the first." * (len(found) > MOST_ALARMS_ON_A_PAGE)
    rows = [["Day", "Alarm"], *found[:MOST_ALARMS_ON_A_PAGE]] if found else []
    yield Section(f"Spread: {shown.log.name}", note, rows, plots=list(_forecast_plots(shown)))


PRESENTATION = Presentation(summary, scoring=Scoring("packs", score_packs, pack_lines, list), sections=sections)
