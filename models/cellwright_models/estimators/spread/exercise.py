"""A day in which the spread grows past its limit, with a restart, an hour of many readings and a long gap."""

from cellwright_models.estimators.spread.hours import HOUR_S, STALE_H
from cellwright_models.estimators.spread.parameters import Parameters
from cellwright_models.estimators.spread.state import KEPT
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.script import Script

HOUR_MS = 1000 * HOUR_S


def exercise(model: Model[Parameters], script: Script) -> None:
    limit_uV = 100 * model.parameters.limit
    script.begin(cell_count=0, spread_uV=limit_uV // 4)
    script.wait(KEPT + 4, HOUR_MS // (KEPT + 8), spread_uV=limit_uV // 3)
    script.restart()
    script.wait(7, HOUR_MS, spread_uV=limit_uV // 5, current_uA=0)
    script.wait(5, HOUR_MS, spread_uV=limit_uV * 9 // 8, current_uA=4 * script.usual["current_uA"])
    script.wait(1, 5 * HOUR_MS, spread_uV=limit_uV // 2)
    script.set("standing_hours", 0)
    script.wait(2, HOUR_MS)
    script.sleep((STALE_H + 5) * HOUR_S)
    script.jump()
