"""The three predictors as the chip runs them, at the end of each discharge from full."""

import enum
from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Bools, Ints, held
from cellwright_models.fixed.input_scaling import InputScaling, scale_inputs
from cellwright_models.gauge.estimator import CAPACITY, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import Samples
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_graph
from cellwright_models.papers.crossings.features import VOLTAGE, Layout, crossing_times
from cellwright_models.settings import Int16, Int32, Pointed, Table
from cellwright_models.trees.table import Trees

NETWORK = "crossings"
PREDICTORS = ("ANN", "kNN", "tree")
OUTPUT_GAIN_BITS: Shared[int] = 8
"""The fraction bits of output_gain."""
MOST_NEIGHBOURS: Shared[int] = 8
"""The most neighbours that a prediction can be the mean of."""


class Predictor(enum.IntEnum):
    """The three predictors, as indices of predicted_uAh."""

    ANN = 0
    """The artificial neural network."""
    KNN = 1
    """The mean of the k nearest neighbours."""
    TREE = 2
    """The trees."""


class Flag(enum.IntFlag):
    """The values of crossing_flags. Each is set only on the sample that passes the last voltage level."""

    PREDICTED = 1
    """The discharge gave a new capacity."""
    UNFAMILIAR = 2
    """The discharge was unlike those of training, and changed nothing."""


class Neighbours(Table):
    """The discharges of training, for the k-nearest-neighbours predictor."""

    features: Annotated[tuple[Int16, ...], Pointed("int16_t")]
    """The crossing times of each discharge, one discharge after another."""
    capacities_uAh: Annotated[tuple[Int32, ...], Pointed("int32_t", "count"), Field(min_length=1, max_length=2**16 - 1)]
    """The capacity of each discharge, in microamp-hours."""
    nearest: Annotated[int, InC("uint8_t")] = Field(ge=1, le=MOST_NEIGHBOURS)
    """The number of neighbours that a prediction is the mean of."""

    def predict(self, features: Ints) -> Ints:
        """The mean of the nearest, by squared distance. Of two equally near, the earlier counts."""
        capacities_uAh = np.array(self.capacities_uAh)
        table = np.reshape(self.features, (len(capacities_uAh), -1))
        chosen = [np.argsort(((table - each) ** 2).sum(axis=1), kind="stable")[: self.nearest] for each in features]
        return np.array([capacities_uAh[each].sum() // self.nearest for each in chosen], np.int64)


class Parameters(Table):
    layout: Layout
    """How the features are collected."""
    inputs: Annotated[tuple[InputScaling, ...], Pointed("cw_input_scaling")]
    """The scaling of each of the network's inputs."""
    output_bias: Int32
    """The capacity at which the network's output is 0, in microamp-hours."""
    output_gain: Int32
    """The capacity for each count of the network's output, in Q8 microamp-hours."""
    neighbours: Neighbours
    """The table of CW_PREDICTOR_KNN."""
    tree: Trees
    """The trees of CW_PREDICTOR_TREE, which give microamp-hours."""
    best: Annotated[int, InC("uint8_t")] = Field(ge=0, lt=len(PREDICTORS))
    """The CW_PREDICTOR_ that gives capacity_uAh."""


def network_features(layout: Layout, features: Ints) -> Ints:
    """Times are nearly in proportion, so the network gets the last voltage's, and how far each other is from that."""
    last = layout.ladders[VOLTAGE].count - 1
    return features - features[:, last : last + 1] * (np.arange(features.shape[1]) != last)


def predict(parameters: Parameters, network: Graph, features: Ints) -> tuple[Ints, Bools]:
    """Each predictor's capacity for each discharge, and whether the discharge was unlike those of training."""
    inputs, outside = scale_inputs(parameters.inputs, network_features(parameters.layout, features))
    ann_uAh = parameters.output_bias + (
        (run_graph(network, [inputs])[0][:, 0] * parameters.output_gain) >> OUTPUT_GAIN_BITS
    )
    return np.column_stack(
        [ann_uAh, parameters.neighbours.predict(features), parameters.tree.predict(features)]
    ), outside


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    parameters, flags = model.parameters, np.zeros(len(samples), np.int64)
    rows, features = crossing_times(parameters.layout, gauge.crossings, earlier)
    found_uAh = np.zeros((0, len(PREDICTORS)), np.int64)
    if len(rows):
        predicted_uAh, outside = predict(parameters, model.networks[NETWORK], features)
        flags[rows] = np.where(outside, Flag.UNFAMILIAR, Flag.PREDICTED)
        found_uAh = predicted_uAh[~outside]
    held_uAh = held(found_uAh, flags == Flag.PREDICTED, gauge.estimate.predicted_uAh)
    return {CAPACITY.name: held_uAh[:, [parameters.best]], "predicted_uAh": held_uAh, "crossing_flags": flags[:, None]}
