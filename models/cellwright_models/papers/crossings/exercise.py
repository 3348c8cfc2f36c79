"""A discharge that passes each level when those of training did, so that the three predictors run."""

import numpy as np

from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.papers.crossings.features import TEMPERATURE, VOLTAGE
from cellwright_models.papers.crossings.reference import Parameters


def usual(model: Model[Parameters]) -> Readings:
    layout = model.parameters.layout
    volts, degrees = layout.ladders[VOLTAGE], layout.ladders[TEMPERATURE]
    return {
        "voltage_uV": volts.first + volts.step * volts.count // 2,
        "current_uA": 2 * layout.load_uA,
        "temperature_mdegC": degrees.first - degrees.step,
    }


def exercise(model: Model[Parameters], script: Script) -> None:
    layout, middles = model.parameters.layout, np.array([each.middle for each in model.parameters.inputs])
    last = layout.ladders[VOLTAGE].count - 1
    times = np.where(np.arange(len(middles)) == last, middles, middles + middles[last]).clip(1, middles[last])
    by_channel = np.split(times << layout.time_shift, np.cumsum([each.count for each in layout.ladders])[:-1])
    ladders = {"voltage_uV": VOLTAGE, "temperature_mdegC": TEMPERATURE}

    def readings_at(time_ms: int) -> Readings:
        readings = {}
        for name, channel in ladders.items():
            ladder, passed_ms = layout.ladders[channel], np.maximum.accumulate([0, *by_channel[channel]])
            levels = ladder.first + ladder.step * np.arange(-1, ladder.count)
            readings[name] = round(np.interp(time_ms, passed_ms, levels))
        return readings

    def rest_at_full() -> None:
        script.begin(voltage_uV=layout.full_uV, current_uA=0)
        script.jump(voltage_uV=layout.full_uV - layout.ladders[VOLTAGE].step)
        script.jump(current_uA=script.usual["current_uA"])

    rest_at_full()
    knots_ms = np.unique([0, *(times << layout.time_shift)])
    for time_ms, period_ms in zip(knots_ms[1:], np.diff(knots_ms), strict=True):
        script.ramp(period_ms / 1000, **readings_at(time_ms))
    # A discharge that is over in seconds is unlike any of training.
    rest_at_full()
    script.ramp(3, 3, **readings_at(knots_ms[-1]))
