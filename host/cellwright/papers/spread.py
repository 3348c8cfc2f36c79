"""Forecasts of a pack's voltage spread: the paper's five models, the default blend, and the naive ones."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cellwright.datasets import VEHICLES, VEHICLES_CREDIT, data_folder
from cellwright.papers.station import simulate_station
from cellwright.papers.tables import result_source
from cellwright.progress import Progress, under
from cellwright.readers import read_log
from cellwright.results import Reproduction, ResultTable
from cellwright_hil.bench import Bench
from cellwright_models.errors import InputError
from cellwright_models.estimators.spread.fitting import hours_of
from cellwright_models.estimators.spread.hours import Hours
from cellwright_models.estimators.spread.scores import NAIVE, SHOWN_H, figures
from cellwright_models.estimators.spread.scoring import Forecasts, forecasts_of, hourly_log
from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log

TRAINING_SHARE, BLOCK_H, RESAMPLES = 0.7, 72, 2000
MODELS = {
    "AR(4)": {"model": "ar"},
    "MA(4)": {"model": "ma"},
    "ARMA(4,4)": {"model": "arma"},
    "LSTM": {"model": "lstm"},
    "GRU": {"model": "gru"},
    "GRU in int8": {"model": "gru", "precision": "int8"},
    "GRU in 16x8": {"model": "gru", "precision": "16x8"},
    "default": {},
}
TITLES = {"mae": "MAE in mV", "rmse": "RMSE in mV", "medae": "MedAE in mV", "r2": "R2"}
PUBLISHED_RMSE = {
    "AR": (0.436, 0.881, 1.122, 1.174, 1.187, 1.185),
    "MA": (0.468, 1.047, 1.182, 1.182, 1.182, 1.181),
    "ARMA": (0.435, 0.883, 1.121, 1.174, 1.185, 1.182),
    "LSTM": (0.483, 0.803, 1.014, 1.138, 1.119, 1.090),
    "GRU": (0.519, 0.806, 0.986, 1.044, 1.117, 1.101),
}
COLUMNS = [f"{hours} h" for hours in SHOWN_H]


def reproduce(board: str | None, progress: Progress, supplied: Log | None = None) -> Reproduction:
    """Each series is split 70 to 30 in time, by its observed hours."""
    bench, notes = Bench(board or "host"), list[str]()
    paths = {name: data_folder() / path for name, path in VEHICLES.items() if not supplied}
    notes += [f"{name} is left out, as {path} is not there." for name, path in paths.items() if not path.exists()]
    vehicles = {name: read_log(path) for name, path in paths.items() if path.exists()}
    logs = {supplied.name: supplied} if supplied else {"SIMULATED station": simulate_station(), **vehicles}
    results = {name: _series(name, log, bench, log is supplied, notes, progress) for name, log in logs.items()}

    published = {name: dict(zip(COLUMNS, row, strict=True)) for name, row in PUBLISHED_RMSE.items()}
    tables = {"paper": _table("The paper's RMSE in mV, on its own station", published)}
    for name, result in results.items():
        scores = {model: figures(each, result.wanted, result.scored) for model, each in result.by_name.items()}
        for key, title in TITLES.items():
            rows = {model: _shown(each[key]) for model, each in scores.items()}
            tables[f"{name} {key}"] = _table(f"{name}: {title}", rows)
        notes += _summary(name, result)
    if vehicles:
        tables["pooled"] = _pooled([results[name] for name in vehicles])
        notes.append(VEHICLES_CREDIT)
    notes.append(f"All but the float rows are from the compiled C: {result_source(bench.board)}.")
    notes += ["The paper's series is not at hand, so our figures cannot be set against its own."] * (not supplied)
    return Reproduction("Multi-step forecasts of a storage pack's voltage spread", tables, tuple(notes))


def _series(name: str, log: Log, bench: Bench, fill: bool, notes: list[str], progress: Progress) -> Forecasts:
    """The default's result, with every other model's forecasts added."""
    hours = hours_of(log)
    observed = np.flatnonzero(hours.spread >= 0)
    split = int(observed[int(TRAINING_SHARE * len(observed))]) if len(observed) else 0
    early, by_name = Hours(*(each[:split] for each in hours)), {}
    for model, settings in MODELS.items():
        recipe = parse_recipe({"estimators": {"spread": settings}}, model)
        training = hourly_log(name, filled(early) if fill and settings else early)
        try:
            gauge = fit_gauge(recipe, [training], under(progress, f"{name}, {model}"))
        except InputError as error:
            if not settings:
                raise
            notes += [f"No {model} for {error}"] * ("precision" not in settings)
            continue
        with bench.connect(gauge) as device:
            result = forecasts_of(device, gauge, hours, split)
        by_name[model] = result.by_name["gauge"]
        if "float" in result.by_name and "precision" not in settings:
            by_name[f"{model} in float"] = result.by_name["float"]
    return replace(result, by_name=by_name | {each: result.by_name[each] for each in NAIVE})


def filled(hours: Hours) -> Hours:
    """As the paper does, with the mean of the nearest hour on each side. Only its models' training sees these."""
    observed = np.flatnonzero(hours.spread >= 0)
    after = np.searchsorted(observed, np.arange(len(hours.spread)))
    sides = (
        hours.spread[observed[np.clip([after - 1, after], 0, len(observed) - 1)]]
        if len(observed)
        else np.full((2, 1), -1)
    )
    return hours._replace(spread=np.where(hours.spread >= 0, hours.spread, sides.sum(axis=0) // 2))


def _shown(values: list[float | None]) -> dict[str, float]:
    shown = zip(COLUMNS, (values[hours - 1] for hours in SHOWN_H), strict=True)
    return {column: value for column, value in shown if value is not None}


def _table(title: str, rows: Mapping[str, dict[str, float]]) -> ResultTable:
    return ResultTable(title, dict(rows), dict.fromkeys(COLUMNS, 3))


def _summary(name: str, result: Forecasts) -> list[str]:
    if not result.scored.any(axis=0).all():
        return []
    rmse = {
        model: np.array(figures(each, result.wanted, result.scored)["rmse"]) for model, each in result.by_name.items()
    }
    if not all(each.all() for each in rmse.values()):
        return []
    gain = 1 - rmse["default"][3:].mean() / rmse["AR(4)"][3:].mean()
    losses = [
        f"{model} {rmse[model].mean() / rmse[f'{model} in float'].mean() - 1:+.1%}"
        for model in rmse
        if f"{model} in float" in rmse
    ]
    return [
        f"{name}: from 4 to 24 h the default's RMSE is {-gain:+.1%} against AR(4)'s, and its 90 % intervals cover "
        f"{result.covered[result.scored].mean():.1%}."
        + f" Quantizing changes RMSE by: {', '.join(losses)}."
        * bool(losses)
    ]


def _pooled(results: list[Forecasts]) -> ResultTable:
    """The bootstrap draws blocks of three days from each vehicle, by the hour that is forecast."""
    random = np.random.default_rng(0)
    models = [model for model in results[0].by_name if all(model in each.by_name for each in results)]
    ratios = []
    for result in results:
        made, ahead = np.nonzero(result.scored)
        blocks = np.unique((made + ahead) // BLOCK_H, return_inverse=True)[1]
        squares = np.zeros((count := blocks.max() + 1, len(models), result.scored.shape[1]))
        for number, model in enumerate(models):
            np.add.at(squares[:, number], (blocks, ahead), (result.by_name[model] - result.wanted)[result.scored] ** 2)
        draws = np.vstack([np.ones(count), random.multinomial(count, np.ones(count) / count, RESAMPLES)])
        sums = np.tensordot(draws, squares, 1)
        persistence = sums[:, [models.index("persistence")]]
        ratios.append(np.sqrt(sums / np.where(persistence > 0, persistence, np.nan)))
    pooled = np.nanmean(ratios, axis=0)
    naive = pooled[:, [models.index(each) for each in NAIVE]]
    excess = pooled[:, models.index("default")] - naive[:, naive[0].argmin(axis=0), np.arange(naive.shape[2])]
    low, high = np.nanquantile(excess[1:], [0.025, 0.975], axis=0)
    rows = dict(zip(models, pooled[0], strict=True))
    rows |= {"default less best naive": excess[0], "  2.5 % of draws": low, "  97.5 % of draws": high}
    title = f"Vehicles pooled: RMSE over persistence's. The default is surely worse at {(low > 0).sum()} of 24 horizons"
    return _table(title, {model: _shown(row.tolist()) for model, row in rows.items()})
