"""What a gauge's logs show of loads and temperatures, and so what it was never validated under."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.cell.ecm import branch_currents
from cellwright_models.logs.runs import Run

STEP_RATE, LEAST_STEPS, LEAST_STEPS_AN_HOUR = 0.1, 50, 30
LOAD_MARGIN, DEGC_MARGIN = 1.25, 4.0
LEAST_RATE = 0.03
ROOM_DEGC = 25.0
"""Logs with no temperature are taken to be at this."""


@dataclass(frozen=True)
class Coverage:
    degc: tuple[float, float] | None
    sustained_rate: float
    """The most that was held for two minutes."""
    varying: bool
    empty: bool

    def never_validated(self, capacity_ah: float) -> str:
        if self.empty:
            return "never validated on a real cell, under any load or at any temperature"
        temperatures = (
            f"below {self.degc[0] - DEGC_MARGIN:.0f} or above {self.degc[1] + DEGC_MARGIN:.0f} degC"
            if self.degc
            else "at any known temperature"
        )
        loads = (
            f"above {LOAD_MARGIN * self.sustained_rate * capacity_ah:.3g} A for two minutes"
            + ", or that keep changing" * (not self.varying)
        )
        return f"never validated {temperatures}, nor under loads {loads}. The bound is wider there"


def is_varying(run: Run, capacity_ah: float) -> bool:
    """As a drive cycle is, and a pulse test is not."""
    log = run.log
    each_five_s = np.interp(
        np.linspace(log.time_s[0], log.time_s[-1], min(int(np.ptp(log.time_s) / 5) + 1, len(log))),
        log.time_s,
        log.current_a,
    )
    steps = np.count_nonzero(np.abs(np.diff(each_five_s)) > STEP_RATE * capacity_ah)
    logged_s = np.delete(np.diff(log.time_s), log.gaps - 1).sum()
    return bool(steps >= max(LEAST_STEPS, LEAST_STEPS_AN_HOUR * logged_s / 3600))


def coverage_of(runs: Sequence[Run], capacity_ah: float) -> Coverage:
    if not runs:
        return Coverage(None, 0, False, True)
    degc = np.concatenate([run.log.temperature_degc[np.isfinite(run.soc)] for run in runs])
    coldest, hottest = np.nanquantile(degc, [0.001, 0.999]) if np.isfinite(degc).any() else (np.nan, np.nan)
    sustained = max(np.abs(branch_currents(run.log, capacity_ah)[:, 2]).max() for run in runs)
    varying = any(is_varying(run, capacity_ah) for run in runs)
    return Coverage((float(coldest), float(hottest)) if coldest <= hottest else None, float(sustained), varying, False)
