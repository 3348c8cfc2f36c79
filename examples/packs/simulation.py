"""Two packs, simulated with PyBaMM, and what a simple tester would measure of their cells. Nothing here is measured.

    python examples/packs/simulation.py FOLDER

The cells are single-particle models at a fixed temperature. The NMC cell is the LG M50 of Chen et al. (2020), J.
Electrochem. Soc. 167 080534. The LFP cell is that of Prada et al. (2013), J. Electrochem. Soc. 160 A616, scaled to 280
Ah; it has no hysteresis, which a real one has. Sensors add seeded noise.
"""

import os
import sys
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import cellwright
from cellwright_models.arrays import Floats
from cellwright_models.logs.log import Log

os.environ["PYBAMM_DISABLE_TELEMETRY"] = "true"
import pybamm

HERE = Path(__file__).parent
VOLTAGE_NOISE_V, RATE_NOISE = 0.0005, 0.0005


@dataclass(frozen=True)
class Cell:
    parameters: str
    capacity_ah: float
    """Between the two voltages, at rest."""
    full_v: float
    empty_v: float

    def _values(self, degc: float) -> Any:
        values = pybamm.ParameterValues(self.parameters)
        values.update({"Ambient temperature [K]": 273.15 + degc, "Initial temperature [K]": 273.15 + degc})
        return values

    @cached_property
    def _model_ah(self) -> float:
        values = self._values(25)
        low, high = pybamm.lithium_ion.get_min_max_stoichiometries(values)[:2]
        return float((high - low) * values.evaluate(pybamm.LithiumIonParameters().n.Q_init))

    def voltage_v(self, time_s: Floats, rate: Floats, soc: float, degc: float = 25) -> Floats:
        """Under a rate in capacities an hour, where positive charges. NaN once the cell is far past a limit."""
        values = self._values(degc)
        values.set_initial_state(soc)
        values.update(
            {
                "Current function [A]": pybamm.Interpolant(time_s, -rate * self._model_ah, pybamm.t),
                "Lower voltage cut-off [V]": self.empty_v - 0.2,
                "Upper voltage cut-off [V]": self.full_v + 0.2,
            }
        )
        solution = pybamm.Simulation(pybamm.lithium_ion.SPM(), parameter_values=values).solve(time_s, t_interp=time_s)
        return np.interp(time_s, solution.t, solution["Voltage [V]"].entries, right=np.nan)

    def charging(self, soc: float, rate: float, charge_v: float, period_s: float) -> Floats:
        """The rates of a charge that is steady up to that voltage, and then tapers to C/40."""
        steps = (
            f"Charge at {rate * self._model_ah} A until {charge_v} V",
            f"Hold at {charge_v} V until {self._model_ah / 40} A",
        )
        values = self._values(25)
        values.update({"Upper voltage cut-off [V]": self.full_v + 0.2})
        simulation = pybamm.Simulation(
            pybamm.lithium_ion.SPM(),
            parameter_values=values,
            experiment=pybamm.Experiment([steps], period=f"{period_s} s"),
        )
        solution = simulation.solve(initial_soc=soc)
        return (
            -np.interp(np.arange(0, solution.t[-1], period_s), solution.t, solution["Current [A]"].entries)
            / self._model_ah
        )

    def discharge(self, rate: float, period_s: float) -> Log:
        """On a tester: from a rest at full down to the cut-off, and then a rest."""
        rates = np.r_[np.zeros(5), np.full(round(1.02 * 3600 / rate / period_s), -rate)]
        time_s = period_s * np.arange(len(rates), dtype=np.float64)
        voltage_v = self.voltage_v(time_s, rates, 1)
        rows = slice(int(np.argmin(voltage_v > self.empty_v)) + 1)
        return Log(f"simulated {rate:g}C", time_s, voltage_v, rates * self.capacity_ah, np.full(len(rates), 25.0)).rows(
            rows
        )

    def ocv_table(self) -> list[tuple[float, float]]:
        """As a data sheet might give it."""
        log = self.discharge(0.01, 600)
        socs = np.array([0, 0.02, 0.05, *np.linspace(0.1, 0.9, 9), 0.95, 0.98, 1]).round(2)
        known = np.isfinite(log.voltage_v)
        voltage_v = np.interp(1 - socs, -log.charge_ah[known] / self.capacity_ah, log.voltage_v[known])
        return list(zip(socs.tolist(), voltage_v.round(3).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Pack:
    """One cell may be weak and low. All the others are alike, and so the highest."""

    cell: Cell
    settings: Path
    weak_capacity: float = 1
    imbalance: float = 0
    """How far the weak cell is from full when the others are there."""

    @cached_property
    def described(self) -> dict[str, Any]:
        return {"parallel": 1} | tomllib.loads(self.settings.read_text(encoding="utf-8"))

    def run(self, rate: Floats, period_s: float, soc: float, degc: float = 25) -> tuple[Log, Floats]:
        """The log up to the first cell's cut-off, and the weak cell's true SOC. `soc` is that of the others."""
        pack, time_s = self.described, period_s * np.arange(len(rate), dtype=np.float64)
        weak_soc = 1 - self.imbalance - (1 - soc) / self.weak_capacity
        usual_v = self.cell.voltage_v(time_s, rate, soc, degc)
        weak_v = self.cell.voltage_v(time_s, rate / self.weak_capacity, weak_soc, degc)
        rows = int(np.argmin(np.append(weak_v > pack["cutoff_voltage_v"], False)))
        random, pack_ah = np.random.default_rng(0), self.cell.capacity_ah * pack["parallel"]
        current_a = pack_ah * rate + pack["drain_a"]
        pack_v = (pack["series"] - 1) * usual_v + weak_v + pack["added_resistance_ohm"] * current_a
        pack_v, low_v, high_v = (
            each[:rows] + random.normal(0, VOLTAGE_NOISE_V, rows)
            for each in (pack_v, np.minimum(usual_v, weak_v), np.maximum(usual_v, weak_v))
        )
        sensed_a = current_a[:rows] + random.normal(0, RATE_NOISE * pack_ah, rows)
        cells = {"lowest_cell": np.minimum(low_v, high_v), "highest_cell": np.maximum(low_v, high_v)}
        log = Log("simulated pack", time_s[:rows], pack_v, sensed_a, np.full(rows, degc), extra=cells)
        return log, weak_soc + (np.cumsum(rate) - (rate + rate[0]) / 2)[:rows] * period_s / 3600 / self.weak_capacity

    def cycle(self, load: Floats, period_s: float, degc: float = 25) -> tuple[Log, Floats]:
        """A charge from 60 %, which the highest cell ends; ten minutes of rest; and the load until the cut-off."""
        charge = self.cell.charging(0.6, 0.25, self.described["charge_voltage_v"], period_s)
        return self.run(
            np.concatenate([np.zeros(5), charge, np.zeros(round(600 / period_s)), load]), period_s, 0.6, degc
        )


def ride(seed: int, period_s: float) -> Floats:
    """Three hours of starts, cruising, hills and stops, at about 0.5C."""
    random = np.random.default_rng(seed)
    rates = random.choice([0, 0.3, 0.5, 0.8, 1.25], 900, p=[0.2, 0.25, 0.25, 0.2, 0.1]) * random.uniform(
        0.85, 1.15, 900
    )
    return -np.repeat(rates, np.rint(random.uniform(6, 40, 900) / period_s).astype(int))[: round(3 * 3600 / period_s)]


def commute(seed: int, period_s: float) -> Floats:
    """The same minute over and over: a start, a cruise and a stop."""
    start, cruise = np.random.default_rng(seed).uniform([0.9, 0.3], [1.4, 0.6])
    return -np.tile(np.repeat([start, cruise, 0], np.rint(np.array([10, 40, 10]) / period_s).astype(int)), 240)


def household(seed: int, period_s: float) -> Floats:
    """Twelve hours of a base load, with appliances on top of it."""
    random = np.random.default_rng(seed)
    rates = 0.04 + random.choice([0, 0.08, 0.2, 0.35], 400, p=[0.4, 0.3, 0.2, 0.1])
    return -np.repeat(rates, np.rint(random.uniform(60, 600, 400) / period_s).astype(int))[
        : round(12 * 3600 / period_s)
    ]


NMC, LFP = Cell("Chen2020", 5.0, 4.2, 2.5), Cell("Prada2013", 280, 3.6, 2.0)
E_BIKE = Pack(NMC, HERE / "e-bike.toml", weak_capacity=0.9, imbalance=0.05)
HOME_BATTERY = Pack(LFP, HERE / "home-battery.toml", weak_capacity=0.9, imbalance=0.05)


def main(folder: Path) -> None:
    logs = {
        "nmc-slow": NMC.discharge(0.05, 60),
        "nmc-1c": NMC.discharge(1, 5),
        "e-bike-ride": E_BIKE.cycle(ride(0, 2), 2)[0],
        "home-evening": HOME_BATTERY.cycle(household(0, 10), 10)[0],
    }
    for name, log in logs.items():
        cellwright.convert(log, folder / f"{name}.bdf.csv", force=True)
    table = "".join(f"{100 * soc:g},{voltage_v}\n" for soc, voltage_v in LFP.ocv_table())
    (folder / "lfp-ocv.csv").write_text(f"SOC (%),OCV (V)\n{table}", encoding="utf-8")
    print(f"Wrote simulated logs to {folder}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
