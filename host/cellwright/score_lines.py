"""What training and evaluating found for each estimator, as lines for people."""

from collections.abc import Callable, Iterator
from typing import Any

from cellwright.console import table

Scores = dict[str, Any]


def score_lines(name: str, scores: Scores) -> Iterator[str]:
    if notes := scores.get("notes"):
        yield from (f"Trained {name}: {notes[0]}", *(f"  {note}" for note in notes[1:]))
    if name in _DETAILS:
        yield from _DETAILS[name](scores)


def _soc(scores: Scores) -> Iterator[str]:
    held_out = ", ".join(scores["held_out"])
    yield f"Validated, before the final fit, on {held_out}." if held_out else "Scored on other simulated cells."
    yield from trial_lines(scores["trials"])


def trial_lines(trials: dict[str, dict[str, Any]]) -> list[str]:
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


def ageing_lines(logs: list[Scores]) -> Iterator[str]:
    titles = {
        "one_window": "Capacity from one window of each cycle, after a reset. All is in %; RMSE is of the rating.",
        "whole_log": "Capacity after each full discharge, with the whole log fed.",
        "life": "Remaining life, in % of the cell's. One that does not reach its end can only be underrated.",
    }
    for part, title in titles.items():
        if scored := [each for each in logs if each[part]]:
            rows = [[log["name"], *("-" if x is None else f"{x:.2f}" for x in log[part].values())] for log in scored]
            yield from (title, *table([["", *scored[0][part]], *rows], numeric=True))


def _ffbpn(scores: Scores) -> Iterator[str]:
    labels = {"linear": "linear baseline", scores["precision"]: f"{scores['precision']} (chosen)"}
    rows = [
        [labels.get(model, model), *(f"{scores[part][model]['rmse']:.3f}" for part in ("validation", "test"))]
        for model in scores["test"]
    ]
    yield f"Trained ffbpn in {scores['precision']}. SOC RMSE in points; the test is {scores['tested_on']}:"
    yield from table([["", "validation", "test"], *rows], numeric=True)


def _capacity(scores: Scores) -> Iterator[str]:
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


def _life(scores: Scores) -> Iterator[str]:
    if "error" in scores:
        yield (
            f"  each cell held out in turn is wrong by {scores['error']:.1f} % of its life on average; "
            f"the others' mean life is by {scores['mean_life_error']:.1f} %"
        )


def _crossings(scores: Scores) -> Iterator[str]:
    rows = [
        [f"{name} (chosen)" if name == scores["best"] else name, *(f"{each[key]:.2f}" for key in ("rae", "rrse"))]
        for name, each in scores["validation"].items()
    ]
    yield "Errors in %, on every fourth discharge before the final fit:"
    yield from table([["", "RAE", "RRSE"], *rows], numeric=True)


def diagnostic_lines(found: Scores) -> list[str]:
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
    shown = (1, 4, 8, 12, 16, 24)
    cells = [
        [name, *("-" if row[h - 1] is None else format(row[h - 1], form) for h in shown)] for name, row in rows.items()
    ]
    return table([["", *(f"{hours} h" for hours in shown)], *cells], numeric=True)


def _spread(scores: Scores) -> Iterator[str]:
    yield from diagnostic_lines(scores["diagnostics"]) if scores["diagnostics"] else ["The spread is constant."]
    yield "RMSE in mV on the last fifth of the hours, before the final fit:"
    yield from _by_horizon({name: each["rmse"] for name, each in scores["validation"].items()}, ".3f")


def pack_lines(scores: Scores) -> Iterator[str]:
    covered = "" if scores["coverage"] is None else f" The 90 % intervals cover {scores['coverage']:.1%}."
    yield f"{scores['name']}: RMSE of the spread's forecast, in mV.{covered}"
    yield from _by_horizon({name: each["rmse"] for name, each in scores["figures"].items()}, ".3f")
    alarms = scores["alarms"]
    yield from (f"  From day {each['day']:.1f}: {each['what']}" for each in alarms[:12])
    yield f"  {len(alarms) or 'No'} alarm{'s' * (len(alarms) != 1)} in all."


def fleet_lines(rows: Scores) -> Iterator[str]:
    cells = [[name, f"{row['MAE']:.3f}", f"{row['MSE']:.3f}", f"{row['R2']:.4f}"] for name, row in rows.items()]
    return table([["", "MAE", "MSE", "R2"], *cells], numeric=True)


def _fleet(scores: Scores) -> Iterator[str]:
    yield "Points from the vehicle's own SOC while driving, on trips that each model was not fitted to:"
    yield from fleet_lines(scores["validation"])


def voltage_lines(runs: Scores) -> Iterator[str]:
    rows = [
        [name, f"{each['generator']:.1f}", f"{each['two_rc']:.1f}", f"{each['ahead']:.1%}"]
        for name, each in runs.items()
    ]
    yield "Free-running voltage RMSE in mV, and how often the prediction 10 s ahead is within 30 mV:"
    yield from table([["", "generator", "two RC", "ahead"], *rows], numeric=True)


_DETAILS: dict[str, Callable[[Scores], Iterator[str]]] = {
    "soc": _soc,
    "ffbpn": _ffbpn,
    "capacity": _capacity,
    "life": _life,
    "crossings": _crossings,
    "spread": _spread,
    "fleet": _fleet,
    "qgan": lambda scores: voltage_lines(scores["voltage"]),
}
