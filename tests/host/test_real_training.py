"""Short trainings on measured data, scored on runs or days that they never saw.

The truth is the cycler's own count of charge, or the vehicle's own SOC, and no code of ours labels it. Each limit
leaves some room above the worst figure of five or six seeds.

Data: P. Kollmeyer (2018), Panasonic 18650PF; P. Kollmeyer and M. Skells (2020), Samsung INR21700-30T; and Translab,
South China University of Technology.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import cellwright
from cellwright_models.recipe import parse_recipe

SEED = 0
BOOT_SHARE, OFFSET_A = 0.4, 0.1
CURVE_DEGREE = 5


@dataclass(frozen=True)
class Cell:
    pattern: str
    capacity_ah: float
    training: tuple[str, ...]
    held_out: tuple[str, ...]

    def logs(self, data):
        return (
            [cellwright.read_log(data(self.pattern.format(name))) for name in names]
            for names in (self.training, self.held_out)
        )

    def true_soc(self, log):
        """Each run starts full."""
        counted_ah = log.extra["net_capacity"]
        return 100 * (1 + (counted_ah - counted_ah[0]) / self.capacity_ah)


PANASONIC = Cell(
    "panasonic-18650pf/1hz/{}_Pan18650PF.bdf.parquet",
    2.9,
    ("25degC_Cycle_1", "25degC_Cycle_2", "10degC_Cycle_1", "0degC_Cycle_1", "10degC_Cycle_2"),
    ("25degC_US06", "10degC_LA92", "0degC_HWFET"),
)
SAMSUNG = Cell(
    "cells/samsung-30t/25degC_{}.bdf.parquet",
    3.03,
    ("734_Mixed1", "734_Mixed2", "740_Mixed3", "740_Mixed4"),
    ("734_US06", "734_LA92"),
)


def train(logs, estimator, capacity_ah=None, **settings):
    recipe = parse_recipe({"seed": SEED, "estimators": {estimator: settings}}, "the test")
    return cellwright.train(logs, recipe=recipe, capacity_ah=capacity_ah)


def rmse(error):
    """A row with no estimate makes it NaN, which passes no limit."""
    return float(np.sqrt(np.mean(error**2)))


def curve_of_voltage(voltage_v, soc):
    """The baseline, which reads SOC from the voltage alone."""
    known = np.isfinite(voltage_v + soc)
    return np.polynomial.Polynomial.fit(voltage_v[known], soc[known], CURVE_DEGREE)


def soc_errors(gauge, cell, training, held_out):
    """The mean RMSE of the runs, in points. The gauge is fed neither a starting SOC nor the cycler's count."""
    curve = curve_of_voltage(
        np.concatenate([log.voltage_v for log in training]), np.concatenate([cell.true_soc(log) for log in training])
    )

    def of_a_run(log):
        def error(rows, offset_a=0):
            fed = replace(log.rows(rows), current_a=log.current_a[rows] + offset_a)
            return rmse(cellwright.run(gauge, fed).columns["SOC / %"] - cell.true_soc(log)[rows])

        whole, late = slice(None), slice(int(BOOT_SHARE * len(log)), None)
        return error(whole), error(whole, OFFSET_A), error(late), rmse(curve(log.voltage_v) - cell.true_soc(log))

    means = np.mean([of_a_run(log) for log in held_out], axis=0)
    return dict(zip(("clean", "offset", "cold boot", "curve"), means.tolist(), strict=True))


@pytest.mark.parametrize(
    ("cell", "limits"),
    [
        pytest.param(PANASONIC, {"clean": 0.7, "offset": 3.5, "cold boot": 2.0}, id="panasonic"),
        pytest.param(SAMSUNG, {"clean": 1.4, "offset": 1.8, "cold boot": 2.2}, id="samsung"),
    ],
)
def test_soc_learns_a_real_cell(data, cell, limits):
    training, held_out = cell.logs(data)
    errors = soc_errors(train(training, "soc", cell.capacity_ah, steps=1500), cell, training, held_out)
    assert all(errors[condition] < limit for condition, limit in limits.items()), errors
    assert errors["cold boot"] < errors["curve"] / 3, errors


def test_qgan_learns_a_real_cells_voltage_and_inverts_it(data):
    training, held_out = PANASONIC.logs(data)
    gauge = train(training, "qgan", PANASONIC.capacity_ah, steps=1500)
    errors = soc_errors(gauge, PANASONIC, training, held_out)
    modelled_v = [cellwright.run(gauge, log.rows(slice(None))).columns["Model Voltage / V"] for log in held_out]
    errors["mV"] = 1000 * np.mean([rmse(v - log.voltage_v) for v, log in zip(modelled_v, held_out, strict=True)])
    limits = {"clean": 2.9, "cold boot": 2.1, "mV": 28}
    assert all(errors[name] < limit for name, limit in limits.items()), errors
    assert errors["cold boot"] < errors["curve"] / 3, errors


@pytest.mark.parametrize(
    ("vehicle", "limit"), [pytest.param(1, 0.4, id="nickel car"), pytest.param(10, 1.7, id="iron phosphate bus")]
)
def test_fleet_follows_a_real_vehicle_through_the_last_third_of_its_log(data, vehicle, limit):
    log = cellwright.read_log(data(f"fleet-scut/vehicle#{vehicle}.zip"))
    soc, split = log.extra["reported_soc"], 2 * len(log) // 3
    gauge = train(log.until(split), "fleet", rounds=60, folds=2, most_rows=20_000)
    unlabelled = {name: values[split:] for name, values in log.extra.items() if name != "reported_soc"}
    later = replace(log.rows(slice(split, None)), extra=unlabelled)
    driving = (later.column("charging") != 1) & np.isfinite(soc[split:] + later.voltage_v)
    curve = curve_of_voltage(log.voltage_v[:split], soc[:split])
    error, baseline = (
        np.abs(estimate - soc[split:])[driving].mean()
        for estimate in (cellwright.run(gauge, later).columns["SOC / %"], curve(later.voltage_v))
    )
    assert error < min(limit, baseline / 3), (error, baseline)
