"""Turns each vehicle's log into rows of features in the paper's six groups. No feature sees the SOC label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.estimators import counter
from cellwright_models.estimators.fleet import features, segments
from cellwright_models.estimators.fleet.columns import GROUPS as CHIP_GROUPS
from cellwright_models.estimators.fleet.columns import NAMES as CHIP_NAMES
from cellwright_models.estimators.fleet.features import Row
from cellwright_models.estimators.fleet.parameters import GAIN_BITS, RESISTANCE_BITS, Reading, Settings
from cellwright_models.least_squares import not_negative
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import MISSING, READING_LIMIT
from cellwright_models.logs.truth import reported_percent
from cellwright_models.workers import Workers

HOST_GROUPS = {
    "instantaneous": ("lowest temperature", "highest temperature"),
    "behaviour": segments.NAMES,
    "ageing": ("throughput", "days logged", "charges", "resistance"),
    "mileage": ("odometer", "trip distance"),
}
"""Features that only the stack has. They follow the chip's."""
NAMES = (*CHIP_NAMES, *(name for names in HOST_GROUPS.values() for name in names))
GROUP_OF = {name: group for groups in (CHIP_GROUPS, HOST_GROUPS) for group in groups for name in groups[group]}
USUAL_CELL_V, COARSE_CELL_V, STEP_S = 3.7, 0.003, 60
FULL_SHARE = 0.997


@dataclass(frozen=True)
class Rows:
    """The frames that have a label."""

    values: NDArray[np.float32]
    """In the order of NAMES, with NaN for unknown."""
    counts: Ints
    """The chip's features, exactly."""
    soc: Floats
    """In percent."""
    driving: Bools
    trip: Ints
    row: Ints
    """In its log."""

    def __len__(self) -> int:
        return len(self.soc)

    def __getitem__(self, chosen: Any) -> "Rows":
        return Rows(*(getattr(self, each.name)[chosen] for each in fields(self)))


def _follow(log: Log, reading: Reading, longest_gap_ms: int) -> tuple[Ints, Ints]:
    return features.follow(reading, features.STATE.new(), *counter.count_log(log, features.INPUTS, longest_gap_ms))


def _glance(log: Log) -> tuple[float, ...]:
    """Usual voltage, large current, voltage resolution, a cell's share, how often that is known, and top voltage."""
    voltage_v, cells_v = log.voltage_v, (log.column("lowest_cell") + log.column("highest_cell")) / 2
    shares = (cells_v / voltage_v)[np.isfinite(cells_v * voltage_v) & (voltage_v > 0)]
    steps_v = np.diff(np.unique(voltage_v[np.isfinite(voltage_v)]))
    return (
        float(np.nanmedian(voltage_v)),
        float(np.nanquantile(np.abs(log.current_a), 0.99)),
        float(np.median(steps_v)) if len(steps_v) else 0,
        float(np.median(shares)) if len(shares) else np.nan,
        len(shares) / len(log),
        float(np.nanquantile(voltage_v, 0.999)),
    )


def _steps(log: Log, reading: Reading, longest_gap_ms: int) -> Floats:
    """Products of the changes over a minute: in the current, its lags and the charge, and last in a cell's voltage."""
    counts, rows = _follow(log, reading, longest_gap_ms)
    frames = np.flatnonzero(rows >= Row.FRAME)
    named = dict(zip(CHIP_NAMES, counts[frames].T / 1, strict=True))
    columns = [named[name] for name in ("current", "current over 30 s", "current over 200 s", "trip charge")]
    table = np.column_stack([*columns, named["rested voltage"] + named["rested now"]])
    before = np.searchsorted(log.time_s[frames], log.time_s[frames] - STEP_S, side="right") - 1
    stretch = np.searchsorted(log.gaps, frames, side="right") + np.cumsum(rows[frames] == Row.FIRST_OF_TRIP)
    changes = (table - table[before])[(before >= 0) & (stretch == stretch[before])]
    return changes.T @ changes


def survey(logs: Sequence[Log], settings: Settings, longest_gap_ms: int, workers: Workers) -> Reading:
    glances = np.array(list(workers.map(_glance, ((log,) for log in logs))))
    if (usual_v := glances[:, 0]).max() > 1.2 * usual_v.min():
        raise InputError(
            f"{logs[int(usual_v.argmax())].name}: its pack is near {usual_v.max():.0f} V, and that of "
            f"{logs[int(usual_v.argmin())].name} near {usual_v.min():.0f} V. Train one gauge for each kind of pack."
        )
    voltage_v, current_a, step_v = np.median(usual_v), glances[:, 1].max(), np.median(glances[:, 2])
    share = np.nanmedian(glances[:, 3]) if np.isfinite(glances[:, 3]).any() else USUAL_CELL_V / voltage_v
    ends = [
        *(settings.voltage_v or (0.6 * voltage_v, 1.3 * voltage_v)),
        *(settings.current_a or (-4 * current_a, 4 * current_a)),
    ]
    limits = (
        np.rint(1e6 * np.array(ends)).clip([0, 0, -READING_LIMIT, -READING_LIMIT], READING_LIMIT).astype(int).tolist()
    )
    reading = Reading(
        **dict(zip(("lowest_uV", "highest_uV", "lowest_uA", "highest_uA"), limits, strict=True)),
        full_uV=min(round(1e6 * FULL_SHARE * np.median(glances[:, 5])), READING_LIMIT),
        cell_gain=round(min(share, 100) * 2**GAIN_BITS),
        from_extremes=bool(step_v * share > COARSE_CELL_V and np.median(glances[:, 4]) > 0.9),
        resistances=(0, 0, 0),
    )
    products = np.sum(list(workers.map(_steps, ((log, reading, longest_gap_ms) for log in logs))), axis=0)
    sizes = np.sqrt(np.maximum(products.diagonal()[:-1], 1))
    normal = products[:-1, :-1] / np.outer(sizes, sizes) + 1e-9 * np.eye(len(sizes))
    milliohms = (not_negative(normal, products[:-1, -1] / sizes) / sizes)[:3].clip(0, 30_000)
    return reading.model_copy(
        update={"resistances": tuple(np.rint(milliohms * 2**RESISTANCE_BITS).astype(int).tolist())}
    )


def rows_of(log: Log, reading: Reading, longest_gap_ms: int, stride: int = 1) -> Rows:
    counts, kinds = _follow(log, reading, longest_gap_ms)
    frames = np.flatnonzero(kinds >= Row.FRAME)
    counts, starts, time_s = counts[frames], kinds[frames] == Row.FIRST_OF_TRIP, log.time_s[frames]
    chip = dict(zip(CHIP_NAMES, np.where(counts == MISSING, np.nan, counts).T, strict=True))
    current_a, odometer_km = chip["current"] / 1000, log.column("odometer")[frames]
    after_gap = np.diff(time_s, prepend=-np.inf) > longest_gap_ms / 1000
    step_s, is_charging = np.where(after_gap, 0, np.diff(time_s, prepend=0)), chip["time since charging"] == 0
    step_a, step_v = (np.diff(each, prepend=0) * ~after_gap for each in (current_a, chip["voltage"] / 1e6))
    trip_start = np.maximum.accumulate(np.where(starts, np.arange(len(frames)), 0))
    host = [
        *(log.column(f"{end}_temperature")[frames] for end in ("lowest", "highest")),
        *segments.behaviour(time_s, chip["speed"] / 1000, current_a, starts, after_gap).T,
        np.cumsum(np.abs(current_a) * step_s) / 3600,
        (time_s - log.time_s[0]) / 86_400,
        np.cumsum(np.diff(is_charging.astype(int), prepend=0) > 0),
        _recent(step_a * step_v) / np.where((squares := _recent(step_a**2)) > 0, squares, np.nan),
        odometer_km,
        odometer_km - odometer_km[trip_start],
    ]
    soc, stated = reported_percent(log)[frames], log.column("charging")[frames]
    kept = np.flatnonzero(np.isfinite(soc))[::stride]
    values = np.column_stack([each[kept].astype(np.float32) for each in (*chip.values(), *host)])
    driving = np.where(np.isnan(stated), ~is_charging, stated == 0)
    return Rows(values, counts[kept], soc[kept], driving[kept], np.cumsum(starts)[kept], frames[kept])


def _recent(values: Floats) -> Floats:
    from scipy.signal import lfilter

    return lfilter([1], [1, -0.999], values)


def joined(parts: Iterable[Rows]) -> Rows:
    """With trips numbered on from one vehicle to the next."""
    listed = list(parts)
    rows = Rows(*(np.concatenate([getattr(part, each.name) for part in listed]) for each in fields(Rows)))
    rows.trip[:] = np.cumsum(np.concatenate([np.diff(part.trip, prepend=-1) != 0 for part in listed])) - 1
    return rows


def folds_of(rows: Rows, count: int) -> Ints:
    """Runs of whole trips, of about equal length. Neighbouring trips are alike, so they are kept together."""
    return np.unique(np.searchsorted(rows.trip, rows.trip) * count // len(rows), return_inverse=True)[1]


def figures(estimate: Floats, soc: Floats) -> dict[str, float]:
    mse = float(np.mean((estimate - soc) ** 2))
    return {"MAE": float(np.abs(estimate - soc).mean()), "MSE": mse, "R2": 1 - mse / max(float(soc.var()), 1e-12)}
