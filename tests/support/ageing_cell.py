"""A simulated 2 Ah cell that fades: a voltage curve and a resistor, taken through whatever steps a test asks for."""

import numpy as np

from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log
from support.circuit_cell import NMC_V, SOCS

PERIOD_S = 20.0


class Cell:
    def __init__(self, capacity_ah=2.0, soc=1.0, ohm=0.05, degc=25.0, period_s=PERIOD_S):
        self.capacity_ah, self.soc, self.ohm, self.degc, self.period_s = capacity_ah, soc, ohm, degc, period_s
        self._parts = []

    def _flow(self, current_a):
        soc = self.soc + np.cumsum(current_a) * self.period_s / 3600 / self.capacity_ah
        voltage_v = np.interp(soc, SOCS, NMC_V) + self.ohm * current_a
        self._parts.append(np.column_stack([voltage_v, current_a, np.full(len(soc), self.degc), soc]))
        self.soc = soc[-1]
        return self

    def to(self, soc, amps=None):
        """At a steady current: 1 A in, or 2 A out."""
        current_a = np.sign(soc - self.soc) * (amps or (1.0 if soc > self.soc else 2.0))
        rows = (soc - self.soc) * self.capacity_ah * 3600 / self.period_s / current_a
        return self._flow(np.full(max(round(rows), 1), current_a))

    def fill(self):
        """Steady, and then at the charge voltage until the current has died away."""
        knee = np.interp(4.2 - self.ohm, NMC_V, SOCS)
        if self.soc < knee - 0.01:
            self.to(knee)
        taper = np.exp(-np.linspace(0, 5, round(1500 / self.period_s)))
        return self._flow(taper / taper.sum() * (1 - self.soc) * self.capacity_ah * 3600 / self.period_s)

    def rest(self, seconds=120):
        return self._flow(np.zeros(round(seconds / self.period_s)))

    def cycle(self):
        return self.fill().rest().to(0).rest()

    @property
    def rows(self):
        return sum(map(len, self._parts))

    @property
    def true_soc(self):
        return np.concatenate(self._parts)[:, 3]

    def log(self):
        table = np.concatenate(self._parts)
        return Log("simulated", self.period_s * np.arange(len(table)), *table.T[:3].copy())


def life(fade_ah, cycles=60, first_ah=2.0):
    """It passes 1.4 Ah after 0.6 / `fade_ah` cycles. Its resistance grows by half."""
    cell = Cell(first_ah, soc=0).rest()
    for number in range(cycles):
        cell.capacity_ah, cell.ohm = first_ah - fade_ah * number, 0.05 * (1 + fade_ah * number / 1.2)
        cell.cycle()
    return cell.log()


def train(logs, **estimators):
    return fit_gauge(parse_recipe({"cell": {"capacity_ah": 2.0}, "estimators": estimators}, "test"), logs)
