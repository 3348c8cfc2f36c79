"""A vehicle's day: a drive, a charge to full, a night, and a charge that the gauge does not see."""

from cellwright_models.estimators.fleet.features import CHARGING_MS
from cellwright_models.estimators.fleet.parameters import GAIN_BITS, TOP, Parameters
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING

SPREAD_UV, NIGHT_S = 12_000, 30_000
ODOMETER_M, SPEED_M_PER_H = 20_000_000, 40_000


def _charged_to(model: Model[Parameters], share: float) -> Readings:
    """The voltages at this share of the range that training saw at rest."""
    reading, ocv = model.parameters.reading, model.parameters.terms[0]
    cell_uV = ocv.low + round(share * (TOP << GAIN_BITS) / max(ocv.gain, 1))
    return {
        "voltage_uV": min(max((cell_uV << GAIN_BITS) // reading.cell_gain, reading.lowest_uV), reading.highest_uV),
        "lowest_cell_uV": cell_uV - SPREAD_UV // 2,
        "highest_cell_uV": cell_uV + SPREAD_UV // 2,
    }


def usual(model: Model[Parameters]) -> Readings:
    driving = {"current_uA": model.parameters.reading.lowest_uA // 20, "speed_m_per_h": SPEED_M_PER_H}
    return {**_charged_to(model, 0.5), **driving, "odometer_m": ODOMETER_M}


def exercise(model: Model[Parameters], script: Script) -> None:
    reading, load_uA = model.parameters.reading, script.usual["current_uA"]
    script.begin()
    script.ramp(600, 12, **_charged_to(model, 0.2), current_uA=3 * load_uA, odometer_m=ODOMETER_M + 7000)
    script.ramp(1, 2)
    script.jump(current_uA=reading.highest_uA // 10, speed_m_per_h=0)
    script.ramp(4 * CHARGING_MS / 1000, 8, **_charged_to(model, 0.8), temperature_mdegC=31_000)
    script.ramp(20, 2, voltage_uV=reading.full_uV)
    script.jump(**_charged_to(model, 0.8), current_uA=load_uA, speed_m_per_h=SPEED_M_PER_H)
    script.ramp(300, 6, **_charged_to(model, 0.4), odometer_m=ODOMETER_M + 11_000)
    script.set("charge_uAh", 0)
    script.jump()
    script.restart()
    script.sleep(NIGHT_S)
    script.jump(**_charged_to(model, 0.7))
    script.ramp(60, 4, **_charged_to(model, 1.1), current_uA=2 * load_uA)
    script.jump(**_charged_to(model, 0.6), speed_m_per_h=MISSING, odometer_m=MISSING, temperature_mdegC=MISSING)
    script.jump(lowest_cell_uV=0, highest_cell_uV=0)
    script.jump(current_uA=2 * reading.lowest_uA)
    script.jump(current_uA=load_uA)
