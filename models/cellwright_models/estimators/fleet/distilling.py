"""Fits the model for the chip. Folds of whole trips choose its features and depth, and prune it to its budget."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.estimators.fleet import reference
from cellwright_models.estimators.fleet.boosting import boost, errors_by_round
from cellwright_models.estimators.fleet.columns import GROUPS, NAMES
from cellwright_models.estimators.fleet.parameters import (
    GAIN_BITS,
    KNOT_SHIFT,
    KNOTS,
    LEAF_BITS,
    TOP,
    WEIGHT_BITS,
    Parameters,
    Reading,
    Term,
)
from cellwright_models.logs.samples import MISSING, READING_LIMIT
from cellwright_models.trees.complete import LARGEST_LEAF, complete_trees, slots_of
from cellwright_models.trees.xgboost_json import read_xgboost
from cellwright_models.workers import Workers

PER_POINT = 100 << LEAF_BITS
FIRST, COUNTED = "rested voltage", "charge below full"
WEIGHED = ("current", *(name for name in GROUPS["dynamic"] if name not in (FIRST, "load", "pack less cells")))
# These can tell one trip from another, which lets trees learn trips by heart where the voltage would do.
TELLTALE = ("temperature", *GROUPS["time-varying"], *GROUPS["mileage"])
RUNTIME_BYTES, MOST_ROUNDS, EVERY, ETA = 7500, 300, 10, 0.06
CHOOSING_ROWS = 100_000
MARGIN = 0.25
"""The curve runs on by this share of the voltages seen, at each end."""


@dataclass(frozen=True)
class Design:
    counts_charge: bool
    """The weighted sum has the charge below full, as a flat voltage curve needs."""
    all_features: bool
    depth: int
    rounds: int


def _terms(counts: Ints, names: Sequence[str]) -> list[Term]:
    terms = []
    for name in names:
        values = counts[:, NAMES.index(name)]
        if len(values := values[values != MISSING]) and (np.ptp(values / 1) > 0 or name == FIRST):
            low, high = np.quantile(values, [0.001, 0.999])
            spare = max(MARGIN * (high - low), 1000) if name == FIRST else 0
            gain = round(2**GAIN_BITS * TOP / max(high - low + 2 * spare, 64))
            usual = np.clip((values.mean() - low + spare) * gain / 2**GAIN_BITS, 0, TOP)
            terms.append(
                Term(low=round(low - spare), gain=gain, weight=0, usual=round(usual), feature=NAMES.index(name))
            )
    return terms


def _smooth_part(
    terms: list[Term], weighed: Sequence[str], scaled: Ints, target: Floats
) -> tuple[list[Term], tuple[int, ...]]:
    """Least squares, with a little cost on the curve's bends, which carries it straight on beyond the data."""
    columns = [i for i, term in enumerate(terms) if NAMES[term.feature] in weighed]
    centred = scaled[:, columns] - [terms[i].usual for i in columns]
    design = np.hstack([np.maximum(1 - np.abs(scaled[:, :1] / 2**KNOT_SHIFT - np.arange(KNOTS)), 0), centred / TOP])
    bends = np.diff(np.eye(KNOTS), 2, axis=0)
    normal = design.T @ design / len(target) + 1e-9 * np.eye(design.shape[1])
    normal[:KNOTS, :KNOTS] += 1e-4 * bends.T @ bends
    normal[KNOTS:, KNOTS:] += 1e-5 * np.eye(len(columns))
    solution = np.linalg.solve(normal, design.T @ target / len(target))
    weights = dict(
        zip(
            columns,
            np.rint(solution[KNOTS:] * PER_POINT).clip(-READING_LIMIT, READING_LIMIT).astype(int).tolist(),
            strict=True,
        )
    )
    offset = sum(weight * terms[i].usual for i, weight in weights.items()) / 2**WEIGHT_BITS / PER_POINT
    curve = np.rint(100 * (solution[:KNOTS] - offset)).clip(-(2**15), 2**15 - 1).astype(int)
    return [term.model_copy(update={"weight": weights.get(i, 0)}) for i, term in enumerate(terms)], tuple(
        curve.tolist()
    )


def _for_trees(terms: Sequence[Term], curve: Sequence[int], counts: Ints, target: Floats) -> tuple[Any, Floats]:
    scaled, missing = reference.scale(terms, counts)
    values = np.where(missing, np.nan, reference.tree_features(scaled, missing)).astype(np.float32)
    return values, target - reference.smooth_part(terms, curve, scaled) / PER_POINT


def _fit(
    design: Design, reading: Reading, counts: Ints, target: Floats, seed: int
) -> tuple[list[Term], tuple[int, ...], Any]:
    weighed = [*WEIGHED, *[COUNTED] * design.counts_charge, *["pack less cells"] * reading.from_extremes]
    names = [
        name for name in NAMES if name != FIRST and (design.all_features or name in weighed or name not in TELLTALE)
    ]
    terms = _terms(counts, [FIRST, *names])
    scaled, missing = reference.scale(terms, counts)
    # The trees see to rows in which a weighed feature is unknown, such as those before the first charge.
    known = ~missing[:, [NAMES[term.feature] in weighed for term in terms]].any(axis=1)
    known |= known.mean() < 0.5
    terms, curve = _smooth_part(terms, weighed, scaled[known], target[known])
    limit = LARGEST_LEAF / PER_POINT / ETA
    booster = boost(
        *_for_trees(terms, curve, counts, target),
        design.rounds,
        seed,
        eta=ETA,
        max_depth=design.depth,
        base_score=0,
        max_delta_step=limit,
    )
    return terms, curve, booster


def fit_chip_model(design: Design, reading: Reading, counts: Ints, target: Floats, seed: int) -> Parameters:
    terms, curve, booster = _fit(design, reading, counts, target, seed)
    # A whole number goes right from XGBoost's threshold up.
    trees = [
        replace(each, threshold=np.ceil(each.threshold).clip(1, 255) - 1)
        for each in read_xgboost(booster.save_raw("json"), "the fitted trees").trees[0]
    ]
    return Parameters(
        reading=reading, terms=tuple(terms), curve=curve, trees=complete_trees(trees, 1 / PER_POINT, slots_of(trees))
    )


def _errors(
    design: Design, reading: Reading, counts: Ints, soc: Floats, held_out: Bools, scored: Bools, seed: int
) -> Floats:
    terms, curve, booster = _fit(design, reading, counts[~held_out], soc[~held_out], seed)
    return errors_by_round(booster, *_for_trees(terms, curve, counts[held_out & scored], soc[held_out & scored]), EVERY)


def choose_design(
    reading: Reading,
    counts: Ints,
    soc: Floats,
    folds: Ints,
    scored: Bools,
    flash_kb: float,
    seed: int,
    workers: Workers,
) -> Design:
    """The smallest that is within 1 % of the best."""
    thinned = slice(None, None, len(soc) // CHOOSING_ROWS + 1)
    shared, folds = [workers.share(each[thinned]) for each in (counts, soc)], folds[thinned]
    designs = [
        Design(
            counts_charge, all_features, depth, min(int(1000 * flash_kb - RUNTIME_BYTES) // (4 << depth), MOST_ROUNDS)
        )
        for counts_charge, all_features, depth in itertools.product((False, True), (False, True), (3, 5))
    ]
    jobs = [
        (design, reading, *shared, folds == fold, scored[thinned], seed)
        for design in designs
        for fold in np.unique(folds)
    ]
    results, errors = workers.map(_errors, jobs), dict[Design, float]()
    for design in designs:
        by_round = np.sum([next(results) for _ in np.unique(folds)], axis=0)
        errors |= {replace(design, rounds=EVERY * i): error for i, error in enumerate(by_round)}
    good = [design for design, error in errors.items() if error <= 1.01 * min(errors.values())]
    return min(good, key=lambda design: (design.rounds << design.depth, errors[design]))
