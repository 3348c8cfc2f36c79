"""Chooses the voltage windows, and fits the weight of each of their segments by ridge regression."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.estimators.capacity.parameters import (
    MOST_WINDOWS,
    ONE,
    SEGMENTS,
    WEIGHT_BITS,
    WORST_SIGMA,
    Ratings,
    Segment,
    Window,
)
from cellwright_models.estimators.capacity.view import BROKEN, CHARGE_UAH, CURRENT_UA, LOAD_UA, MDEGC, ROW, VOLTAGE_UV
from cellwright_models.least_squares import not_negative
from cellwright_models.logs.cycles import Cycle
from cellwright_models.logs.samples import READING_LIMIT, is_present

LEAST_CYCLES, MOST_CYCLES_A_CELL = 20, 400
LEAST_FADE = 0.03
STEADY = 0.1
"""A window's current may differ from that of training by this share."""
STRIDE_MARGIN = 1.3
GRID, EDGES = 2000, 30
NARROWEST, LEAST_COVERAGE = 0.1, 0.9
PENALTIES = (1e-4, 1e-3, 1e-2)
SENSOR_ERROR = 0.0007
"""Of the voltage: 3 mV for a cell. A window is charged for how far that moves its readings."""
LEAST_SIGMA, LEAST_SIGMA_OF_FEW_CELLS = 0.005, 0.0125
"""Of the charge in a window, for how unlike the training cells another may be. A narrow window magnifies it."""
TEMPERATURE_MARGIN_MDEGC = 5000


@dataclass(frozen=True, eq=False)
class Curves:
    """The steady parts of the charges or the discharges. Shares are of the rated capacity."""

    current_uA: float
    levels_uV: Floats
    """In the order in which they are passed."""
    moved: Floats
    """For each record and level, the share moved so far; NaN where it was not passed under that current."""
    mdegC: Floats
    margins: Ints
    """For each level, how many more it takes to be sure of a sample on its far side."""
    capacity: Floats
    cell: Ints

    def ends(self, places: Ints) -> Ints:
        """Of the samples that a window with those levels needs."""
        return np.clip([places[0] - self.margins[places[0]], places[-1] + self.margins[places[-1]]], 0, GRID - 1)


@dataclass(frozen=True, eq=False)
class Candidate:
    curves: Curves
    first: int
    step: int
    penalty: float
    error: float
    """The mean of each fold's RMSE."""
    sigma: float
    holds: float
    """The share of a new cell's capacity that lies inside."""

    @property
    def places(self) -> Ints:
        return self.first + self.step * np.arange(SEGMENTS + 1)

    def overlaps(self, other: "Candidate") -> bool:
        apart = min(self.places[-1], other.places[-1]) + GRID // 100 < max(self.first, other.first)
        return self.curves is other.curves and not apart


def fit_windows(
    views: Sequence[Ints], cycles: Sequence[Sequence[Cycle]], cell: Ratings, most: int, widest: float
) -> list[tuple[Window, dict[str, Any]]]:
    """The best first, each with its scores. `views` and `cycles` have an entry for each cell."""
    candidates = [
        candidate
        for direction in (-1, 1)
        if (curves := _curves(views, cycles, cell, direction))
        for candidate in _candidates(curves, widest)
    ]
    chosen: list[Candidate] = []
    candidates.sort(key=lambda each: each.sigma)
    # The other direction's best comes second, as a product may be steady in only one.
    for candidate in [
        *candidates[:1],
        *[each for each in candidates if each.curves is not candidates[0].curves][:1],
        *candidates,
    ]:
        if len(chosen) < min(most, MOST_WINDOWS) and not any(map(candidate.overlaps, chosen)):
            chosen.append(candidate)
    return [_window(each) for each in chosen]


def _curves(views: Sequence[Ints], cycles: Sequence[Sequence[Cycle]], cell: Ratings, direction: int) -> Curves | None:
    records = [
        (number, cycle.capacity_ah, view[slice(*np.searchsorted(view[:, ROW], [record.start, record.stop]))])
        for number, (view, each) in enumerate(zip(views, cycles, strict=True))
        for cycle in each[:: len(each) // MOST_CYCLES_A_CELL + 1]
        if (record := cycle.charge if direction > 0 else cycle.discharge)
    ]
    if len(records) < LEAST_CYCLES:
        return None
    current_uA = float(np.median([_usual_current(rows, direction) for *_, rows in records]))
    levels_uV = np.linspace(cell.empty_uV, cell.full_uV, GRID)[::direction]
    moved, mdegC, strides_uV = np.array([_crossings(rows, current_uA, levels_uV) for *_, rows in records]).transpose(
        1, 0, 2
    )
    numbers, capacity_ah = (np.array([each[i] for each in records]) for i in range(2))
    # Records under another load pass few levels or none, and are left out.
    kept = np.fmax.reduce(moved, axis=1) - np.fmin.reduce(moved, axis=1) >= NARROWEST * cell.rated_uAh
    capacity = 1e6 * capacity_ah[kept] / cell.rated_uAh
    if kept.sum() < LEAST_CYCLES or np.ptp(capacity) < LEAST_FADE:
        return None
    margins = np.ceil(
        STRIDE_MARGIN * np.nan_to_num(np.fmax.reduce(strides_uV[kept])) / abs(levels_uV[1] - levels_uV[0])
    )
    return Curves(
        current_uA,
        levels_uV,
        moved[kept] / cell.rated_uAh,
        mdegC[kept],
        margins.astype(np.int64),
        capacity,
        numbers[kept],
    )


def _usual_current(rows: Ints, direction: int) -> float:
    """That at which most of the first half of the charge moved, which leaves out a taper."""
    moved = direction * (rows[:, CHARGE_UAH] - rows[0, CHARGE_UAH])
    at = np.searchsorted(np.maximum.accumulate(moved), np.linspace(0.05, 0.5, 10) * moved.max())
    return float(np.median(rows[at, CURRENT_UA]))


def _crossings(rows: Ints, current_uA: float, levels_uV: Floats) -> Floats:
    """The charge, the temperature and the voltage's stride at each level, in the longest stretch of steady current."""
    steady = (np.abs(rows[:, [CURRENT_UA, LOAD_UA]] - current_uA) <= STEADY * abs(current_uA)).all(axis=1)
    stretch = np.cumsum(~steady | (rows[:, BROKEN] > 0))
    rows = rows[steady & (stretch == np.argmax(np.bincount(stretch, steady)))]
    if len(rows) < 2:
        return np.full((3, GRID), np.nan)
    direction = np.sign(current_uA)
    onward_uV = direction * rows[:, VOLTAGE_UV]
    after = np.searchsorted(np.maximum.accumulate(onward_uV), direction * levels_uV)
    passed, after = (after > 0) & (after < len(rows)), np.clip(after, 1, len(rows) - 1)
    place = after - (onward_uV[after] - direction * levels_uV) / np.maximum(onward_uV[after] - onward_uV[after - 1], 1)
    mdegC = np.where(is_present(rows[after, MDEGC]), rows[after, MDEGC], np.nan)
    moved = direction * np.interp(place, np.arange(len(rows)), rows[:, CHARGE_UAH] - rows[0, CHARGE_UAH])
    return np.where(passed, [moved, mdegC, onward_uV[after] - onward_uV[after - 1]], np.nan)


def _candidates(curves: Curves, widest: float) -> Iterator[Candidate]:
    """Edges are spread both over the voltage and over the charge, so that a flat curve gets enough of them."""
    common = np.flatnonzero(np.isfinite(curves.moved).mean(axis=0) >= LEAST_COVERAGE)
    offset = max(1, round(SENSOR_ERROR * curves.levels_uV.max() / abs(curves.levels_uV[1] - curves.levels_uV[0])))
    common = common[offset:-offset]
    if len(common) < 2 * SEGMENTS:
        return
    usual = np.cumsum(
        np.nan_to_num(np.nanmedian(np.diff(curves.moved[:, common], prepend=curves.moved[:, common[:1]]), axis=0))
    )
    by_charge = np.searchsorted(usual, np.linspace(0, usual[-1], EDGES), "left").clip(max=len(common) - 1)
    edges = common[np.unique([*by_charge, *np.linspace(0, len(common) - 1, EDGES).astype(int)])]

    cells = np.unique(curves.cell)
    # With too few cells to hold one out, stretches of life are held out, which flatters.
    folds = curves.cell if len(cells) >= 3 else 4 * np.argsort(np.argsort(curves.capacity)) // len(curves.cell)
    least_sigma = LEAST_SIGMA if len(cells) >= 3 else LEAST_SIGMA_OF_FEW_CELLS
    for first, last in itertools.combinations(edges, 2):
        step = (last - first) // SEGMENTS
        places = first + step * np.arange(SEGMENTS + 1)
        segments, shifted = (np.diff(curves.moved[:, places + each]) for each in (0, offset))
        whole = np.isfinite(segments + shifted).all(axis=1)
        if whole.mean() < LEAST_COVERAGE or len(np.unique(folds[whole])) < 2:
            continue
        segments, shifted, capacity = segments[whole], shifted[whole], curves.capacity[whole]
        news = [np.argmax(curves.cell[whole] == each) for each in np.unique(curves.cell[whole])]
        ends = curves.ends(places)
        inside = curves.moved[np.flatnonzero(whole)[news], ends[0] : ends[1] + 1]
        holds = float(((np.nanmax(inside, axis=1) - np.nanmin(inside, axis=1)) / capacity[news]).max())
        if not NARROWEST <= holds <= widest:
            continue
        for penalty in PENALTIES:
            errors = []
            for held in (folds[whole] == each for each in np.unique(folds[whole])):
                weights, intercept = _ridge(segments[~held], capacity[~held], penalty)
                errors.append(_rms(segments[held] @ weights + intercept - capacity[held]))
            sensitivity = _rms((shifted - segments) @ _ridge(segments, capacity, penalty)[0])
            sigma = float(np.hypot(np.hypot(_rms(np.array(errors)), sensitivity), least_sigma / holds))
            # It must beat guessing the mean by a good margin, and be sure enough for the chip to use it.
            if np.mean(errors) < 0.6 * capacity.std() and sigma < 0.6 * WORST_SIGMA / ONE:
                yield Candidate(curves, int(first), int(step), penalty, float(np.mean(errors)), sigma, holds)


def _ridge(segments: Floats, capacity: Floats, penalty: float) -> tuple[Floats, float]:
    """No weight is negative: more charge between two voltages never means a smaller cell."""
    mean, spread = segments.mean(axis=0), segments.std(axis=0) + 1e-4
    scaled = (segments - mean) / spread
    normal = scaled.T @ scaled / len(scaled) + penalty * np.eye(SEGMENTS)
    fitted = not_negative(normal, scaled.T @ (capacity - capacity.mean()) / len(scaled))
    weights = np.minimum(fitted / spread, 100)
    return weights, float(capacity.mean() - mean @ weights)


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _window(candidate: Candidate) -> tuple[Window, dict[str, Any]]:
    curves, places = candidate.curves, candidate.places
    segments = np.diff(curves.moved[:, places])
    whole = np.isfinite(segments).all(axis=1)
    weights, intercept = _ridge(segments[whole], curves.capacity[whole], candidate.penalty)
    levels_uV, (least_uA, most_uA) = (
        curves.levels_uV[places],
        np.sort(curves.current_uA * (1 + STEADY * np.array([-1, 1]))),
    )
    coldest, hottest = familiar_mdegC(curves.mdegC[:, places[0] : places[-1] + 1])
    window = Window(
        first_uV=round(levels_uV[0]),
        step_uV=round(levels_uV[1] - levels_uV[0]),
        least_uA=max(round(least_uA), -READING_LIMIT),
        most_uA=min(round(most_uA), READING_LIMIT),
        coldest_mdegC=coldest,
        hottest_mdegC=hottest,
        intercept=round(ONE * intercept),
        sigma=round(ONE * candidate.sigma),
        segments=tuple(
            Segment(weight=round(weight * 2**WEIGHT_BITS), least=round(ONE * each.min()), most=round(ONE * each.max()))
            for weight, each in zip(weights, segments[whole].T, strict=True)
        ),
    )
    from_v, to_v = (curves.levels_uV[curves.ends(places)] / 1e6).round(4).tolist()
    return window, {
        "from_v": from_v,
        "to_v": to_v,
        "current_a": round(curves.current_uA / 1e6, 6),
        "holds": candidate.holds,
        "rmse": 100 * candidate.error,
        "baseline_rmse": 100 * float(curves.capacity[whole].std()),
    }


def familiar_mdegC(seen: Floats) -> tuple[int, int]:
    """Any temperature is, if none was seen."""
    if not np.isfinite(seen).any():
        return -READING_LIMIT, READING_LIMIT
    coldest, hottest = np.nanquantile(seen, [0.0005, 0.9995])
    return round(coldest) - TEMPERATURE_MARGIN_MDEGC, round(hottest) + TEMPERATURE_MARGIN_MDEGC
