"""Takes the voltage model through steps of the load, up to its limits, and through a restart."""

from cellwright_models.gauge.estimator import SOC, Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING
from cellwright_models.papers.qgan.parameters import KNOTS, Parameters


def usual(model: Model[Parameters]) -> Readings:
    parameters = model.parameters
    readings = {
        "voltage_uV": parameters.ocv_uV[KNOTS // 2],
        "current_uA": -min(parameters.seen_uA, parameters.capacity_uAh) // 4,
    }
    had_temperature = parameters.coldest_mdegC <= parameters.hottest_mdegC
    return readings | ({"temperature_mdegC": parameters.middles[1]} if had_temperature else {})


def exercise(model: Model[Parameters], script: Script) -> None:
    parameters, limits = model.parameters, model.parameters.limits
    usual_uV, usual_uA = script.usual["voltage_uV"], script.usual["current_uA"]
    sag_uV = usual_uV // 100
    script.begin()
    script.ramp(200, 5, voltage_uV=usual_uV - sag_uV)
    script.ramp(4, voltage_uV=usual_uV - 6 * sag_uV, current_uA=4 * usual_uA)
    script.ramp(4, voltage_uV=usual_uV + 4 * sag_uV, current_uA=-2 * usual_uA)
    script.ramp(1, 2)
    script.set("charge_uAh", 0)
    script.ramp(8, 4, voltage_uV=(limits.highest_uV or parameters.charge_uV) - sag_uV)
    script.ramp(300, 5, voltage_uV=(limits.lowest_uV or parameters.ocv_uV[1]) + sag_uV, current_uA=usual_uA)
    script.jump(voltage_uV=usual_uV, lowest_cell_uV=usual_uV - 5 * sag_uV, highest_cell_uV=usual_uV + 5 * sag_uV)
    script.jump(temperature_mdegC=min(parameters.coldest_mdegC, 0) - 1000)
    script.jump(voltage_uV=MISSING)
    script.restart()
    script.begin(current_uA=0)
    script.ramp(40, 2)
    script.set(SOC.name, 2000)
    script.ramp(4, 2, current_uA=usual_uA)
