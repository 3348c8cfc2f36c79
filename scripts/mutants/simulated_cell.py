"""A 2 Ah cell that is used at random, for the probe. It shares nothing with the simulation of the pinned logs."""

import bisect
import math
import random
from collections.abc import Callable

import numpy as np

from cellwright_models.arrays import Floats

SOCS = (-0.2, 0, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 1, 1.2)
NMC_V = (2.0, 2.8, 3.25, 3.45, 3.6, 3.72, 3.9, 4.08, 4.2, 4.6)
LFP_V = (2.0, 2.4, 3.0, 3.2, 3.25, 3.28, 3.3, 3.34, 3.45, 4.6)
PERIODS_S = (0.1, 0.25, 0.5, 1, 1, 2, 4, 5, 10, 10, 20, 20, 30, 30, 40, 60, 60, 100, 120)
BRANCH_S = 40
TIME_S, VOLTAGE_V, CURRENT_A, DEGC = range(4)


class RandomUse:
    """An ECM with one RC branch, whose rests, charges, loads, temperatures and sample periods are drawn by lot."""

    def __init__(self, lot: random.Random) -> None:
        self.lot, self.rows = lot, list[tuple[float, float, float, float]]()
        self.ocv_v = NMC_V if lot.random() < 0.93 else LFP_V
        self.soc = lot.choice((0.02, 1, 1, lot.random(), lot.random()))
        self.capacity_ah = lot.choice((lot.uniform(1.3, 2), lot.uniform(1.3, 2), lot.uniform(0.5, 2.8)))
        self.ohm = lot.choice((0.05, 0.05, lot.uniform(0.01, 0.15)))
        self.charge_v = lot.choice((4.2, 4.2, 4.15, lot.uniform(4, 4.25)))
        self.degc, self.period_s = lot.choice((25, 25, 25, lot.uniform(-15, 60))), lot.choice(PERIODS_S)
        self.jitter = lot.choice((0, 0, 0, 0.001, 0.3))
        self.time_s = self.branch_v = self.rise_degc = 0.0

    def table(self, rows: int) -> Floats:
        """A row for each sample, with its time, voltage, current and temperature."""
        uses: list[Callable[[], None]] = [self.rest, self.rest, self.charge, self.charge, self.discharge]
        uses += [self.discharge, self.drive, self.cycle, self.switch_off, self.change]
        while len(self.rows) < rows:
            self.lot.choice(uses)()
        return np.array(self.rows[:rows])

    def flow(self, current_a: float) -> float:
        """Takes one sample, and gives its voltage."""
        seconds = self.period_s * (1 + self.jitter * self.lot.uniform(-1, 1))
        self.time_s += seconds
        self.soc = min(max(self.soc + current_a * seconds / 3600 / self.capacity_ah, -0.19), 1.19)
        self.branch_v += (0.4 * self.ohm * current_a - self.branch_v) * -math.expm1(-seconds / BRANCH_S)
        self.rise_degc += (current_a**2 * self.ohm * 20 - self.rise_degc) * -math.expm1(-seconds / 900)
        voltage_v = self.rested_v() + self.branch_v + 0.6 * self.ohm * current_a
        self.rows.append((self.time_s, voltage_v, current_a, self.degc + self.rise_degc))
        return voltage_v

    def rested_v(self) -> float:
        k = bisect.bisect(SOCS, self.soc)
        return float(
            self.ocv_v[k - 1] + (self.ocv_v[k] - self.ocv_v[k - 1]) * (self.soc - SOCS[k - 1]) / (SOCS[k] - SOCS[k - 1])
        )

    def rest(self) -> None:
        seconds, current_a = self.lot.choice((60, 120, 400, 1900, 2500)), self.lot.choice((0, 0, 0, 0.04, -0.04, -0.01))
        for _ in range(min(math.ceil(seconds / self.period_s), 130)):
            self.flow(current_a)

    def charge(self) -> None:
        amps = self.lot.choice((1, 1, 1, self.lot.uniform(0.2, 3)))
        stop, tail_a = self.lot.choice((2, 2, self.lot.random())), self.lot.choice((0.02, 0.06, 0.12, 0.2))
        for _ in range(self.lot.choice((60, 400, 400))):
            current_a = min(amps, (self.charge_v - self.rested_v()) / (self.ohm + self.period_s / 3000))
            if current_a < tail_a or self.soc > stop:
                return
            self.flow(current_a)

    def discharge(self) -> None:
        amps = self.lot.choice((2, 2, 2, self.lot.uniform(0.1, 3), self.lot.uniform(1.7, 2.7), 8))
        stop, cutoff_v = self.lot.choice((-1, -1, self.lot.random())), self.lot.choice((2.7, 2.7, 3, 3.2, 2.3))
        for _ in range(self.lot.choice((60, 400, 400))):
            if self.flow(-amps) < cutoff_v or self.soc < stop:
                return

    def drive(self) -> None:
        heaviest_a = self.lot.choice((0.3, 3, 3, 3, 10, 45))
        for _ in range(self.lot.randint(3, 40)):
            current_a = round(self.lot.uniform(-heaviest_a, 0.3 * heaviest_a), 2)
            if min(self.flow(current_a) for _ in range(self.lot.randint(1, 8))) < self.ocv_v[1]:
                return

    def cycle(self) -> None:
        self.period_s = max(self.period_s, 30)
        for use in (self.charge, self.rest, self.discharge, self.rest):
            use()
        self.capacity_ah = max(self.capacity_ah - self.lot.uniform(-0.02, 0.1), 0.5)

    def switch_off(self) -> None:
        """The cell may be charged or swapped meanwhile."""
        self.time_s += round(10 ** self.lot.uniform(2.1, 6))
        self.soc = self.lot.choice((self.soc, self.soc, self.soc, self.soc + 0.03, 1, self.lot.random()))
        self.soc, self.branch_v, self.rise_degc = min(self.soc, 1), 0, 0

    def change(self) -> None:
        self.period_s = self.lot.choice(PERIODS_S)
        self.degc = self.lot.choice((25, 25, self.degc, self.lot.uniform(-30, 70)))
