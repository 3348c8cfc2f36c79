"""SOC from fleet telemetry by stacked boosting: the paper's Models 0 to 7, and the gauge for the chip."""

from dataclasses import replace

import numpy as np

from cellwright.datasets import VEHICLES, VEHICLES_CREDIT, data_folder
from cellwright.papers.tables import result_source
from cellwright.progress import Progress, under
from cellwright.readers import read_log
from cellwright.results import Reproduction, ResultTable
from cellwright_hil.bench import Bench
from cellwright_models.arrays import Bools, Floats
from cellwright_models.errors import InputError
from cellwright_models.estimators.fleet import fitting, stacking, telemetry
from cellwright_models.estimators.fleet.parameters import Settings
from cellwright_models.estimators.fleet.stacking import CHIP, MODELS, STACK
from cellwright_models.estimators.fleet.telemetry import Rows, figures
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.estimator import SOC, Model, Training
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log
from cellwright_models.logs.truth import Basis
from cellwright_models.workers import Workers, workers_at

TRAINING_SHARE = 0.7
# MAE, MSE and R2 from its table 7; then the mean and deviation of its cross-validated accuracy, in percent.
PUBLISHED = {
    "Model 0": (0.63, 0.59, 0.9788, 96.02, 0.18),
    "Model 1": (0.47, 0.46, 0.9913, 95.68, 0.21),
    "Model 2": (0.61, 0.56, 0.9802, 96.13, 0.19),
    "Model 3": (0.45, 0.40, 0.9843, 95.57, 0.12),
    "Model 4": (0.55, 0.51, 0.9842),
    "Model 5": (0.44, 0.39, 0.9914, 97.43, 0.11),
    "Model 6": (0.42, 0.34, 0.9949, 95.98, 0.08),
    "Model 7": (0.39, 0.32, 0.9995, 98.89, 0.03),
}
COLUMNS = ("MAE", "MSE", "R2", "folds' R2 %", "deviation")
DECIMALS = {
    f"{who}{name}": places for who in ("", "paper's ") for name, places in zip(COLUMNS, (3, 3, 4, 2, 2), strict=True)
}
RANDOM_ROUNDS, RANDOM_ETA = 3, 0.15
"""Rows drawn at random reward learning each trip by heart, so the stack gets more and larger steps there."""


def reproduce(board: str | None, progress: Progress, supplied: Log | None = None) -> Reproduction:
    paths = {name: data_folder() / VEHICLES[name] for name in ("vehicle 1", "vehicle 10", "car 2", "car 4")}
    logs = (
        {supplied.name: supplied}
        if supplied
        else {name: read_log(path) for name, path in paths.items() if path.exists()}
    )
    if not logs:
        raise InputError(f"{paths['vehicle 1']}: no such file. Name a vehicle's log.")
    tables, bench = {}, Bench(board or "host")
    with workers_at(None) as workers:
        for number, (name, log) in enumerate(logs.items()):
            for at_random in (True, False)[bool(number) :]:
                title = f"{name}, split {'at random' if at_random else 'in time'}"
                rows = _split(log, at_random, bench, workers, under(progress, title))
                for model, published in PUBLISHED.items() if number == 0 else ():
                    rows[model] |= {
                        f"paper's {column}": value for column, value in zip(COLUMNS, published, strict=False)
                    }
                tables[title] = ResultTable(title, rows, DECIMALS)
    notes = (
        "Errors are in points of the vehicle's own SOC, on the driving rows held out: 30 % of them.",
        "The paper's data is not at hand, and its accuracy is read as R2. Our folds are runs of whole trips.",
        f"The chip's figures are from the {result_source(bench.board)}.",
        *[VEHICLES_CREDIT] * (not supplied),
    )
    return Reproduction("SOC by feature combination and stacking", tables, notes, (Basis.REPORTED,))


def _split(
    log: Log, at_random: bool, bench: Bench, workers: Workers, progress: Progress
) -> dict[str, dict[str, float]]:
    settings, counting = Settings(), fit_gauge(parse_recipe({}, "counting"), [log])
    fitting.check(settings, Training([log], counting.recipe.cell, 0))
    gap_ms, not_charging = counting.longest_gap_ms, np.flatnonzero(log.column("charging") != 1)
    cut = len(log) if at_random else int(not_charging[int(TRAINING_SHARE * len(not_charging))])
    reading = telemetry.survey([log.until(cut)], settings, gap_ms, workers)
    every = telemetry.joined([telemetry.rows_of(log, reading, gap_ms)])
    random = np.random.default_rng(0)
    trained = random.permutation(len(every)) < TRAINING_SHARE * len(every) if at_random else every.row < cut
    rows, test = every[trained], every[~trained & every.driving]
    fitting.check_rows(log.name, rows, settings)
    outcome = fitting.fit_rows(settings, reading, rows, 0, workers, progress)

    progress("Fitting to all the training rows")
    whole = workers.map(stacking.fit_model, ((name, outcome.plan, rows, np.ones(len(rows), bool)) for name in MODELS))
    predicted = {each.name: each.predict(test, np.ones(len(test), bool)) for each in whole}
    predicted[STACK] = _stacked(outcome, rows, test, at_random, workers)
    predicted[f"{STACK}, rounded"] = predicted[STACK].round()

    recipe = parse_recipe({"estimators": {"fleet": {}}}, "fleet")
    gauge: Gauge = replace(counting, recipe=recipe, models=counting.models | {"fleet": Model(outcome.parameters)})
    with bench.connect(gauge) as device:
        device.reset()
        predicted[CHIP] = device.feed(gauge.samples(log))[SOC.name][test.row, 0] / 100
    predicted[fitting.BASELINE] = fitting.from_voltage(fitting.voltage_curve(rows), test.values[:, 0] / 1e6)

    table = {name: figures(each, test.soc) for name, each in predicted.items()}
    folds = [chosen for fold in np.unique(outcome.folds) if (chosen := (outcome.folds == fold) & rows.driving).any()]
    for name, each in outcome.predictions.items():
        accuracies = [100 * figures(each[chosen], rows.soc[chosen])["R2"] for chosen in folds]
        table[name] |= {COLUMNS[3]: float(np.mean(accuracies)), COLUMNS[4]: float(np.std(accuracies))}
    return table


def _stacked(outcome: fitting.Outcome, rows: Rows, test: Rows, at_random: bool, workers: Workers) -> Floats:
    """A test row of a known trip gets the models that did not see that trip, as the stack's own training rows did."""
    below, rounds, eta = (
        np.column_stack([outcome.predictions[name] for name in outcome.models]),
        outcome.stack_rounds,
        0.02,
    )
    if at_random:
        halves = np.random.default_rng(1).permutation(len(rows)) % 2
        eta, rounds = RANDOM_ETA, RANDOM_ROUNDS * outcome.plan.rounds
        rounds = stacking.validate_stack(rows, below, outcome.mix, halves, rounds, 0, workers, eta)[0]
    stack = stacking.fit_stack(rows.values, below, outcome.mix, rows.soc, np.ones(len(rows), bool), rounds, 0, eta)

    everything: Bools = np.ones(len(test), bool)
    by_fold = np.array([[each.predict(test, everything) for each in models] for models in outcome.models.values()])
    nearest = np.searchsorted(rows.trip, test.trip).clip(max=len(rows) - 1)
    own = by_fold[:, outcome.folds[nearest], np.arange(len(test))]
    return stack.predict(
        test.values, np.where(at_random & (rows.trip[nearest] == test.trip), own, by_fold.mean(axis=1)).T
    )
