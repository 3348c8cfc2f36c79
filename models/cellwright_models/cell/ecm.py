"""An equivalent circuit model (ECM): the OCV with hysteresis, a resistor and three RC branches, by least squares.

It simulates the rests and steady loads that drive cycles lack, and its extended Kalman filter (EKF) is the baseline
that the gauge is scored beside.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from cellwright_models.arrays import Floats, compiled
from cellwright_models.least_squares import not_negative
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run

TIME_CONSTANTS_S = (12.0, 120.0, 900.0)
HYSTERESIS_SWING = 0.03
"""The change of SOC over which the hysteresis mostly changes sides."""
OCV_KNOTS, SOC_KNOTS, DEGC_PER_KNOT = 41, 7, 10
FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Ecm:
    """Current is a C-rate, so a resistance is in volts at 1C."""

    socs: Floats
    ocv_v: Floats
    temperatures_degc: Floats
    resistances: Floats
    """As (branch, SOC, temperature). The first branch has no capacitor."""
    hysteresis_v: Floats

    def to_dict(self) -> dict[str, Any]:
        return {name: values.round(6).tolist() for name, values in asdict(self).items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: np.array(each) for name, each in stored.items()})

    def voltage_v(
        self, interval_s: Floats, c_rate: Floats, soc: Floats, degc: Floats, gain: float, side: float
    ) -> Floats:
        """With every resistance times `gain`, and the hysteresis starting on `side`, from -1 to 1."""
        *currents, sides = _filtered(interval_s, c_rate, side).T
        on_knots = (
            knot_weights(soc, np.linspace(self.socs[0], self.socs[-1], SOC_KNOTS)),
            knot_weights(degc, self.temperatures_degc),
        )
        drop_v = sum(
            ((on_knots[0] @ table) * on_knots[1]).sum(axis=1) * each
            for table, each in zip(self.resistances, currents, strict=True)
        )
        return np.interp(soc, self.socs, self.ocv_v) + gain * drop_v + self.hysteresis_v * sides


@compiled
def _filtered(interval_s: Floats, c_rate: Floats, side: float) -> Floats:
    """The current through each branch's resistor, and then the side of the hysteresis."""
    states, state = np.empty((len(c_rate), 5)), np.array([0.0, 0, 0, 0, side])
    for row in range(len(c_rate)):
        state[0] = c_rate[row]
        for k, tau_s in enumerate(TIME_CONSTANTS_S):
            state[k + 1] += (c_rate[row] - state[k + 1]) * (1 - np.exp(-interval_s[row] / tau_s))
        moved = abs(c_rate[row]) * interval_s[row] / 3600
        state[4] += (np.sign(c_rate[row]) - state[4]) * (1 - np.exp(-moved / HYSTERESIS_SWING))
        states[row] = state
    return states


def knot_weights(values: Floats, knots: Floats) -> Floats:
    """Each value's weight on each knot, for straight lines between them. A missing value is the middle one."""
    values = np.nan_to_num(values, nan=knots.mean())
    return np.column_stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))])


def _intervals_s(log: Log) -> Floats:
    return np.diff(log.time_s, prepend=log.time_s[0])


def branch_currents(log: Log, capacity_ah: float) -> Floats:
    """As (rows, branches). The cell is taken to have rested in each gap."""
    interval_s, c_rate = _intervals_s(log), np.nan_to_num(log.current_a) / capacity_ah
    parts = zip(
        np.split(interval_s * ~np.isin(np.arange(len(log)), log.gaps), log.gaps),
        np.split(c_rate, log.gaps),
        strict=True,
    )
    return np.concatenate([_filtered(*part, 0.0)[:, :-1] for part in parts])


def fit_ecm(runs: Sequence[Run], capacity_ah: float, random: np.random.Generator) -> Ecm:
    rows = np.concatenate(
        [
            np.column_stack(
                [
                    run.log.voltage_v,
                    run.soc,
                    run.log.temperature_degc,
                    _filtered(_intervals_s(run.log), np.nan_to_num(run.log.current_a) / capacity_ah, 0.0),
                ]
            )
            for run in runs
        ]
    )
    rows = rows[np.isfinite(rows[:, 0] + rows[:, 1])]
    rows = rows[random.permutation(len(rows))[:FITTED_ROWS]]
    voltage_v, soc, degc, *currents, sides = rows.T
    socs = np.linspace(soc.min(), soc.max(), OCV_KNOTS)
    coldest, hottest = np.nanquantile(degc, [0.001, 0.999]) if np.isfinite(degc).any() else (25, 25)
    temperatures = np.linspace(coldest, hottest, 1 + round((hottest - coldest) / DEGC_PER_KNOT))
    cells = (
        knot_weights(soc, np.linspace(socs[0], socs[-1], SOC_KNOTS))[:, :, None]
        * knot_weights(degc, temperatures)[:, None]
    ).reshape(len(soc), -1)
    design = np.column_stack([knot_weights(soc, socs), *(cells * each[:, None] for each in currents), sides])

    # Neighbouring knots are held alike, so that those which the data barely reaches stay sensible.
    from scipy.linalg import block_diag

    steps = np.vstack(
        [
            np.kron(np.diff(np.eye(SOC_KNOTS), axis=0), np.eye(len(temperatures))),
            np.kron(np.eye(SOC_KNOTS), np.diff(np.eye(len(temperatures)), axis=0)),
        ]
    )
    penalty = block_diag(0.01 * np.diff(np.eye(OCV_KNOTS), 2, axis=0), *[0.003 * steps] * len(currents), 0.03)
    # The curve is fitted by its rises, so that keeping every unknown above zero also keeps it rising.
    rises = block_diag(np.tril(np.ones((OCV_KNOTS, OCV_KNOTS))), np.eye(design.shape[1] - OCV_KNOTS))
    normal = rises.T @ (design.T @ design / len(soc) + penalty.T @ penalty + 1e-10 * np.eye(len(rises))) @ rises
    fitted = rises @ not_negative(normal, rises.T @ design.T @ voltage_v / len(soc))
    tables = fitted[OCV_KNOTS:-1].reshape(len(currents), SOC_KNOTS, -1)
    return Ecm(socs, fitted[:OCV_KNOTS], temperatures, tables, fitted[-1:])


def run_ekf(ecm: Ecm, noise: Sequence[float], log: Log, capacity_ah: float) -> Floats:
    """`noise` has the sigmas of the voltage, of the branches' currents in a second, and of the offset at first."""
    c_rate, counted = np.nan_to_num(log.current_a) / capacity_ah, np.diff(log.charge_ah, prepend=0) / capacity_ah
    by_soc = np.einsum("bst,rt->rbs", ecm.resistances, knot_weights(log.temperature_degc, ecm.temperatures_degc))
    interval_s = _intervals_s(log)
    level_v = log.voltage_v - ecm.hysteresis_v * _filtered(interval_s, c_rate, 0.0)[:, -1]
    return _ekf(
        ecm.socs, ecm.ocv_v, np.ascontiguousarray(by_soc), np.array(noise), interval_s, c_rate, counted, level_v
    )


@compiled
def _ekf(
    socs: Floats,
    ocv_v: Floats,
    resistances: Floats,
    noise: Floats,
    interval_s: Floats,
    c_rate: Floats,
    counted: Floats,
    voltage_v: Floats,
) -> Floats:
    """The state is SOC, the sensor's offset, and the current in each branch."""
    estimates, knots = np.full(len(c_rate), np.nan), np.linspace(socs[0], socs[-1], SOC_KNOTS)
    x, slope, step = np.zeros(5), np.zeros(5), np.eye(5)
    covariance = np.diag(np.array([0.3, noise[2], 0.5, 0.3, 0.2]) ** 2)
    started = False
    for row in range(len(c_rate)):
        step[0, 1] = -interval_s[row] / 3600
        x[0] += counted[row] + step[0, 1] * x[1]
        for k, tau_s in enumerate(TIME_CONSTANTS_S):
            step[k + 2, k + 2] = np.exp(-interval_s[row] / tau_s)
            x[k + 2] += (c_rate[row] - x[1] - x[k + 2]) * (1 - step[k + 2, k + 2])
        covariance = step @ covariance @ step.T
        covariance[0, 0] += 1e-10 * interval_s[row]
        for k in range(2, 5):
            covariance[k, k] += noise[1] ** 2 * interval_s[row] * TIME_CONSTANTS_S[0] / TIME_CONSTANTS_S[k - 2]
        if np.isfinite(voltage_v[row]):
            if not started:
                x[0], started = np.interp(voltage_v[row] - resistances[row, 0].mean() * c_rate[row], ocv_v, socs), True
            soc = min(max(x[0], socs[0] + 0.01), socs[-1] - 0.01)
            slope[0] = (np.interp(soc + 0.01, socs, ocv_v) - np.interp(soc - 0.01, socs, ocv_v)) / 0.02
            for k in range(4):
                slope[k + 1] = np.interp(soc, knots, resistances[row, k]) * (1 if k else -1)
            expected_v = (
                np.interp(soc, socs, ocv_v) + slope[0] * (x[0] - soc) - slope[1] * c_rate[row] + slope[1:] @ x[1:]
            )
            cross_covariance = covariance @ slope
            innovation_v, innovation_variance = voltage_v[row] - expected_v, slope @ cross_covariance + noise[0] ** 2
            gain = cross_covariance / innovation_variance
            x += gain * innovation_v
            covariance -= np.outer(gain, cross_covariance)
        if started:
            estimates[row] = min(max(x[0], 0), 1)
    return estimates
