"""Simulated cells and loads, for what the logs do not show. Each cell is the fitted one, plausibly changed.

The ranges are wide on purpose. A gauge trained on them learns how little the voltage says where nothing was measured.
"""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, compiled
from cellwright_models.cell.ecm import HYSTERESIS_SWING, TIME_CONSTANTS_S, Ecm
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run

PERIOD_S, PAST_S = 2.0, 2400
COLDEST_DEGC, HOTTEST_DEGC = -25.0, 50.0
# Arrhenius activation energies over the gas constant, for the branch with no capacitor and for the others.
FAST_KELVIN, SLOW_KELVIN = (1800, 4200), (3000, 5500)
LIGHTEST_C_RATE, HEAVIEST_C_RATE = 0.03, 1.2
HEAVIEST_A = 1500
"""With a sensor's errors on top, it stays within what a sample can carry."""
FROM_FULL_SHARE = 0.3
CAPACITY_SPREAD = 0.012


@dataclass(frozen=True, eq=False)
class Prior:
    ecm: Ecm
    capacity_ah: float
    charge_v: float
    cutoff_v: float
    degc: float
    """At which the ECM holds."""
    resistance_sigma: float
    """A sigma, of the logarithm."""
    ocv_sigma: float
    """A sigma, as a fraction of the OCV."""


def simulate_run(prior: Prior, degc: float, length_s: float, random: np.random.Generator) -> Run:
    """It starts from a rest at full, or in the middle of its work."""
    ecm, from_full = prior.ecm, random.random() < FROM_FULL_SHARE
    past = 0 if from_full else round(PAST_S / PERIOD_S)
    c_rate = _load(past + round(length_s / PERIOD_S), random, may_charge=not from_full)
    c_rate = c_rate.clip(-HEAVIEST_A / prior.capacity_ah, HEAVIEST_A / prior.capacity_ah)
    if from_full:
        c_rate[: round(random.uniform(2, 90) / PERIOD_S) * (random.random() < 0.8)] = 0
    soc = 1.0 if from_full else np.clip(random.uniform(0, 1) - c_rate[:past].sum() * PERIOD_S / 3600, 0.02, 1)

    middling = ecm.resistances[:, 2:-1, np.abs(ecm.temperatures_degc - prior.degc).argmin()].mean(axis=1)
    spread = random.normal(0, prior.resistance_sigma) + random.normal(0, [0.15, 0.4, 0.4, 0.4])
    branches = np.array(
        [
            np.maximum(middling, 0.1 * middling.sum()) * np.exp(spread),
            [1e-3, *TIME_CONSTANTS_S * np.exp(random.normal(0, 0.4, 3))],
            [random.uniform(*FAST_KELVIN), *random.uniform(*SLOW_KELVIN) + random.normal(0, 300, 3)],
        ]
    )
    bends = np.interp(ecm.socs, np.linspace(0, 1, 6), random.normal(0, prior.ocv_sigma, 6) * [2, 1, 1, 1, 1, 0.5])
    curve = (1 + (ecm.socs - 1) * random.normal(1, CAPACITY_SPREAD), ecm.ocv_v * (1 + bends))
    traits = (
        ecm.hysteresis_v[0] * random.uniform(0.3, 1.4),
        1.0 if from_full else random.choice([-1.0, -1.0, 1.0]),
        random.uniform(0, 3),  # How much the resistance grows toward empty.
        np.exp(
            random.uniform(np.log(0.15), np.log(2))
        ),  # The drop, in volts, beyond which it grows less than the load.
        random.uniform(0, 60),  # Degrees of warming for each volt of drop at 1C.
        random.uniform(200, 1500),  # Seconds that the cell takes to warm.
    )
    limits = (prior.charge_v, prior.cutoff_v)
    voltage_v, c_rate, cell_degc, socs = _simulate(c_rate, soc, (degc, prior.degc), curve, branches, traits, limits)
    # What lies beyond the cut-off, or a long way into a rest after it, teaches nothing.
    past = min(past, len(socs) * 2 // 3)
    log = Log(
        "simulated", PERIOD_S * np.arange(len(socs), dtype=np.float64), voltage_v, c_rate * prior.capacity_ah, cell_degc
    )
    return Run(log, socs).rows(slice(past, None))


def _load(rows: int, random: np.random.Generator, may_charge: bool) -> Floats:
    """A few spells of rest, steady current or a rough load."""
    from scipy.signal import lfilter

    c_rate, usual = (
        np.zeros(rows),
        np.exp(random.uniform(np.log(LIGHTEST_C_RATE), np.log(HEAVIEST_C_RATE)) * random.uniform(0.4, 1)),
    )
    for spell in np.split(np.arange(rows), np.sort(random.integers(0, rows, random.integers(0, 5)))):
        level = usual * np.exp(random.normal(0, 0.4))
        kind = random.choice(
            ["rest", "charge", "steady", "rough"], p=[0.2, 0.15, 0.15, 0.5] if may_charge else [0.1, 0, 0.2, 0.7]
        )
        if kind == "rough":
            kept = np.exp(-PERIOD_S / np.exp(random.uniform(np.log(3), np.log(60))))
            noise = lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.standard_normal(len(spell)))
            rough = np.maximum(1 + random.uniform(0.3, 2) * noise, random.choice([0, 0, -2]))
            c_rate[spell] = -level * rough / max(rough.mean(), 0.5) if len(spell) else 0
        else:
            c_rate[spell] = {"rest": 0, "charge": min(level, 1), "steady": -level}[kind]
    return c_rate


@compiled
def _simulate(
    wanted: Floats,
    soc: float,
    degrees: tuple[float, float],
    curve: tuple[Floats, Floats],
    branches: Floats,
    traits: tuple[float, float, float, float, float, float],
    limits: tuple[float, float],
) -> tuple[Floats, Floats, Floats, Floats]:
    """The current gives way at either limit of the voltage. It ends when the cell is spent, or has long been full."""
    (ambient, reference), (resistances, taus_s, kelvins), (charge_v, cutoff_v) = degrees, branches, limits
    hysteresis_v, side, growth, knee_v, warming, warming_s = traits
    rows, currents, degc, limited = np.empty((4, len(wanted))), np.zeros(4), ambient, 0.0
    ohms, kept = np.empty(4), np.exp(-PERIOD_S / taus_s)
    for row, c_rate in enumerate(wanted):
        if row % 8 == 0:
            ohms = (
                resistances
                * np.exp(kelvins * (1 / (273 + degc) - 1 / (273 + reference)))
                * (1 + growth * np.exp(-max(soc, 0) / 0.08))
            )
        open_circuit_v = np.interp(soc, curve[0], curve[1]) + hysteresis_v * side
        slow_v = knee_v * np.arcsinh((ohms[1] * currents[1] + ohms[2] * currents[2] + ohms[3] * currents[3]) / knee_v)
        # Half of the first branch is a plain resistor, and half gives way under a heavy load.
        voltage_v = open_circuit_v + slow_v + (ohms[0] * c_rate + knee_v * np.arcsinh(ohms[0] * c_rate / knee_v)) / 2
        if (c_rate > 0 and voltage_v > charge_v) or (c_rate < 0 and voltage_v < cutoff_v):
            held_v = charge_v if c_rate > 0 else cutoff_v
            share = min(max((held_v - open_circuit_v - slow_v) / (voltage_v - open_circuit_v - slow_v), 0), 1)
            c_rate, voltage_v, limited = (
                share * c_rate,
                held_v if share else open_circuit_v + slow_v,
                limited + (1 - share) * (5 if c_rate < 0 else 0.2),
            )
        rows[:, row] = (voltage_v, c_rate, degc, soc)
        soc += c_rate * PERIOD_S / 3600
        if limited > 150 or not curve[0][0] - 0.005 < soc < 1.01:
            return rows[0, : row + 1], rows[1, : row + 1], rows[2, : row + 1], rows[3, : row + 1]
        for k in range(1, 4):
            currents[k] += (c_rate - currents[k]) * (1 - kept[k])
        side += (np.sign(c_rate) - side) * min(abs(c_rate) * PERIOD_S / 3600 / HYSTERESIS_SWING, 1)
        degc += (ambient + min(warming * c_rate * (voltage_v - open_circuit_v), 40) - degc) * PERIOD_S / warming_s
    return rows[0], rows[1], rows[2], rows[3]
