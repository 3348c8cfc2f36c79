"""Plots, as the data and layout that plotly.js takes."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints

STRETCHES = 2000
BLUE, BLACK, ORANGE, PALE = "#2563a8", "#1d2430", "#d9730d", "rgba(37,99,168,0.2)"
Trace = dict[str, Any]


def _listed(values: Floats) -> list[float | None]:
    return [None if np.isnan(each) else float(f"{each:.7g}") for each in values.tolist()]


def extremes(values: Floats) -> Ints:
    """The rows of each stretch's lowest and highest value, so that no spike is lost."""
    width = max(-(-len(values) // STRETCHES), 1)
    stretches = np.pad(values, (0, -len(values) % width), constant_values=np.nan).reshape(-1, width)
    places = [np.where(np.isnan(stretches), np.inf, sign * stretches).argmin(axis=1) for sign in (1, -1)]
    return np.unique(np.arange(0, stretches.size, width) + places)


def _pieces(x: Floats, y: Floats) -> list[Floats]:
    """The points to draw, as (x, y), cut wherever nothing was logged for a fiftieth of the whole."""
    steps = np.diff(x)
    gaps = np.flatnonzero(steps > max(np.ptp(x) / 50, 10 * np.median(steps))) + 1 if len(steps) else np.arange(0)
    rows = extremes(y)
    return np.split(np.column_stack([x[rows], y[rows]]), np.searchsorted(rows, gaps))


def _joined(name: str, pieces: list[Floats]) -> Trace:
    x, y = np.vstack([part for piece in pieces for part in (piece, [[np.nan, np.nan]])]).T
    return {"name": name, "x": _listed(x), "y": _listed(y), "mode": "lines"}


def line(name: str, x: Floats, y: Floats, colour: str = BLUE, **more: Any) -> Trace:
    return _joined(name, _pieces(x, y)) | {"line": {"color": colour, "width": 1.2}} | more


def dots(name: str, x: Floats, y: Floats, colour: str = ORANGE) -> Trace:
    rows = slice(None, None, 2 * len(x) // STRETCHES + 1)
    name += f", one in {rows.step}" * (rows.step > 1)
    return {
        "name": name,
        "x": _listed(x[rows]),
        "y": _listed(y[rows]),
        "mode": "markers",
        "marker": {"color": colour, "size": 4},
    }


def band(name: str, x: Floats, low: Floats, high: Floats) -> list[Trace]:
    """Drawn over the rows that have both ends."""
    known = np.isfinite(low + high)
    outlines = [
        np.vstack([a, b[::-1]]) for a, b in zip(*(_pieces(x[known], each[known]) for each in (low, high)), strict=True)
    ]
    return [_joined(name, outlines) | {"line": {"width": 0}, "fill": "toself", "fillcolor": PALE, "hoverinfo": "skip"}]


def bars(name: str, x: list[Any], y: Floats) -> Trace:
    return {"name": name, "x": x, "y": _listed(y), "type": "bar"}


def plot(x_title: str, y_title: str, *traces: Trace, reach: float | None = None) -> dict[str, Any]:
    """`reach` is how far the y axis runs to either side of 0, at first."""
    layout = {
        "xaxis": {"title": {"text": x_title}, "zeroline": False, "automargin": True},
        "yaxis": {"title": {"text": y_title}, "automargin": True, "range": reach and [-reach, reach]},
        "margin": {"l": 60, "r": 10, "t": 30, "b": 45},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "colorway": [BLUE, ORANGE, BLACK],
    }
    return {"data": traces, "layout": layout}
