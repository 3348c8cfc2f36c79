"""A simulated 2 Ah cell whose true SOC is known: a voltage curve, a resistor and one RC branch."""

import numpy as np
from scipy.signal import lfilter

from cellwright_models.logs.log import Log
from support.cells import samples

CAPACITY_AH = 2.0
SOCS = (0, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
NMC_V = (2.8, 3.25, 3.45, 3.6, 3.72, 3.9, 4.08, 4.2)
LFP_V = (2.4, 3.0, 3.2, 3.29, 3.292, 3.294, 3.34, 3.6)
SERIES_OHM, BRANCH_OHM, BRANCH_S = 0.03, 0.02, 40


def simulate(current_a, start, period_s=2.0, curve_v=NMC_V):
    """The log, and true SOC."""
    soc = start + np.cumsum(current_a) * period_s / 3600 / CAPACITY_AH
    kept = np.exp(-period_s / BRANCH_S)
    voltage_v = (
        np.interp(soc, SOCS, curve_v) + SERIES_OHM * current_a + BRANCH_OHM * lfilter([1 - kept], [1, -kept], current_a)
    )
    return Log("simulated", period_s * np.arange(len(soc)), voltage_v, current_a, np.full(len(soc), 25.0)), soc


def drive(seed, start=1.0, stop=0.005, period_s=2.0, curve_v=NMC_V):
    """A minute's rest, then a load that changes every 20 s."""
    levels = np.random.default_rng(seed).uniform(-3, 0.6, 2000)
    current_a = np.repeat(np.r_[0, 0, 0, levels], round(20 / period_s))
    rows = np.argmax(simulate(current_a, start, period_s)[1] < stop)
    return simulate(current_a[:rows], start, period_s, curve_v)


def as_samples(log, offset_a=0.0, first_tick_ms=0):
    readings = (1e6 * log.voltage_v, 1e6 * (log.current_a + offset_a), 1e3 * log.temperature_degc)
    return samples(first_tick_ms + np.rint(1000 * log.time_s), *map(np.rint, readings))
