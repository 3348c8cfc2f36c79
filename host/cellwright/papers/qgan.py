"""The quaternion GAN's voltage model, with the ablations that its paper lacks."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cellwright.arguments import as_logs
from cellwright.datasets import PANASONIC_CREDIT, panasonic_drives
from cellwright.papers.tables import result_source
from cellwright.progress import Progress, under
from cellwright.results import Reproduction, ResultTable
from cellwright.search import ranges_to_search, run_trials
from cellwright_hil.bench import Bench
from cellwright_models.errors import CheckError, missing_extra
from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import Recipe, parse_recipe
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run
from cellwright_models.logs.truth import Basis
from cellwright_models.papers.qgan.fitting import limits_of
from cellwright_models.papers.qgan.parameters import Ratings, Settings
from cellwright_models.papers.qgan.scores import score_voltage
from cellwright_models.papers.qgan.scoring import score_cold_boots, score_limits
from cellwright_models.papers.searches import SEARCHES

SEEDS, ADVERSARIAL = (0, 1, 2), 0.1
TRIALS, TRIAL_STEPS = 16, 500
FLOORS_V = (2.5, 3.0, 3.3)


def _recipe(seed: int = 0, **settings: Any) -> Recipe:
    return parse_recipe({"seed": seed, "cell": {"capacity_ah": 2.9}, "estimators": {"qgan": settings}}, "qgan")


def _spread(values: Sequence[float]) -> dict[str, float]:
    return {f"seed {seed}": each for seed, each in zip(SEEDS, values, strict=True)} | {"mean": float(np.mean(values))}


def reproduce(board: str | None, progress: Progress) -> Reproduction:
    training, testing = map(as_logs, panasonic_drives())
    tables = {"layers": _layers(training, progress), "tuners": _tuners(training, progress)}
    tables |= _default(training, testing, Bench(board or "host"), progress)
    notes = (
        "The paper gives no results. The ablations are scored on five training logs that are held out.",
        f"SOC and the limits are from the {result_source(board or 'host')}; voltages from the quantized generator.",
        f"Data: {PANASONIC_CREDIT}.",
    )
    return Reproduction(
        "A quaternion GAN as a cell's voltage model, tuned by the Tyrannosaurus algorithm",
        tables,
        notes,
        (Basis.RATED_CAPACITY,),
    )


def _layers(logs: Sequence[Log], progress: Progress) -> ResultTable:
    with missing_extra("the qgan recipe"):
        from cellwright_models.papers.qgan.learning import parameter_count

    real = parameter_count(Settings(layers="real"))
    width = min(
        range(8, 129, 8), key=lambda each: abs(parameter_count(Settings(layers="quaternion", width=each)) - real)
    )
    shapes: list[dict[str, Any]] = [{"layers": "real"}, {"layers": "quaternion", "width": width}]
    rows = {}
    for shape, weight in itertools.product(shapes, (0, ADVERSARIAL)):
        name, errors = f"{shape['layers']}, {'with' if weight else 'no'} adversary", []
        for seed in SEEDS:
            progress(f"Training {name}, seed {seed}")
            try:
                errors.append(
                    fit_gauge(_recipe(seed, adversarial=weight, **shape), logs, is_trial=True)
                    .models["qgan"]
                    .scores["error_mv"]
                )
            except CheckError:
                errors.append(np.inf)
        rows[name] = _spread(errors) | {"parameters": parameter_count(Settings.model_validate(shape))}
    return ResultTable("Free-running voltage RMSE in mV", rows, dict.fromkeys(rows[name], 1) | {"parameters": 0})


def _tuners(logs: Sequence[Log], progress: Progress) -> ResultTable:
    """The recipe as given is left out, so that a search scores only what it finds."""
    rows, recipe = {}, _recipe(steps=TRIAL_STEPS)
    name, ranges = ranges_to_search(recipe, {})
    for search in SEARCHES:
        found = [
            list(
                run_trials(recipe, name, ranges, logs, search, seed, TRIALS, under(progress, f"{search}, seed {seed}"))
            )
            for seed in SEEDS
        ]
        rows[search] = _spread([min(trial.error or np.inf for trial in each[1:]) for each in found])
    rows["the defaults"] = {"mean": found[0][0].error or np.inf}
    title = f"The best RMSE in mV after {TRIALS - 1} trials of {TRIAL_STEPS} steps"
    return ResultTable(title, rows, dict.fromkeys(rows[search], 2))


def _default(
    training: Sequence[Log], testing: Sequence[Log], bench: Bench, progress: Progress
) -> dict[str, ResultTable]:
    gauge = fit_gauge(_recipe(), training, progress)
    runs, model = [Run(log, gauge.true_soc(log)) for log in testing], gauge.models["qgan"]
    progress("Scoring the test logs")
    voltage = score_voltage(model, runs, model.baselines["two_rc"])
    with bench.connect(gauge) as device:
        boots = score_cold_boots(device, gauge, runs)
    figures = np.array([(*each.values(), boot) for each, boot in zip(voltage.values(), boots, strict=True)]) * (
        1,
        1,
        100,
        1,
    )
    groups = np.array([run.log.name.partition("degC")[0].replace("n", "-") for run in runs])
    chosen = {f"{each} degC": groups == each for each in sorted(set(groups), key=int)} | {"all": groups != ""}
    columns = ("generator / mV", "two RC / mV", "10 s within 30 mV / %", "cold boot SOC")
    rows = {name: dict(zip(columns, figures[each].mean(axis=0).tolist(), strict=True)) for name, each in chosen.items()}

    limits = {}
    for floor_v in FLOORS_V:
        ratings = Ratings(
            charge_a=20, discharge_a=20, lowest_v=floor_v, highest_v=4.2, temperatures=((-30, 1, 1), (60, 1, 1))
        )
        limited = replace(model, parameters=model.parameters.model_copy(update={"limits": limits_of(ratings)}))
        rated = replace(gauge, models=gauge.models | {"qgan": limited})
        with bench.connect(rated) as device:
            limits[f"{floor_v} to 4.2 V"] = score_limits(device, rated, testing)
    return {
        "test": ResultTable(
            f"The default on {len(runs)} test logs: the mean of each one's RMSE", rows, dict.fromkeys(columns, 2)
        ),
        "limits": ResultTable(
            "Stretches of 10 s in the test logs", limits, dict.fromkeys(next(iter(limits.values())), 0)
        ),
    }
