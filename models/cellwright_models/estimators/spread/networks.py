"""Makes the forecaster's network: scales its inputs, trains it, and quantizes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import missing_extra
from cellwright_models.estimators.spread.hours import STALE_H, Hours
from cellwright_models.estimators.spread.parameters import (
    GAIN_BITS,
    LEVEL_BITS,
    NO_FEED,
    ONE,
    OUTPUT_GAIN_BITS,
    Feed,
    Settings,
)
from cellwright_models.estimators.spread.reference import Track, features
from cellwright_models.estimators.spread.scores import later
from cellwright_models.network.float_run import run_float
from cellwright_models.network.graph import Graph, packed_offsets
from cellwright_models.network.layers import Gru, Layer, Linear, Lstm, step_graph
from cellwright_models.network.quantizer import Precision, quantize, run_quantized

CALIBRATION_H, MOST_SEQUENCES = 240, 64
INT8_ALLOWANCE = 1.005


@dataclass(frozen=True)
class Trained:
    feed: Feed
    layers: list[Layer]
    graph: Graph


def float_forecasts(feed: Feed, layers: Sequence[Layer], hours: Hours, known: Track) -> Ints:
    """Departures in Q12, as the quantized network's are."""
    fresh = known.age_h < STALE_H
    forecasts = np.zeros(known.day.shape)
    forecasts[fresh] = ONE * run_float(step_graph(layers), features(feed, hours, known)[None, fresh] / ONE)[0]
    return np.rint(forecasts).astype(np.int64)


def train(settings: Settings, hours: Hours, known: Track, seed: int, progress: Callable[[float], None]) -> Trained:
    with missing_extra("the spread recipe"):
        from cellwright_models.estimators.spread.learning import learn

    feed, fresh = _scaling(settings, hours, known), known.age_h < STALE_H
    inputs, targets = features(feed, hours, known)[fresh] / ONE, wanted_departures(hours, known)[fresh]
    size = max(float(np.nanstd(targets)), 1e-3)
    *cells, head = learn(
        settings.model == "lstm", settings.units, settings.steps, inputs, targets / size, seed, progress
    )
    assert isinstance(head, Linear)
    layers = [*cells, Linear(head.weights * size, head.bias * size)]

    length = min(CALIBRATION_H, len(inputs))
    starts = np.linspace(0, len(inputs) - length, min(-(-len(inputs) // length), MOST_SEQUENCES)).astype(int)
    rows, sketch = starts[:, None] + np.arange(length), step_graph(layers)
    choices: list[Precision] = ["int8", "16x8"] if settings.precision == "auto" else [settings.precision]
    allowed = INT8_ALLOWANCE**2 * np.nanmean((run_float(sketch, inputs[rows]) - targets[rows]) ** 2)
    for precision in choices:
        graph = quantize(sketch, inputs[rows], precision, 2**-5 if precision == "int8" else 1 / ONE, share_tables=True)
        if np.nanmean((run_quantized(graph, inputs[rows]) - targets[rows]) ** 2) <= allowed:
            break
    output, states = graph.outputs[0], graph.inputs[1:]
    reading = {
        "output_gain": round(output.scale * ONE * 2**OUTPUT_GAIN_BITS),
        "output_zero_point": output.zero_point,
        "state_zero_points": (*(each.zero_point for each in states), 0, 0)[:4],
        "state_stride": packed_offsets(states)[1],
    }
    return Trained(feed.model_copy(update=reading), layers, graph)


def wanted_departures(hours: Hours, known: Track) -> Floats:
    """Of each later hour from the level now, as a share. NaN where that hour was not observed."""
    level = known.level[:, None] / 2**LEVEL_BITS
    return (later(np.where(hours.spread >= 0, hours.spread, np.nan)) - level) / np.maximum(level, 5)


def _scaling(settings: Settings, hours: Hours, known: Track) -> Feed:
    """The spread fills most of the inputs' range, and the others half."""
    centres_mV = hours.centre_mV[hours.centre_mV > 0]
    middle_mV = int(np.median(centres_mV)) if len(centres_mV) else 0

    def gain(values: Floats, reach: float, least: int) -> int:
        return round(2**GAIN_BITS * ONE * reach / max(np.abs(values).max(), least)) if values.any() else 0

    return Feed(
        output_gain=0,
        output_zero_point=0,
        state_zero_points=NO_FEED.state_zero_points,
        state_stride=0,
        inputs=7 if settings.model == "blend" else 3,
        spread_gain=gain(known.last / 1, 3.5, 16),
        load_gain=gain(hours.load / 1, 2, 1),
        centre_gain=gain(centres_mV / 1 - middle_mV, 2, 1),
        centre_mV=middle_mV,
    )


def to_lists(layers: Sequence[Layer]) -> list[list[Any]]:
    """The weights and the bias of each product in turn, for a gauge's manifest."""
    parts = [
        part for each in layers for part in ([each] if isinstance(each, Linear) else [each.from_input, each.from_state])
    ]
    return [[part.weights.round(7).tolist(), part.bias.round(7).tolist()] for part in parts]


def from_lists(lists: Sequence[Sequence[Any]]) -> list[Layer]:
    *parts, head = (Linear(np.array(weights), np.array(bias)) for weights, bias in lists)
    kind = Lstm if len(parts[0].bias) == 4 * head.weights.shape[1] else Gru
    return [kind(parts[0], parts[1]), kind(parts[2], parts[3]), head]
