"""Plots, as the data and layout that plotly.js takes."""

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.gauge.plots import Band, Bars, Dots, Line, Plot, Role, Trace

STRETCHES = 2000
BLUE, BLACK, ORANGE, PALE = "#2563a8", "#1d2430", "#d9730d", "rgba(37,99,168,0.2)"
COLOURS: dict[Role, str] = {"estimate": BLUE, "measurement": BLACK, "highlight": ORANGE}
Json = dict[str, object]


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


def _joined(name: str, pieces: list[Floats]) -> Json:
    x, y = np.vstack([part for piece in pieces for part in (piece, [[np.nan, np.nan]])]).T
    return {"name": name, "x": _listed(x), "y": _listed(y), "mode": "lines"}


def _line(line: Line) -> Json:
    style: Json = {"line": {"color": COLOURS[line.role], "width": 1.2}}
    return _joined(line.name, _pieces(line.x, line.y)) | style | ({"visible": "legendonly"} if line.is_hidden else {})


def _dots(dots: Dots) -> Json:
    rows = slice(None, None, 2 * len(dots.x) // STRETCHES + 1)
    return {
        "name": dots.name + f", one in {rows.step}" * (rows.step > 1),
        "x": _listed(dots.x[rows]),
        "y": _listed(dots.y[rows]),
        "mode": "markers",
        "marker": {"color": COLOURS[dots.role], "size": 4},
    }


def _band(band: Band) -> Json:
    """Drawn over the rows that have both ends."""
    known = np.isfinite(band.low + band.high)
    lows, highs = (_pieces(band.x[known], each[known]) for each in (band.low, band.high))
    outlines = [np.vstack([low, high[::-1]]) for low, high in zip(lows, highs, strict=True)]
    style: Json = {"line": {"width": 0}, "fill": "toself", "fillcolor": PALE, "hoverinfo": "skip"}
    return _joined(band.name, outlines) | style


def _trace(trace: Trace) -> Json:
    match trace:
        case Line():
            return _line(trace)
        case Dots():
            return _dots(trace)
        case Band():
            return _band(trace)
        case Bars():
            return {"name": trace.name, "x": list(trace.x), "y": _listed(trace.y), "type": "bar"}


def figure(plot: Plot) -> Json:
    reach = plot.reach
    layout = {
        "xaxis": {"title": {"text": plot.x_title}, "zeroline": False, "automargin": True},
        "yaxis": {"title": {"text": plot.y_title}, "automargin": True, "range": reach and [-reach, reach]},
        "margin": {"l": 60, "r": 10, "t": 30, "b": 45},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "colorway": [BLUE, ORANGE, BLACK],
    }
    return {"data": list(map(_trace, plot.traces)), "layout": layout}
