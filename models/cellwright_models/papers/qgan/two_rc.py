"""The baseline: an ECM of an OCV curve, a resistor and two RC branches, which depend on temperature."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.cell.ecm import knot_weights
from cellwright_models.logs.runs import Run
from cellwright_models.papers.qgan.parameters import KNOTS

QUICK_S, SLOW_S, DEGC_PER_KNOT, FITTED_ROWS = (3, 10, 30), (100, 300, 1000), 8, 40_000


def _design(run: Run, taus_s: Sequence[float], temperatures: Floats, stride: int = 1) -> Floats:
    """The run has a row a second."""
    from scipy.signal import lfilter

    current_a = np.nan_to_num(run.log.current_a)
    branches = [current_a, *(lfilter([-np.expm1(-1 / tau)], [1, -np.exp(-1 / tau)], current_a) for tau in taus_s)]
    by_degc = knot_weights(run.log.temperature_degc[::stride], temperatures)
    return np.hstack(
        [
            knot_weights(run.soc[::stride], np.linspace(0, 1, KNOTS)),
            *(by_degc * each[::stride, None] for each in branches),
        ]
    )


def fit_two_rc(
    runs: Sequence[Run], pairs: Sequence[tuple[float, float]] = tuple(itertools.product(QUICK_S, SLOW_S))
) -> dict[str, Any]:
    """Least squares, for the best pair of time constants."""
    degc = np.concatenate([run.log.temperature_degc for run in runs])
    coldest, hottest = np.nanquantile(degc, [0, 1]) if np.isfinite(degc).any() else (25, 25)
    temperatures, stride = (
        np.linspace(coldest, hottest, 1 + round((hottest - coldest) / DEGC_PER_KNOT)),
        len(degc) // FITTED_ROWS + 1,
    )
    voltage_v = np.concatenate([(run.log.voltage_v + 0 * run.soc)[::stride] for run in runs])
    known, fits = np.isfinite(voltage_v), []
    for taus_s in pairs:
        design = np.vstack([_design(run, taus_s, temperatures, stride) for run in runs])[known]
        bends = np.diff(np.eye(KNOTS, design.shape[1]), 2, axis=0)
        normal = design.T @ design / len(design) + 1e-6 * bends.T @ bends + 1e-12 * np.eye(design.shape[1])
        weights = np.linalg.solve(normal, design.T @ voltage_v[known] / len(design))
        fits.append((np.sum((design @ weights - voltage_v[known]) ** 2), list(taus_s), weights.tolist()))
    return {"temperatures": temperatures.tolist(), "taus_s": min(fits)[1], "weights": min(fits)[2]}


def two_rc_voltage(fitted: dict[str, Any], run: Run) -> Floats:
    return _design(run, fitted["taus_s"], np.array(fitted["temperatures"])) @ np.array(fitted["weights"])
