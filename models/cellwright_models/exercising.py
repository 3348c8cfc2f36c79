"""Inputs that suit a gauge, made from its own parameters. They are plausible, but come from no real cell."""

import itertools
from typing import Any

import numpy as np

from cellwright_models.gauge import Gauge
from cellwright_models.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples, join_samples
from cellwright_models.script import Readings, Script, Step

ANY_CELL = {VOLTAGE.name: 3_700_000, CURRENT.name: -500_000, TEMPERATURE.name: 25_000}
"""For a gauge whose estimators know nothing of their cell."""
USUAL_SAMPLES, SAMPLES_A_STEP = 300, 15
SAG, FALL = 0.004, 0.0003
"""Shares of the voltage: its drop under the usual load, and its fall over a step."""


def new_script(gauge: Gauge, longest_array: int | None = None) -> Script:
    """It starts from the usual readings. Of an input that is an array, it fills at most `longest_array` elements."""
    parts = [(each, gauge.models[each.name]) for each in gauge.layout.estimators]
    usual: dict[str, Any] = dict(ANY_CELL)
    for estimator, model in parts:
        usual |= estimator.usual(model)
    usual = {name: value[:longest_array] if np.ndim(value) else value for name, value in usual.items()}

    def as_fed(readings: Readings) -> Readings:
        for estimator, model in parts:
            readings = estimator.as_fed(model, readings) if estimator.as_fed else readings
        return readings

    return Script(
        gauge.layout.inputs, usual, as_fed, gauge.longest_gap_ms, gauge.sizes, max(map(np.size, usual.values()))
    )


def add_usual_load(script: Script) -> None:
    """USUAL_SAMPLES a second apart. The load steps between the usual one and twice that, and the voltage follows."""
    usual_uV, usual_uA = script.usual[VOLTAGE.name], script.usual[CURRENT.name]
    for step in range(USUAL_SAMPLES // SAMPLES_A_STEP):
        load = 1 + step % 2
        voltage_uV = round(usual_uV * (1 - SAG * load - FALL * step))
        script.jump(voltage_uV=voltage_uV, current_uA=load * usual_uA)
        script.ramp(SAMPLES_A_STEP - 1, SAMPLES_A_STEP - 1, voltage_uV=round(voltage_uV - FALL * usual_uV))


def exercise(gauge: Gauge, script: Script) -> list[Step]:
    """The script's steps, once each estimator has added its own. Samples that follow each other are joined."""
    for estimator in gauge.layout.estimators:
        estimator.exercise(gauge.models[estimator.name], script)
    steps: list[Step] = []
    for _, group in itertools.groupby(script.steps, type):
        alike = list(group)
        fed = [step for step in alike if isinstance(step, Samples)]
        steps += [join_samples(fed)] if fed else alike
    return steps
