"""Scores forecasts of an hourly series, beside the naive ones. NaN is an hour not observed, and is never scored."""

from collections.abc import Mapping

import numpy as np

from cellwright_models.arrays import Bools, Floats, held
from cellwright_models.estimators.spread.parameters import HORIZONS
from cellwright_models.estimators.spread.state import DAY_H

SHOWN_H = (1, 4, 8, 12, 16, 24)
NAIVE = ("persistence", "mean", "yesterday")


def later(series: Floats) -> Floats:
    """As (hours, horizons): what each hour's forecast is of."""
    padded = np.pad(series[1:], (0, HORIZONS), constant_values=np.nan)
    return np.lib.stride_tricks.sliding_window_view(padded, HORIZONS)


def naive_forecasts(series: Floats, mean: float) -> dict[str, Floats]:
    """Where yesterday's hour was not observed, the last one that was stands in."""
    observed = np.isfinite(series)
    last = np.repeat(held(series[observed], observed, np.nan)[:, None], HORIZONS, axis=1)
    yesterday = later(np.pad(series, (DAY_H, 0), constant_values=np.nan))[: len(series)]
    return dict(
        zip(NAIVE, (last, np.full_like(last, mean), np.where(np.isnan(yesterday), last, yesterday)), strict=True)
    )


def figures(forecasts: Floats, wanted: Floats, scored: Bools) -> dict[str, list[float | None]]:
    """Each figure at each horizon. None where there is nothing to score."""
    table: dict[str, list[float | None]] = {"mae": [], "rmse": [], "medae": [], "r2": []}
    for forecast, truth, rows in zip(forecasts.T, wanted.T, scored.T, strict=True):
        errors, found = np.abs(forecast - truth)[rows], [None] * 4
        if rows.any():
            mse, variance = np.mean(errors**2), np.var(truth[rows])
            found = [errors.mean(), np.sqrt(mse), np.median(errors), 1 - mse / variance if variance > 1e-12 else None]
        for values, value in zip(table.values(), found, strict=True):
            values.append(None if value is None else float(value))
    return table


def compare(forecasts: Mapping[str, Floats], wanted: Floats, scored: Bools) -> dict[str, dict[str, list[float | None]]]:
    return {name: figures(each, wanted, scored) for name, each in forecasts.items()}
