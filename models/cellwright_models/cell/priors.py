"""An ECM from little data: a table of OCV or a slow discharge, and whatever shows the resistance."""

from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.cell.coverage import ROOM_DEGC
from cellwright_models.cell.ecm import HYSTERESIS_SWING, SOC_KNOTS, Ecm, branch_currents, fit_ecm
from cellwright_models.cell.simulation import Prior
from cellwright_models.logs.cycles import record_charge_ah
from cellwright_models.logs.full_charges import LFP_BELOW_V
from cellwright_models.logs.log import Log
from cellwright_models.logs.records import Record
from cellwright_models.logs.runs import Run
from cellwright_models.settings import Cell

SLOW_C_RATE, DEEP = 0.15, 0.7
USUAL_V_AT_1C = np.array([0.06, 0.025, 0.025, 0.02])
"""Of each branch, in a cell of 4.2 V that is made for energy."""
USUAL_HYSTERESIS_V, LFP_HYSTERESIS_V = 0.008, 0.015
KNOTS = np.unique([*np.linspace(0, 1, 41), *np.linspace(0, 0.05, 11), *np.linspace(0.97, 1, 7)])
MEASURED_SIGMA, GUESSED_SIGMA = 0.25, 0.65
CURVE_SIGMA, FITTED_CURVE_SIGMA = 0.0012, 0.004


def sparse_prior(
    logs: Sequence[Log],
    runs: Sequence[Run],
    cell: Cell,
    ratings: tuple[float, float, float],
    random: np.random.Generator,
) -> tuple[Prior, str]:
    """`ratings` has the capacity, the charge voltage and the cut-off. The words say what it was made from."""
    capacity_ah, charge_v, _ = ratings
    usual_v = USUAL_V_AT_1C * charge_v / 4.2
    if cell.resistance_ohm:
        usual_v *= cell.resistance_ohm * capacity_ah / usual_v[:2].sum()
    hysteresis_v = LFP_HYSTERESIS_V if charge_v < LFP_BELOW_V else USUAL_HYSTERESIS_V * charge_v / 4.2
    ocv_sigma = CURVE_SIGMA
    if cell.ocv:
        (socs, ocv_v), source = np.array(cell.ocv).T, "the table"
    elif found := _slow_curve(logs, runs, ratings, usual_v.sum(), hysteresis_v):
        socs, ocv_v, hysteresis_v, source = found
    else:
        fitted = fit_ecm(runs, capacity_ah, random)
        socs, ocv_v, ocv_sigma, source = fitted.socs, fitted.ocv_v, FITTED_CURVE_SIGMA, "a fit to the loaded voltage"
    ocv_v = np.maximum.accumulate(ocv_v) + 1e-6 * np.arange(len(ocv_v))

    measured_v = _resistances(runs, capacity_ah, socs, ocv_v - hysteresis_v, usual_v)
    drops_v = usual_v if measured_v is None else measured_v
    temperatures = np.concatenate([[np.nan], *(run.log.temperature_degc for run in runs)])
    degc = float(np.nanmedian(temperatures)) if np.isfinite(temperatures).any() else ROOM_DEGC
    ecm = Ecm(
        socs, ocv_v, np.array([degc]), np.tile(drops_v[:, None, None], (1, SOC_KNOTS, 1)), np.array([hysteresis_v])
    )
    guessed = measured_v is None and not cell.resistance_ohm
    origin = "guessed" if guessed else "as given" if measured_v is None else "measured"
    mohm = 1000 * drops_v[:2].sum() / capacity_ah
    words = f"the rested voltage is from {source}; the resistance is {origin}, {mohm:.3g} mohm"
    return Prior(ecm, *ratings, degc, GUESSED_SIGMA if guessed else MEASURED_SIGMA, ocv_sigma), words


def _slow_rows(log: Log, record: Record, capacity_ah: float) -> tuple[Ints, Floats] | None:
    """Of a slow and deep record: the rows under load, and their C-rate."""
    c_rate = log.current_a[record.rows] / capacity_ah * (1 if record.kind == "charge" else -1)
    flowing = (c_rate > 0.3 * np.fmax.reduce(c_rate)) & np.isfinite(log.voltage_v[record.rows])
    if (
        not flowing.any()
        or c_rate[flowing].mean() > SLOW_C_RATE
        or np.ptp(record_charge_ah(log, record)) < DEEP * capacity_ah
    ):
        return None
    return record.start + np.flatnonzero(flowing), c_rate[flowing]


def _slow_curve(
    logs: Sequence[Log],
    runs: Sequence[Run],
    ratings: tuple[float, float, float],
    drop_v: float,
    usual_hysteresis_v: float,
) -> tuple[Floats, Floats, float, str] | None:
    """Midway between a slow discharge and a slow charge, which is stretched to the same span."""
    capacity_ah, charge_v, _ = ratings
    downs = [
        (run.soc[rows][::-1], (run.log.voltage_v[rows] + drop_v * c_rate)[::-1])
        for run in runs
        for record in run.log.records
        if record.kind == "discharge" and (slow := _slow_rows(run.log, record, capacity_ah))
        for rows, c_rate in [slow]
        if np.isfinite(run.soc[rows]).all()
    ]
    if not downs:
        return None
    down_soc, down_v = max(downs, key=lambda each: np.ptp(each[0]))
    socs = down_soc[0] + KNOTS * (1 - down_soc[0])
    low_v = np.interp(socs, down_soc, down_v)
    ups = [
        np.interp(KNOTS, (counted - counted[0]) / np.ptp(counted), log.voltage_v[rows] - drop_v * c_rate)
        for log in logs
        for record in log.records
        if record.kind == "charge" and (slow := _slow_rows(log, record, capacity_ah))
        for rows, c_rate in [slow]
        for counted in [log.charge_ah[rows]]
        if log.voltage_v[rows].max() > 0.99 * charge_v and np.ptp(counted) > 0.8 * capacity_ah * np.ptp(socs)
    ]
    middle = (KNOTS > 0.15) & (KNOTS < 0.85)
    hysteresis_v = max(float(np.median((ups[0] - low_v)[middle])) / 2, 0.001) if ups else usual_hysteresis_v
    # A full cell is on the charge's side of its hysteresis, and leaves that as the discharge begins.
    sides = 2 * np.exp((socs - 1) / HYSTERESIS_SWING) - 1
    return (
        socs,
        low_v - hysteresis_v * sides,
        hysteresis_v,
        "a slow charge and discharge" if ups else "a slow discharge",
    )


def _resistances(
    runs: Sequence[Run], capacity_ah: float, socs: Floats, open_circuit_v: Floats, usual_v: Floats
) -> Floats | None:
    """From the loaded rows, keeping the usual shares of the branches as far as those rows do not say otherwise."""
    from scipy.optimize import nnls

    tables = [np.zeros((0, 6))]
    for run in runs:
        currents, interval_s = branch_currents(run.log, capacity_ah), np.diff(run.log.time_s, prepend=run.log.time_s[0])
        drop_v = run.log.voltage_v - np.interp(run.soc, socs, open_circuit_v)
        useful = (run.soc > 0.3) & (run.soc < 0.95) & np.isfinite(drop_v) & (currents[:, :2].min(axis=1) < -SLOW_C_RATE)
        tables.append(np.column_stack([currents, drop_v, interval_s.clip(max=60)])[useful])
    rows = np.concatenate(tables)
    if rows[:, 5].sum() < 60:
        return None
    weighted = rows[:, :5] * np.sqrt(rows[:, 5:] / rows[:, 5].sum())
    currents, drop_v = weighted[:, :4], weighted[:, 4]
    shaped = currents @ usual_v
    usual_v, pull = (
        usual_v * np.clip(shaped @ drop_v / (shaped @ shaped), 0.05, 20),
        0.1 * np.linalg.norm(currents[:, 0]),
    )
    return nnls(np.vstack([currents, pull * np.eye(4)]), np.concatenate([drop_v, pull * usual_v]))[0]
