"""What a pack's sensors read for given readings of its cell, and steps for the parts that only a pack has."""

from cellwright_models.estimators.pack.inputs import BALANCING, COUNT_RESET, COUNTED
from cellwright_models.estimators.pack.parameters import Parameters
from cellwright_models.estimators.pack.state import MILLION, WEEK_HOURS
from cellwright_models.gauge.estimator import SOC, Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING

IMBALANCE_UV, HOUR_S = 8000, 3600
"""The first is between the lowest cell and the mean, and between the mean and the highest."""
RULING_OUT_RATE = 30
"""In capacities an hour, so that it takes few samples."""


def as_fed(model: Model[Parameters], cell: Readings) -> Readings:
    product, fed = model.parameters.settings, dict(cell)
    true_uA = 0
    if cell["current_uA"] != MISSING:
        true_uA = (
            (cell["current_uA"] * product.parallel + product.drain_uA) * MILLION // (MILLION + product.current_gain_ppm)
        )
        fed["current_uA"] = true_uA + product.current_offset_uA
    if cell["voltage_uV"] != MISSING:
        pack_uV = (cell["voltage_uV"] + IMBALANCE_UV) * product.series * MILLION // (MILLION + product.voltage_gain_ppm)
        fed["voltage_uV"] = pack_uV + product.voltage_offset_uV + true_uA * product.added_uOhm // MILLION
        extremes = {"lowest_cell_uV": cell["voltage_uV"], "highest_cell_uV": cell["voltage_uV"] + 2 * IMBALANCE_UV}
        fed = extremes | fed
    if cell["temperature_mdegC"] != MISSING:
        fed["temperature_mdegC"] = cell["temperature_mdegC"] + product.temperature_offset_mdegC
    return fed


def exercise(model: Model[Parameters], script: Script) -> None:
    product, usual_uV = model.parameters.settings, script.usual["voltage_uV"]
    minute_uAh = script.usual["current_uA"] * product.parallel // 60

    # The monitor's count: awake, while balancing, through a sleep and a restart, and starting again.
    script.begin(flags=COUNTED, count_uAh=100 * minute_uAh)
    script.ramp(60, 4, voltage_uV=usual_uV - IMBALANCE_UV, count_uAh=101 * minute_uAh)
    script.jump(flags=COUNTED | BALANCING)
    script.restart()
    script.sleep(600)
    script.jump(flags=COUNTED, count_uAh=111 * minute_uAh)
    script.jump(flags=COUNTED | COUNT_RESET, count_uAh=0)

    # Its own two ends, a week away, and voltages that rule out the count of cells.
    script.begin(voltage_uV=product.charge_uV - 2 * IMBALANCE_UV, current_uA=product.tail_uA // product.parallel // 2)
    script.ramp(100, 5)
    script.begin(voltage_uV=product.cutoff_uV * 9 // 8)
    script.ramp(60, 10, voltage_uV=product.cutoff_uV, current_uA=2 * script.usual["current_uA"])
    script.sleep(WEEK_HOURS * HOUR_S)
    script.jump()
    script.jump(voltage_uV=usual_uV, lowest_cell_uV=usual_uV // 2, highest_cell_uV=usual_uV // 2)

    # Half of the capacity at the voltage of an empty cell rules the cell out, until the next restart.
    script.begin(voltage_uV=product.cutoff_uV, current_uA=0)
    script.ramp(60, current_uA=-RULING_OUT_RATE * model.parameters.capacity_uAh)
    script.ramp(2 * 60, 2, voltage_uV=product.cutoff_uV * 63 // 64)
    script.set(SOC.name, 5000)
    script.set("hours_since_full", 3)
    script.restart()
