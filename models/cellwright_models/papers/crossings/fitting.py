"""Fits the paper's three predictors to crossing times: a network, nearest neighbours and a random tree."""

from dataclasses import replace

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import InputError, missing_extra
from cellwright_models.fixed.input_scaling import InputScaling, normalise
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.cycles import complete_records, record_charge_ah
from cellwright_models.logs.log import Log
from cellwright_models.network import marquardt
from cellwright_models.network.graph import Graph
from cellwright_models.network.layers import step_graph
from cellwright_models.network.quantizer import quantize
from cellwright_models.papers.crossings.levels import Acquisition, acquire_all, choose
from cellwright_models.papers.crossings.reference import (
    MOST_NEIGHBOURS,
    NETWORK,
    PREDICTORS,
    Neighbours,
    Parameters,
    network_features,
    predict,
)
from cellwright_models.settings import Cell, Table
from cellwright_models.trees.packing import Tree, pack_trees
from cellwright_models.trees.table import GAIN_BITS, Trees

LEAST_DISCHARGES, MOST_DISCHARGES = 20, 500
VALIDATE_EVERY = 4
LARGEST_INPUT = 32_767
REACH = 3
"""Inputs may be this many times as far from their middle as any in training."""
TARGET_SPREAD, DECAY, STEPS = 0.03, 3e-8, 200


class Settings(Table):
    events: int = Field(default=48, ge=4, le=10_000)


def labelled_discharges(log: Log, cell: Cell) -> list[tuple[Log, float]]:
    """Each with its capacity in microamp-hours. It begins with the row before, where that is a part of the rest."""
    return [
        (
            log.rows(slice(each.start - (each.start > 0 and each.start not in log.gaps), each.stop)),
            1e6 * (each.capacity_ah or -record_charge_ah(log, each).min()),
        )
        for each in complete_records(log, cell)
        if each.kind == "discharge"
    ]


def survey(settings: Settings, training: Training) -> list[tuple[Log, float]]:
    found = [each for log in training.logs for each in labelled_discharges(log, training.cell)]
    if len(found) < LEAST_DISCHARGES:
        cell = training.cell
        raise InputError(
            f"{training.logs[0].name}: it takes {LEAST_DISCHARGES} discharges from {cell.full_voltage_v:g} V to "
            f"{cell.empty_voltage_v:g} V, and there are {len(found)}."
        )
    return found[:: len(found) // (MOST_DISCHARGES + 1) + 1]


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    discharges, capacity_uAh = zip(*survey(settings, training), strict=True)
    training.progress("Choosing the levels")
    acquisitions = acquire_all(discharges, discharges, training.cell, training.earlier["clock"])
    return fit_rows(acquisitions, np.arange(len(discharges)), np.array(capacity_uAh), settings.events, training.seed)[0]


def fit_rows(
    acquisitions: list[Acquisition], rows: Ints, capacity_uAh: Floats, budget: int, seed: int
) -> tuple[Model[Parameters], Acquisition]:
    """On those discharges alone. Every fourth chooses the best predictor, before all are fitted again."""
    with threadpool_limits(limits=1):
        chosen = choose(acquisitions, rows, capacity_uAh, budget)
        rows = rows[chosen.features[rows, 0] >= 0]
        held = np.arange(len(rows)) % VALIDATE_EVERY == 1
        trial = _fit_predictors(chosen, rows[~held], capacity_uAh, seed)
        predicted_uAh = predict(trial.parameters, trial.networks[NETWORK], chosen.features[rows[held]])[0]
        validation = {
            name: accuracy(each, capacity_uAh[rows[held]])
            for name, each in zip(PREDICTORS, predicted_uAh.T, strict=True)
        }
        model = _fit_predictors(chosen, rows, capacity_uAh, seed)
    best = min(PREDICTORS, key=lambda name: validation[name]["rrse"])
    volts, _, degrees = chosen.layout.ladders
    note = (
        f"{volts.count} voltage levels {-volts.step / 1000:.4g} mV apart and {degrees.count} of temperature raise "
        f"at most {chosen.events[rows].max()} events in each of {len(rows)} discharges"
    )
    return replace(
        model,
        parameters=model.parameters.model_copy(update={"best": PREDICTORS.index(best)}),
        scores={"notes": [note], "best": best, "validation": validation},
        chosen={"sampler": chosen.levels},
    ), chosen


def accuracy(predicted: Ints, truth: Floats) -> dict[str, float]:
    """The correlation, and in per cent the relative absolute and root relative squared errors."""
    error, spread, varying = predicted - truth, truth - truth.mean(), predicted - predicted.mean()
    return {
        "r": float(varying @ spread / max(np.linalg.norm(varying) * np.linalg.norm(spread), 1)),
        "rae": float(100 * np.abs(error).sum() / max(np.abs(spread).sum(), 1)),
        "rrse": float(100 * np.linalg.norm(error) / max(np.linalg.norm(spread), 1)),
    }


def _fit_predictors(acquisition: Acquisition, rows: Ints, capacity_uAh: Floats, seed: int) -> Model[Parameters]:
    features, truth_uAh = acquisition.features[rows], capacity_uAh[rows]
    columns = network_features(acquisition.layout, features)
    middles = (columns.min(axis=0) + columns.max(axis=0)) // 2
    scalings = [InputScaling.spanning(each, LARGEST_INPUT) for each in (middles + REACH * (columns - middles)).T]
    network, bias, gain = _fit_network(normalise(scalings, columns), truth_uAh, np.random.default_rng(seed))
    parameters = Parameters(
        layout=acquisition.layout,
        inputs=tuple(scalings),
        output_bias=bias,
        output_gain=gain,
        neighbours=_fit_neighbours(features, truth_uAh),
        tree=_fit_tree(features, truth_uAh, seed),
        best=0,
    )
    return Model(parameters, {NETWORK: network})


def _fit_network(inputs: Floats, truth_uAh: Floats, random: np.random.Generator) -> tuple[Graph, int, int]:
    """Small targets and weights keep the units near their straight part, where a hundred discharges can fit them."""
    unit_uAh = max(truth_uAh.std(), 1e-3 * truth_uAh.mean()) / TARGET_SPREAD
    problem = marquardt.Problem(inputs, (truth_uAh - truth_uAh.mean()) / unit_uAh, DECAY)
    start = random.normal(0, 0.2, marquardt.parameter_count(inputs.shape[1]))
    rounded = marquardt.round_weights(problem, marquardt.minimise(problem, start, STEPS), by_row=False)
    calibration = np.concatenate([inputs, 1.5 * inputs])[:, None]
    network = quantize(step_graph(marquardt.to_layers(rounded)), calibration, "16x8", 1 / LARGEST_INPUT)
    return network, round(truth_uAh.mean()), round(network.outputs[0].scale * unit_uAh * 2**GAIN_BITS)


def _fit_neighbours(features: Ints, truth_uAh: Floats) -> Neighbours:
    """As many as predict each discharge best from the others."""
    order = np.array(
        [np.argsort(((features - each) ** 2).sum(axis=1), kind="stable")[1 : MOST_NEIGHBOURS + 1] for each in features]
    )
    means_uAh = np.cumsum(truth_uAh[order], axis=1) / np.arange(1, order.shape[1] + 1)
    nearest = 1 + int(np.argmin(((means_uAh - truth_uAh[:, None]) ** 2).mean(axis=0)))
    return Neighbours(
        features=tuple(features.ravel().tolist()),
        capacities_uAh=np.rint(truth_uAh).astype(int).tolist(),
        nearest=nearest,
    )


def _fit_tree(features: Ints, truth_uAh: Floats, seed: int) -> Trees:
    """Unpruned, and each split is the best among a few features drawn at random."""
    with missing_extra("training the event-capacity recipe"):
        from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_features=features.shape[1].bit_length(), random_state=seed % 2**32)
    return pack_trees([Tree.of_scikit(tree.fit(features, truth_uAh))])
