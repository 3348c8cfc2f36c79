"""The three predictors as the chip runs them, at the end of each discharge from full."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Bools, Ints, held
from cellwright_models.fixed.input_scaling import InputScaling, scale_inputs
from cellwright_models.gauge.estimator import CAPACITY, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import Samples
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_graph
from cellwright_models.papers.crossings.features import VOLTAGE, Layout, crossing_times
from cellwright_models.settings import Int16, Int32, Pointed, Table
from cellwright_models.trees.table import GAIN_BITS, Trees

NETWORK = "crossings"
PREDICTORS = ("ANN", "kNN", "tree")
MOST_NEIGHBOURS = 8
PREDICTED, UNFAMILIAR = 1, 2


class Neighbours(Table):
    features: Annotated[tuple[Int16, ...], Pointed("int16_t")]
    capacities_uAh: Annotated[tuple[Int32, ...], Pointed("int32_t", "count"), Field(min_length=1, max_length=2**16 - 1)]
    nearest: int = Field(ge=1, le=MOST_NEIGHBOURS)

    def predict(self, features: Ints) -> Ints:
        """The mean of the nearest, by squared distance. Of two equally near, the earlier counts."""
        capacities_uAh = np.array(self.capacities_uAh)
        table = np.reshape(self.features, (len(capacities_uAh), -1))
        chosen = [np.argsort(((table - each) ** 2).sum(axis=1), kind="stable")[: self.nearest] for each in features]
        return np.array([capacities_uAh[each].sum() // self.nearest for each in chosen], np.int64)


class Parameters(Table):
    layout: Layout
    inputs: Annotated[tuple[InputScaling, ...], Pointed("cw_input_scaling")]
    output_bias: Int32
    output_gain: Int32
    """Q8 microamp-hours for each count of the network's output."""
    neighbours: Neighbours
    tree: Trees
    best: int = Field(ge=0, lt=len(PREDICTORS))


def network_features(layout: Layout, features: Ints) -> Ints:
    """Times are nearly in proportion, so the network gets the last voltage's, and how far each other is from that."""
    last = layout.ladders[VOLTAGE].count - 1
    return features - features[:, last : last + 1] * (np.arange(features.shape[1]) != last)


def predict(parameters: Parameters, network: Graph, features: Ints) -> tuple[Ints, Bools]:
    """Each predictor's capacity for each discharge, and whether the discharge was unlike those of training."""
    inputs, outside = scale_inputs(parameters.inputs, network_features(parameters.layout, features))
    ann_uAh = parameters.output_bias + (run_graph(network, [inputs])[0][:, 0] * parameters.output_gain >> GAIN_BITS)
    return np.column_stack(
        [ann_uAh, parameters.neighbours.predict(features), parameters.tree.predict(features)]
    ), outside


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters, flags = model.parameters, np.zeros(len(samples), np.int64)
    rows, features = crossing_times(parameters.layout, gauge.crossings, earlier)
    found_uAh = np.zeros((0, len(PREDICTORS)), np.int64)
    if len(rows):
        predicted_uAh, outside = predict(parameters, model.networks[NETWORK], features)
        flags[rows] = np.where(outside, UNFAMILIAR, PREDICTED)
        found_uAh = predicted_uAh[~outside]
    held_uAh = held(found_uAh, flags == PREDICTED, gauge.estimate.predicted_uAh)
    return {CAPACITY.name: held_uAh[:, [parameters.best]], "predicted_uAh": held_uAh, "crossing_flags": flags[:, None]}
