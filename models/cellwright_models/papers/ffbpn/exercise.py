"""Inputs for the 3-5-5-1 network, across those that it was trained on and beyond."""

from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING, VOLTAGE
from cellwright_models.papers.ffbpn.reference import INPUTS, Parameters


def _at(model: Model[Parameters], *places: float) -> Readings:
    """A place runs from -1 to 1 over an input's range in training."""
    scalings = zip(INPUTS, model.parameters.inputs, places, strict=True)
    return {channel.name: each.middle + round(place * each.reach) for channel, each, place in scalings}


def usual(model: Model[Parameters]) -> Readings:
    return _at(model, -0.5, 0, 0)


def exercise(model: Model[Parameters], script: Script) -> None:
    script.begin(**_at(model, -0.9, 1.1, -0.9))
    script.ramp(80, 8, **_at(model, -0.8, -1.1, 0.9))
    script.jump(**_at(model, 0.9, -0.3, 0))
    script.ramp(80, 8, **_at(model, 0.3, 0.95, -0.5))
    script.ramp(2, 2)
    script.jump(**{VOLTAGE.name: MISSING})
