"""The 3-5-5-1 network on its paper's protocol, and then on cycles and cells that it has not seen."""

from collections import defaultdict

import numpy as np

from cellwright.datasets import NASA_CREDIT, nasa_cell
from cellwright.papers.tables import medians, result_source
from cellwright.progress import Progress
from cellwright.readers import read_log
from cellwright.results import Reproduction, ResultTable
from cellwright_hil.bench import Bench
from cellwright_models.arrays import Floats, Ints
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.estimator import SOC, Model, Training, soc_fraction
from cellwright_models.gauge.recipe import Recipe, load_recipe, parse_recipe
from cellwright_models.logs.cycles import complete_records
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Samples
from cellwright_models.logs.truth import Basis
from cellwright_models.papers.ffbpn.fitting import Fit, Predictor, Settings, fit_precisions, score
from cellwright_models.papers.ffbpn.reference import INPUTS, Parameters
from cellwright_models.papers.ffbpn.splits import join, labelled_rows, numbered_charge

TITLE = (
    "A Feed-Forward Back Propagation Neural Network Approach for Integration of EV into Vehicle-to-Grid (V2G) "
    "to Predict State of Charge Lithium-Ion Batteries"
)
PAPER_RMSE = {"B0005": 0.0024, "B0006": 0.0012}
PAPER_MAX_ERROR = {"B0005": 0.002058, "B0006": 0.003954}
CELLS = ("B0005", "B0006", "B0007", "B0018")
SEEDS = range(5)
LATER_CHARGES = (3, 11, 51, 101)
COLUMNS = ("float", "16x8", "int8", "linear")


def reproduce(board: str | None, progress: Progress) -> Reproduction:
    source = result_source(board)
    logs = {cell: read_log(nasa_cell(cell)) for cell in CELLS}
    recipe = load_recipe("ffbpn-paper")
    figures: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    for cell in PAPER_RMSE:
        figures["rmse"][cell]["paper"], figures["max_error"][cell]["paper"] = (
            [PAPER_RMSE[cell]],
            [PAPER_MAX_ERROR[cell]],
        )
        unseen = {
            ("later_cycles", f"{cell}, charge {n}"): numbered_charge(logs[cell], n, recipe.cell) for n in LATER_CHARGES
        }
        for other in (other for other in CELLS if other != cell):
            unseen["unseen_cells", f"{cell} on {other}"] = numbered_charge(logs[other], 2, recipe.cell)
        for seed in SEEDS:
            progress(f"Fitting {cell}, seed {seed}")
            fit = _fit(recipe, logs[cell], seed)
            tested = fit.predictors | {name: _on_board(model, board) for name, model in fit.models.items() if board}
            for column in COLUMNS:
                accuracy = score(tested[column], fit.split.test)
                figures["rmse"][cell][column].append(accuracy.rmse / 100)
                figures["max_error"][cell][column].append(accuracy.max_error / 100)
                for (table, label), rows in unseen.items():
                    figures[table][label][column].append(score(fit.predictors[column], rows).rmse / 100)

    progress("Fitting the whole life of B0005")
    whole_life = load_recipe("ffbpn")
    fit = _fit(whole_life, logs["B0005"], whole_life.seed)
    held_out = {f"B0005, {fit.split.description}": fit.split.test}
    for cell in CELLS[1:]:
        held_out[cell] = join(labelled_rows(logs[cell], complete_records(logs[cell], recipe.cell)))
    for label, rows in held_out.items():
        figures["whole_life"][label] |= {name: [score(fit.predictors[name], rows).rmse / 100] for name in COLUMNS}

    titles = {
        "rmse": "RMSE on the test rows of the second charge",
        "max_error": "Largest error on those rows",
        "later_cycles": "RMSE of the same networks on later charges",
        "unseen_cells": "RMSE of the same networks on another cell's second charge",
        "whole_life": "RMSE of the ffbpn recipe, fitted to B0005's whole life, on charges and discharges (one seed)",
    }
    tables = {
        name: ResultTable(title, {label: medians(row) for label, row in figures[name].items()})
        for name, title in titles.items()
    }
    notes = (
        f"Errors are fractions of full charge, and medians of {len(SEEDS)} seeds. Linear is a least-squares baseline.",
        "The paper names no record. We use each cell's second charge, with SOC as its counted charge over its total, "
        "split its rows 80/10/10 at random, and choose among restarts on the validation rows.",
        "The paper's largest error for B0005 is below its RMSE, so the two cannot be from the same rows.",
        f"The 16x8 and int8 figures on the test rows come from the {source}.",
        f"Data: {NASA_CREDIT}.",
    )
    return Reproduction(TITLE, tables, notes, (Basis.RECORD_CHARGE,))


def _fit(recipe: Recipe, log: Log, seed: int) -> Fit:
    settings = recipe.settings["ffbpn"]
    assert isinstance(settings, Settings)
    return fit_precisions(settings, Training([log], recipe.cell, seed), ("16x8", "int8"))


def _on_board(model: Model[Parameters], board: str) -> Predictor:
    plain = fit_gauge(parse_recipe({}, "defaults"), ())
    gauge = Gauge(load_recipe("ffbpn-paper"), plain.models | {"ffbpn": model})

    def predict(readings: Ints) -> Floats:
        by_name = dict(zip(INPUTS, readings.T, strict=True))
        time_ms = 1000 * np.arange(len(readings))
        samples = Samples(time_ms, 0 * time_ms, {each.name: by_name[each] for each in gauge.layout.inputs})
        with Bench(board).connect(gauge) as device:
            return soc_fraction(device.feed(samples)[SOC.name][:, 0])

    return predict
