"""Simulated packs and series, and gauges of the spread recipe."""

from dataclasses import replace

import numpy as np

from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log


def train(*logs, cells=None, **settings):
    estimators = {"cells": {"cells": cells}, "spread": {"steps": 100, **settings}}
    return fit_gauge(parse_recipe({"estimators": estimators}, "test"), logs)


def series(values_mV, period_s=3600):
    """It starts with a row of no reading, since the first row only starts the clock."""
    unknown = np.full(len(values_mV) + 1, np.nan)
    spread_v = np.insert(np.asarray(values_mV) / 1000, 0, np.nan)
    return Log("series", period_s * np.arange(len(unknown)) / 1, unknown, unknown, unknown, extra={"spread": spread_v})


def daily(hours, seed=0, level_mV=30, noise_mV=1):
    return level_mV * (1 + 0.4 * np.sin(np.arange(hours) * np.pi / 12)) + np.random.default_rng(seed).normal(
        0, noise_mV, hours
    )


def car(hours=30, cells=24, seed=0, low_mV=0, extra_mOhm=0, cell=7):
    """Driven without a break, with rows 30 s apart. One cell, counted from 1, may be low or resistive."""
    random = np.random.default_rng(seed)
    time_s, is_odd = 30.0 * np.arange(120 * hours + 1), np.arange(1, cells + 1) == cell
    current_a = random.normal(-15, 35, len(time_s))
    rested_v = 3.8 + 0.1 * np.sin(time_s / 9000)[:, None] + random.normal(0, 0.002, cells) - is_odd * low_mV / 1000
    ohms = random.normal(1e-3, 2e-5, cells) + is_odd * extra_mOhm / 1000
    cells_v = (rested_v + np.outer(current_a, ohms) + random.normal(0, 0.001, rested_v.shape)).round(3)
    return Log("car", time_s, cells_v.sum(axis=1), current_a, 0 * time_s + 25, extra={"cell_voltages": cells_v})


def with_cells(log, change):
    cells_v = log.extra["cell_voltages"].copy()
    changed = change(cells_v)
    return replace(log, extra={"cell_voltages": cells_v if changed is None else changed})


def estimates(gauge, log):
    gauge = gauge.with_room_for(log)
    return {name: np.squeeze(each) for name, each in gauge.run(gauge.samples(log)).items()}
