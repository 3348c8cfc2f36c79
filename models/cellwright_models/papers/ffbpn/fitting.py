"""Fits the 3-5-5-1 network from several starts, quantizes it, and chooses on validation rows."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from cellwright_models.arrays import Floats, Ints
from cellwright_models.fixed.input_scaling import InputScaling, normalise
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, Model, Training
from cellwright_models.logs.accuracy import Accuracy, score_soc
from cellwright_models.logs.truth import Basis
from cellwright_models.network import marquardt
from cellwright_models.network.graph import limits_of
from cellwright_models.network.layers import step_graph
from cellwright_models.network.quantizer import ACTIVATION_TYPE, Precision, quantize, weights_by_row
from cellwright_models.network.restarts import FITTING_ROWS, fit_starts
from cellwright_models.papers.ffbpn.reference import (
    NETWORK,
    SOC_GAIN_BITS,
    Parameters,
    soc_centipercent,
)
from cellwright_models.papers.ffbpn.splits import Rows, Split, split_second_charge, split_whole_life
from cellwright_models.settings import Table

CHOOSING_ROWS = 20_000
QUANTIZED_STARTS = 3
# int8 is chosen if its validation error is within this factor of the float network's.
INT8_ALLOWANCE = 1.05

Predictor = Callable[[Ints], Floats]
"""From readings to SOC as a fraction."""


class Settings(Table):
    records: Literal["all", "second-charge"] = "all"
    infer: Literal["event", "sample"] = "event"
    precision: Literal["auto", "int8", "16x8"] = "auto"
    restarts: int = Field(default=6, ge=1, le=100)


@dataclass(frozen=True)
class Fit:
    split: Split
    models: dict[Precision, Model[Parameters]]
    predictors: dict[str, Predictor]
    """The linear baseline, the float network, and each quantized one."""


def score(predictor: Predictor, rows: Rows) -> Accuracy:
    accuracy = score_soc(predictor(rows.readings), rows.soc, Basis.RECORD_CHARGE)
    assert accuracy is not None
    return accuracy


def split_rows(settings: Settings, training: Training, random: np.random.Generator | None = None) -> Split:
    if settings.records == "all":
        return split_whole_life(training.logs, training.cell)
    return split_second_charge(training.logs, training.cell, random or np.random.default_rng(training.seed))


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    precisions: tuple[Precision, ...] = ("int8", "16x8") if settings.precision == "auto" else (settings.precision,)
    fitted = fit_precisions(settings, training, precisions)
    split = fitted.split
    validation = {name: score(predictor, split.validation) for name, predictor in fitted.predictors.items()}
    precision = precisions[-1]
    if "int8" in precisions and validation["int8"].rmse <= INT8_ALLOWANCE * validation["float"].rmse:
        precision = "int8"
    scores: dict[str, Any] = {
        "precision": precision,
        "tested_on": split.description,
        "validation": {name: asdict(accuracy) for name, accuracy in validation.items()},
        "test": {name: asdict(score(predictor, split.test)) for name, predictor in fitted.predictors.items()},
    }
    return Model(fitted.models[precision].parameters, fitted.models[precision].networks, scores)


def fit_precisions(settings: Settings, training: Training, precisions: tuple[Precision, ...]) -> Fit:
    # One thread is faster on matrices this small, and makes the result independent of the number of cores.
    with threadpool_limits(limits=1):
        return _fit_precisions(settings, training, precisions)


def _fit_precisions(settings: Settings, training: Training, precisions: tuple[Precision, ...]) -> Fit:
    random = np.random.default_rng(training.seed)
    split = split_rows(settings, training, random)
    train = _spread_over_soc(split.train, FITTING_ROWS, random)
    choosing = split.validation.take(random.permutation(len(split.validation))[:CHOOSING_ROWS])
    spans = [InputScaling.spanning(column, 1) for column in split.train.readings.T]

    def float_predictor(parameters: Floats) -> Predictor:
        return lambda readings: np.clip(marquardt.predict(parameters, normalise(spans, readings)), 0, 1)

    inputs = normalise(spans, train.readings)
    problem, starts = fit_starts(inputs, train.soc, settings.restarts, random, training.progress)
    starts.sort(key=lambda parameters: score(float_predictor(parameters), choosing).rmse)

    slopes = np.linalg.lstsq(np.insert(inputs, 0, 1, axis=1), train.soc)[0]
    predictors: dict[str, Predictor] = {
        "linear": lambda readings: np.clip(slopes[0] + normalise(spans, readings) @ slopes[1:], 0, 1),
        "float": float_predictor(starts[0]),
    }
    models = {}
    for precision in precisions:
        training.progress(f"Quantizing to {precision}")
        candidates = [
            _quantized(problem, parameters, precision, split.train.readings, settings)
            for parameters in starts[:QUANTIZED_STARTS]
        ]
        models[precision] = min(candidates, key=lambda model: score(_integer_predictor(model), choosing).rmse)
        predictors[precision] = _integer_predictor(models[precision])
    return Fit(split, models, predictors)


def _spread_over_soc(rows: Rows, count: int, random: np.random.Generator) -> Rows:
    """At most `count` rows. Long tails at full charge would otherwise crowd out the rest."""
    if len(rows) <= count:
        return rows
    kinds = np.clip(rows.soc * 10, 0, 9).astype(int) + 10 * (rows.readings[:, 0] < 0)
    weights = np.bincount(kinds)[kinds] ** -0.5
    return rows.take(random.choice(len(rows), count, replace=False, p=weights / weights.sum()))


def _quantized(
    problem: marquardt.Problem, parameters: Floats, precision: Precision, readings: Ints, settings: Settings
) -> Model[Parameters]:
    largest = limits_of(ACTIVATION_TYPE[precision])[1]
    layers = marquardt.to_layers(marquardt.round_weights(problem, parameters, weights_by_row(precision)))
    network = quantize(step_graph(layers), problem.inputs[:, None], precision, input_scale=1 / largest)
    current, voltage, temperature = (InputScaling.spanning(column, largest) for column in readings.T)
    scaling = Parameters(
        inputs=(current, voltage, temperature),
        output_zero_point=network.outputs[0].zero_point,
        output_gain=round(network.outputs[0].scale * FULL_CENTIPERCENT * 2**SOC_GAIN_BITS),
        every_sample=settings.infer == "sample",
    )
    return Model(scaling, {NETWORK: network})


def _integer_predictor(model: Model[Parameters]) -> Predictor:
    return lambda readings: soc_centipercent(model.parameters, model.networks[NETWORK], readings) / FULL_CENTIPERCENT
