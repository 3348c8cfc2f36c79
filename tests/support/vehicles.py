"""A simulated car's telemetry, and quick gauges of the fleet recipe."""

from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

from cellwright_models.gauge import fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log

CELLS, CAPACITY_AH = 96, 100


def vehicle(seed=0, trips=24, flat=False):
    """Trips of 40 minutes in rows of 10 s, with hours of parking between, and a logged charge when it is low."""
    random, parts, soc, now_s = np.random.default_rng(seed), [], 0.5, 0.0
    for trip in range(trips):
        is_charging = soc < 0.4 or trip == 0
        rows = int((0.95 - soc) * 600) if is_charging else 240
        speed = (
            np.zeros(rows)
            if is_charging
            else (30 + 120 * lfilter([0.1], [1, -0.9], random.normal(size=rows))).clip(0).round(1)
        )
        current_a = (
            60 * is_charging
            - 0.7 * speed
            - 3 * np.diff(speed, prepend=0)
            - random.uniform(0, 4, rows) * (not is_charging)
        )
        socs = soc + np.cumsum(current_a) / 360 / CAPACITY_AH
        rested_v = 3.3 + 0.002 * socs + 8 * (socs - 0.93).clip(0) if flat else 3.4 + 0.4 * socs + 0.35 * socs**2
        cell_v = rested_v + 1e-3 * current_a + lfilter([5e-5], [1, -0.95], current_a) + random.normal(0, 0.002, rows)
        parts.append(
            [now_s + 10 * np.arange(rows), cell_v, current_a.round(1), speed, socs, np.full(rows, is_charging)]
        )
        soc, now_s = socs[-1], now_s + 10 * rows + random.uniform(1, 12) * 3600
    time_s, cell_v, current_a, speed, socs, charging = np.hstack(parts)
    extra = {
        "lowest_cell": cell_v.round(3) - 0.005,
        "highest_cell": cell_v.round(3) + 0.005,
        "speed": speed,
        "odometer": 5000 + (np.cumsum(speed) / 360).round(),
        "reported_soc": (100 * socs).round(),
        "charging": charging,
    }
    return Log(
        f"vehicle {seed}", time_s.round(), (CELLS * cell_v).round(1), current_a, 20 + time_s % 5 // 1, extra=extra
    )


def without(log, *columns):
    return replace(log, extra={name: each for name, each in log.extra.items() if name not in columns})


def train(*logs, cluster=None, **settings):
    recipe = parse_recipe({"estimators": {"fleet": {"stack": False, "folds": 2, **settings}}}, "test")
    return fit_gauge(recipe, logs, cluster=cluster)


def error(gauge, log):
    soc = gauge.run(gauge.samples(log))["soc_centipercent"][:, 0] / 100
    return np.abs(soc - log.extra["reported_soc"])[log.extra["charging"] == 0].mean()
