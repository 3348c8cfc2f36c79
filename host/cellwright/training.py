"""`cellwright train`"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellwright import DEFAULT_RECIPE
from cellwright.arguments import LogSource, Progress, as_logs, silent
from cellwright.output_files import writing
from cellwright.pages import claim_page
from cellwright.readers import NO_OPTIONS
from cellwright.readers.ocv_tables import read_ocv_table
from cellwright.topologies import as_cells, packs_as_cells
from cellwright_models.errors import CheckError, InputError
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge_folder import write_gauge
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.network import oracle
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_graph
from cellwright_models.network.tflite_writer import write_tflite
from cellwright_models.recipe import Recipe, load_recipe, recipe_file
from cellwright_models.settings import Cell, validate

ORACLE_CALLS = 1000


def train(
    logs: LogSource | Sequence[LogSource] = (),
    output: str | Path | None = None,
    *,
    recipe: str | Path | Recipe = DEFAULT_RECIPE,
    capacity_ah: float | None = None,
    ocv: str | Path | Sequence[tuple[float, float]] | None = None,
    topologies: Sequence[str] = (),
    seed: int | None = None,
    dask: str | None = None,
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Gauge:
    """Fit, quantize and score a gauge, and save it as the folder `output` if that is given.

    `dask` is the address of a scheduler, whose workers then do the fleet recipe's fitting.
    """
    settings = with_cell(load_recipe(recipe), capacity_ah)
    if ocv is not None:
        place, pairs = (str(ocv), read_ocv_table(ocv)) if isinstance(ocv, str | Path) else ("ocv", ocv)
        settings = replace(settings, cell=validate(Cell, settings.cell.model_dump() | {"ocv": pairs}, place))
    if seed is not None:
        if seed < 0:
            raise InputError("--seed must be 0 or more.")
        settings = replace(settings, seed=seed)
    if dask is not None and "fleet" not in settings.settings:
        raise InputError("--dask is for the fleet recipe.")

    with writing() as outputs:
        outputs.protect(recipe_file(recipe), ocv)
        outputs.protect_logs(logs)
        staged, write_page = outputs.gauge(output), claim_page(outputs, report)
        outputs.protect_logs(loaded := training_logs(logs, options, settings, topologies))
        gauge = fit_gauge(settings, loaded, progress, dask)
        for model in gauge.models.values():
            for name, network in model.networks.items():
                _check_with_oracle(name, network)
        if staged:
            write_gauge(gauge, staged)
        write_page("training", gauge, loaded, output)
    return gauge


def with_cell(recipe: Recipe, capacity_ah: float | None) -> Recipe:
    if capacity_ah is None:
        return recipe
    return replace(
        recipe, cell=validate(Cell, recipe.cell.model_dump() | {"capacity_ah": capacity_ah}, "--capacity-ah")
    )


def training_logs(
    logs: LogSource | Sequence[LogSource], options: LogOptions, recipe: Recipe, topologies: Sequence[str] = ()
) -> Sequence[Log]:
    loaded, digests = as_logs(logs, options, recipe.log), set()
    if not topologies and (pack := recipe.settings.get("pack")):
        loaded = packs_as_cells(loaded, pack.model_dump()["series"], pack.model_dump()["parallel"])
    loaded = as_cells(loaded, topologies) if topologies else loaded
    for log in loaded:
        if (digest := log.digest()) in digests:
            raise InputError(f"{log.name}: the same log is given twice, so the test would not be held out.")
        digests.add(digest)
    if not loaded and not (recipe.cell.ocv and "soc" in recipe.settings):
        raise InputError("there is no log to train on. The soc recipe can do with --ocv and --capacity-ah alone.")
    return loaded


def _check_with_oracle(name: str, network: Graph) -> None:
    if not oracle.is_available():
        return
    random = np.random.default_rng(0)
    inputs = [random.integers(*each.limits, (ORACLE_CALLS, each.size), endpoint=True) for each in network.inputs]
    theirs = oracle.run_tflite_micro(write_tflite(network), inputs, len(network.outputs))
    if not all(map(np.array_equal, run_graph(network, inputs), theirs)):
        raise CheckError(f"network {name}: TFLite Micro and the Python reference disagree, so no gauge was written.")
