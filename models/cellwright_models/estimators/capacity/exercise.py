"""Takes the capacity estimator through each of its windows, and through counts between its kinds of point."""

from cellwright_models.estimators.capacity.parameters import ONE, Parameters, Window
from cellwright_models.estimators.capacity.points import REST_MS, TAIL_PARTS
from cellwright_models.gauge.estimator import CAPACITY, Model
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.logs.samples import MISSING, READING_LIMIT

HOUR_S, ROOM_MDEGC = 3600, 25_000
HEALTH = 0.9
"""Of the cell that the counts find."""


def _between(coldest_mdegC: int, hottest_mdegC: int) -> int:
    """Logs with no temperature leave it unbounded."""
    return (coldest_mdegC + hottest_mdegC) // 2 if hottest_mdegC < READING_LIMIT else ROOM_MDEGC


def usual(model: Model[Parameters]) -> Readings:
    cell, seen = model.parameters.cell, model.parameters.seen
    return {
        "voltage_uV": (2 * cell.full_uV + cell.empty_uV) // 3,
        "current_uA": -min(seen.heaviest_uA, cell.rated_uAh) // 2,
        "temperature_mdegC": _between(seen.coldest_mdegC, seen.hottest_mdegC),
    }


def _pass_window(script: Script, window: Window, rated_uAh: int) -> None:
    current_uA, level_uV = (window.least_uA + window.most_uA) // 2, window.first_uV
    mdegC = _between(window.coldest_mdegC, window.hottest_mdegC)
    script.begin(voltage_uV=level_uV - window.step_uV // 4, current_uA=current_uA, temperature_mdegC=mdegC)
    script.ramp(10, voltage_uV=level_uV)
    for segment in window.segments:
        level_uV += window.step_uV
        charge_uAh = (segment.least + segment.most) / 2 / ONE * rated_uAh
        script.ramp(HOUR_S * charge_uAh / max(abs(current_uA), 1), voltage_uV=level_uV)
    script.ramp(10, voltage_uV=level_uV + window.step_uV // 4)


def exercise(model: Model[Parameters], script: Script) -> None:
    parameters, cell = model.parameters, model.parameters.cell
    for window in parameters.windows:
        _pass_window(script, window, cell.rated_uAh)

    # From the end of a charge to a long rest, and from there to empty.
    load_uA = max(min(parameters.seen.heaviest_uA * 7 // 8, 2 * cell.rated_uAh), 1)
    whole_s = HOUR_S * HEALTH * cell.rated_uAh / load_uA
    tail_uA, mdegC = cell.rated_uAh // TAIL_PARTS // 2, usual(model)["temperature_mdegC"]
    script.begin(voltage_uV=cell.full_uV, current_uA=tail_uA, temperature_mdegC=mdegC)
    script.ramp(80, 2)
    script.jump(current_uA=0)
    script.jump(voltage_uV=cell.full_uV * 63 // 64, current_uA=-load_uA)
    left = 1.0
    if points := parameters.rest_points:
        point = min(points[:-1], key=lambda each: abs(each.soc - ONE // 2))
        left = point.soc / ONE
        script.ramp(whole_s * (1 - left), voltage_uV=point.voltage_uV * 63 // 64)
        script.jump(voltage_uV=point.voltage_uV + 100, current_uA=0)
        script.sleep(REST_MS // 1000)
        script.jump()
        script.jump(current_uA=-load_uA)
    script.ramp(whole_s * max(left, 0), voltage_uV=cell.empty_uV * 63 // 64)

    script.jump(voltage_uV=MISSING)
    script.jump(voltage_uV=script.usual["voltage_uV"], temperature_mdegC=parameters.seen.hottest_mdegC + 1000)
    script.restart()
    script.set(CAPACITY.name, cell.rated_uAh * 7 // 8)
    script.set(CAPACITY.name, 2 * cell.rated_uAh)
    script.set("window_bias_0", ONE // 100)
    script.set("capacity_sigma", ONE // 40)
