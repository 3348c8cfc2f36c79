"""Takes the SOC gauge through loads, both ends, each sensor fault, a sleep, a restart and each setting."""

from cellwright_models.estimators.soc.parameters import ONE, Parameters
from cellwright_models.gauge.estimator import SOC, Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING

MEAN_VOLTAGE = 3
"""The feature that is the voltage's longest mean, in sixteenths of a count."""


def usual(model: Model[Parameters]) -> Readings:
    cell, inputs = model.parameters.cell, model.parameters.inputs
    middle_count = (cell.full_count + max(inputs[MEAN_VOLTAGE].middle >> 4, cell.empty_count)) // 2
    readings = {"voltage_uV": middle_count << cell.voltage_shift, "current_uA": -cell.capacity_uAh // 4}
    validated = {"temperature_mdegC": (cell.coldest_mdegC + cell.hottest_mdegC) // 2}
    return readings | (validated if cell.needs_temperature else {})


def exercise(model: Model[Parameters], script: Script) -> None:
    cell, usual_uV, usual_uA = model.parameters.cell, script.usual["voltage_uV"], script.usual["current_uA"]
    full_uV, empty_uV = (count << cell.voltage_shift for count in (cell.full_count, cell.empty_count))
    sag_uV = usual_uV // 100

    script.begin(current_uA=0)
    script.ramp(12, 8, voltage_uV=usual_uV - sag_uV, current_uA=usual_uA)
    script.ramp(60, 12, voltage_uV=usual_uV - 3 * sag_uV, current_uA=3 * usual_uA)
    script.ramp(60, 6, voltage_uV=usual_uV + sag_uV, current_uA=-usual_uA)
    script.jump(voltage_uV=usual_uV, current_uA=0)
    script.ramp(550, 10, voltage_uV=usual_uV - sag_uV // 8)
    script.set(SOC.name, 9900)
    script.ramp(60, 6, voltage_uV=usual_uV)
    script.set("soc_bound_centipercent", 700)
    script.set("current_offset_uA", cell.capacity_uAh // 200)
    script.set("display_centipercent", 4000)

    # A missing voltage, an impossible current, and a voltage that sticks while the current moves.
    script.jump(voltage_uV=MISSING, current_uA=usual_uA)
    script.ramp(40, 2)
    script.jump(voltage_uV=usual_uV, current_uA=-cell.largest_uA * 5 // 4)
    script.jump(current_uA=0)
    script.ramp(40, 4, current_uA=-2 * cell.capacity_uAh)

    script.begin(voltage_uV=empty_uV + 12 * sag_uV)
    script.ramp(200, 10, voltage_uV=empty_uV - sag_uV)
    script.restart()
    script.sleep(7200)
    script.jump(voltage_uV=full_uV - sag_uV, current_uA=-2 * usual_uA)
    script.ramp(20, 2, voltage_uV=full_uV + sag_uV // 2)
    script.ramp(20, 2, current_uA=cell.capacity_uAh * cell.tail_rate // ONE // 2)
    script.ramp(120, 8)
    script.set(SOC.name, -1)
    script.set("soc_bound_centipercent", 700)
    script.begin(voltage_uV=full_uV, current_uA=0)
