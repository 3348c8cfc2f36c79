"""Fits the capacity estimator. Each log is taken for the life of one cell, or a part of it."""

import zlib
from collections.abc import Sequence

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from cellwright_models.arrays import Floats, Ints, stretches
from cellwright_models.cell.ratings import (
    EMPTY_MARGIN,
    EMPTY_SHARE,
    LEAST_VOLTAGE_SHARE,
    charge_voltage,
    deepest_discharge_ah,
)
from cellwright_models.errors import InputError
from cellwright_models.estimators import counter
from cellwright_models.estimators.capacity.parameters import MOST_WINDOWS, ONE, Parameters, Ratings, RestPoint, Seen
from cellwright_models.estimators.capacity.points import REST_MS, REST_PARTS
from cellwright_models.estimators.capacity.state import STATE
from cellwright_models.estimators.capacity.view import LOAD_UA, MDEGC, ROW, view_of
from cellwright_models.estimators.capacity.window_fitting import familiar_mdegC, fit_windows
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.cycles import Cycle, find_cycles
from cellwright_models.logs.full_charges import FULL_SHARE
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import CURRENT, READING_LIMIT, TEMPERATURE, VOLTAGE, is_present
from cellwright_models.logs.truth import on_cycle_capacity
from cellwright_models.settings import Table, validate

LOAD_MARGIN, ROOM_MDEGC = 1.3, (15_000, 35_000)
LEAST_EMPTY_SIGMA, LEAST_DRIFT, USUAL_DRIFT = 0.002, 0.002, 0.005
REST_BINS, LEAST_REST_POINTS = 20, 5
REST_SIGMA, REST_VOLTAGE_ERROR, WIDEST_REST_SPAN = 0.005, 0.001, 0.2


class Settings(Table):
    windows: int = Field(default=MOST_WINDOWS, ge=0, le=MOST_WINDOWS)
    widest_window: float = Field(default=0.48, gt=0.1, le=1)


def survey(settings: Settings, training: Training) -> tuple[Ratings, list[list[Cycle]]]:
    logs = training.logs
    charge_v = charge_voltage(logs, training.cell)
    rated_uAh = round(1e6 * (training.cell.capacity_ah or deepest_discharge_ah(logs, charge_v)))
    cutoff_v = (
        training.cell.cutoff_voltage_v
        or _cutoff_voltage(logs, charge_v)
        or min([v for _, v in training.cell.ocv[:1]] + [0.72 * charge_v]) * bool(training.cell.ocv)
    )
    empty_v = max(EMPTY_SHARE * charge_v, EMPTY_MARGIN * cutoff_v)
    if empty_v >= 0.95 * charge_v:
        raise InputError("the recipe's cutoff_voltage_v must be well below its charge voltage.")
    values = {
        "rated_uAh": rated_uAh,
        "per_uAh": 2**44 // max(rated_uAh, 2**14),
        "lowest_uV": round(0.5e6 * empty_v),
        "highest_uV": round(1.2e6 * charge_v),
        "largest_uA": min(60 * rated_uAh, READING_LIMIT // 2),
        "full_uV": round(1e6 * FULL_SHARE * charge_v),
        "empty_uV": round(1e6 * empty_v),
    }
    cell = validate(Ratings, values, "the capacity estimator is for cells of 0.03 to 1,600 Ah")
    cycles = [find_cycles(log, cell) for log in logs]
    if not any(cycles) and not training.cell.ocv:
        raise InputError(
            f"{logs[0].name}: no discharge goes from a full charge at {charge_v:g} V down to {empty_v:.3g} V with "
            f"30 to 130 % of {rated_uAh / 1e6:.4g} Ah, so true capacity is unknown. Add one, or check --capacity-ah."
        )
    return cell, cycles


def _cutoff_voltage(logs: Sequence[Log], charge_v: float) -> float:
    """The highest at which a log's deep discharges usually end, if any do."""
    usual_v = [0.0]
    for log in logs:
        lowest_v = np.array(
            [np.fmin.reduce(log.voltage_v[each.rows]) for each in log.records if each.kind == "discharge"]
        )
        deep_v = lowest_v[(lowest_v > LEAST_VOLTAGE_SHARE * charge_v) & (lowest_v < 0.72 * charge_v)]
        usual_v += [float(np.median(deep_v))] if len(deep_v) else []
    return max(usual_v)


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    cell, cycles = survey(settings, training)
    training.progress("Choosing the voltage windows")
    views = [_view(log, cell, training) for log in training.logs]
    socs = [on_cycle_capacity(log, each).soc for log, each in zip(training.logs, cycles, strict=True)]
    with threadpool_limits(limits=1):
        fitted = fit_windows(views, cycles, cell, settings.windows, settings.widest_window)
    windows = tuple(window for window, _ in fitted)
    parameters = Parameters(
        cell=cell,
        seen=_seen(training.logs, views, cycles, socs, cell) if any(cycles) else _unseen(training.cell.ocv, cell),
        windows=windows,
        windows_id=zlib.crc32("".join(each.model_dump_json() for each in windows).encode()) % 2**16,
        rest_points=_rest_points(training.logs, socs, cell),
    )
    capacities_ah = [each.capacity_ah for cell_cycles in cycles for each in cell_cycles]
    cells = sum(map(bool, cycles))
    spanned = f", of {min(capacities_ah):.4g} to {max(capacities_ah):.4g} Ah" if cells else ""
    notes = [
        f"{len(capacities_ah):,} full discharges in {cells} log{'s' * (cells != 1)}{spanned}; "
        f"health is against {cell.rated_uAh / 1e6:.4g} Ah",
        f"it counts between full and {cell.empty_uV / 1e6:.3g} V"
        + ", and between long rests" * bool(parameters.rest_points),
        *(f"{log.name}: it has no full discharge" for log, each in zip(training.logs, cycles, strict=True) if not each),
    ]
    if settings.windows and not windows:
        notes.append("no voltage window shows the capacity. That takes 20 cycles of an ageing cell at a steady current")
    held_out = "each cell in turn" if cells >= 3 else "each quarter of the fade in turn, which flatters"
    return Model(parameters, scores={"notes": notes, "held_out": held_out, "windows": [each for _, each in fitted]})


def _view(log: Log, cell: Ratings, training: Training) -> Ints:
    gap_ms = training.earlier["clock"].parameters.longest_gap_ms
    return view_of(cell, STATE.new(), *counter.count_log(log, (VOLTAGE, CURRENT, TEMPERATURE), gap_ms))[1:]


def _seen(
    logs: Sequence[Log], views: Sequence[Ints], cycles: Sequence[Sequence[Cycle]], socs: Sequence[Floats], cell: Ratings
) -> Seen:
    labelled = np.concatenate(
        [view[np.isfinite(soc[view[:, ROW]])][:, [MDEGC, LOAD_UA]] for view, soc in zip(views, socs, strict=True)]
    )
    coldest, hottest = familiar_mdegC(np.where(is_present(labelled[:, 0]), labelled[:, 0], np.nan))
    empty_soc, empty_a = np.array(
        [_at_empty(log, cycle, soc, cell) for log, each, soc in zip(logs, cycles, socs, strict=True) for cycle in each]
    ).T
    heaviest_uA = max(np.quantile(np.abs(labelled[:, 1]), 0.999), 1e6 * np.median(empty_a))
    changes = np.concatenate(
        [
            np.diff([each.capacity_ah for each in cell_cycles])
            / np.maximum(np.diff([each.used for each in cell_cycles]), 1)
            for cell_cycles in cycles
        ]
    )
    drift = 1e6 * np.abs(changes).mean() / cell.rated_uAh if len(changes) >= 10 else USUAL_DRIFT
    return Seen(
        coldest_mdegC=coldest,
        hottest_mdegC=hottest,
        heaviest_uA=max(round(LOAD_MARGIN * heaviest_uA), cell.rated_uAh),
        usual_uA=round(1e6 * np.median(empty_a)),
        empty_soc=round(ONE * np.median(empty_soc)),
        empty_sigma=round(ONE * np.clip(empty_soc.std(), LEAST_EMPTY_SIGMA, 0.25)),
        drift=round(ONE * np.clip(drift, LEAST_DRIFT, 0.25) / 10),
    )


def _unseen(ocv: Sequence[tuple[float, float]], cell: Ratings) -> Seen:
    """With only a table, it is taken to hold in a room, at up to 1C."""
    socs, voltages_v = np.array(ocv).T
    return Seen(
        coldest_mdegC=ROOM_MDEGC[0],
        hottest_mdegC=ROOM_MDEGC[1],
        heaviest_uA=cell.rated_uAh,
        usual_uA=0,
        empty_soc=round(ONE * np.interp(cell.empty_uV / 1e6, voltages_v, socs)),
        empty_sigma=round(ONE * REST_SIGMA),
        drift=round(ONE * LEAST_DRIFT / 10),
    )


def _at_empty(log: Log, cycle: Cycle, soc: Floats, cell: Ratings) -> tuple[float, float]:
    """The SOC and the current as the voltage first falls to empty."""
    rows = cycle.discharge.start + np.flatnonzero(
        np.isfinite(log.voltage_v[cycle.discharge.rows] + log.current_a[cycle.discharge.rows])
    )
    after = max(int(np.argmax(log.voltage_v[rows] <= cell.empty_uV / 1e6)), 1)
    pair = rows[[after, after - 1]]
    return float(np.interp(cell.empty_uV / 1e6, log.voltage_v[pair], soc[pair])), abs(float(log.current_a[pair[0]]))


def _rest_points(logs: Sequence[Log], socs: Sequence[Floats], cell: Ratings) -> tuple[RestPoint, ...]:
    """The rested voltage against SOC, from the end of each rest of half an hour."""
    found = [np.zeros((0, 2))]
    for log, soc in zip(logs, socs, strict=True):
        resting = (np.abs(log.current_a) <= cell.rated_uAh / 1e6 / REST_PARTS) & np.isfinite(log.voltage_v + soc)
        starts, stops = stretches(resting)
        ends = stops[log.time_s[stops - 1] - log.time_s[starts] >= REST_MS / 1000] - 1
        found.append(np.column_stack([log.voltage_v[ends], soc[ends]]))
    rests = np.concatenate(found)
    bins = np.rint(REST_BINS * rests[:, 1])
    if len(np.unique(bins[(bins > 1) & (bins < REST_BINS - 1)])) < LEAST_REST_POINTS:
        return ()
    voltage_v, soc = np.array([rests[bins == each].mean(axis=0) for each in np.unique(bins)]).T
    return rest_points_on(soc, voltage_v, (rests[:, 0] - np.interp(rests[:, 1], soc, voltage_v)).std())


def rest_points_on(soc: Floats, voltage_v: Floats, scatter_v: float) -> tuple[RestPoint, ...]:
    voltage_v = np.maximum.accumulate(voltage_v) + 2e-6 * np.arange(len(soc))
    sigma = REST_SIGMA + np.hypot(scatter_v, REST_VOLTAGE_ERROR * voltage_v[1:]) * np.diff(soc) / np.diff(voltage_v)
    sigma = np.minimum(np.where(np.diff(soc) > WIDEST_REST_SPAN, 1, sigma), 0.25)
    return tuple(
        RestPoint(voltage_uV=round(1e6 * v), soc=round(ONE * s), sigma=round(ONE * doubt))
        for v, s, doubt in zip(voltage_v, soc, [*sigma, 0.25], strict=True)
    )
