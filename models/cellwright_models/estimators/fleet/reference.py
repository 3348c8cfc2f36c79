"""The fleet gauge as the chip runs it: a curve of the OCV, a weighted sum, and boosted trees on top."""

import enum
from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Bools, Ints, held
from cellwright_models.estimators.counter import CHARGE
from cellwright_models.estimators.fleet.columns import Feature
from cellwright_models.estimators.fleet.features import Row, follow
from cellwright_models.estimators.fleet.parameters import (
    GAIN_BITS,
    KNOT_SHIFT,
    LEAF_BITS,
    RANK_SHIFT,
    TOP,
    WEIGHT_BITS,
    Parameters,
    Reading,
    Term,
)
from cellwright_models.gauge.estimator import FULL_CENTIPERCENT, RESTORED, SOC, Estimates, Model
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import MISSING, Samples
from cellwright_models.trees.table import MISSING_FEATURE

DISAGREEMENT_UV: Shared[int] = 150_000
"""The pack's voltage for one cell may be this many microvolts from the middle of its cells'."""
WIDEST_SPREAD_UV: Shared[int] = 500_000
"""The lowest and highest cell may be this many microvolts apart."""


class Flag(enum.IntFlag):
    """The bits of soc_flags."""

    HELD = 1
    """The voltage or the current is missing or impossible, so the estimate is the one from before."""
    OUT_OF_RANGE = 2
    """The OCV is well beyond those seen in training, or the pack and its cells disagree."""
    REDUCED = 4
    """A feature that the model uses is unknown."""


def scale(terms: Sequence[Term], features: Ints) -> tuple[Ints, Bools]:
    """Each term from 0 to TOP, and where it is missing."""
    low, gain, usual, column = np.array([(each.low, each.gain, each.usual, each.feature) for each in terms]).T
    missing = features[:, column] == MISSING
    return np.where(missing, usual, (((features[:, column] - low) * gain) >> GAIN_BITS).clip(0, TOP)), missing


def tree_features(scaled: Ints, missing: Bools) -> Ints:
    return np.where(missing, MISSING_FEATURE, scaled >> RANK_SHIFT)


def smooth_part(terms: Sequence[Term], curve: Sequence[int], scaled: Ints) -> Ints:
    """In the unit of the leaves."""
    knots, knot, part = np.array(curve), scaled[:, 0] >> KNOT_SHIFT, scaled[:, 0] % (1 << KNOT_SHIFT)
    along = ((knots[knot] << KNOT_SHIFT) + (knots[knot + 1] - knots[knot]) * part) >> (KNOT_SHIFT - LEAF_BITS)
    return along + ((scaled @ np.array([each.weight for each in terms])) >> WEIGHT_BITS)


def _disagree(reading: Reading, features: Ints) -> Bools:
    """A broken sense wire gives voltages that are each possible, but not together."""
    pack_uV, low_uV, spread_uV = (
        features[:, each].astype(np.int64) for each in (Feature.VOLTAGE, Feature.LOWEST_CELL, Feature.SPREAD)
    )
    apart_uV = ((pack_uV * reading.cell_gain) >> GAIN_BITS) - low_uV - spread_uV // 2
    return (spread_uV != MISSING) & ((np.abs(apart_uV) > DISAGREEMENT_UV) | (spread_uV > WIDEST_SPREAD_UV))


def predict(parameters: Parameters, features: Ints) -> tuple[Ints, Ints]:
    """Centipercent, and flags."""
    scaled, missing = scale(parameters.terms, features)
    total = smooth_part(parameters.terms, parameters.curve, scaled) + parameters.trees.sums(
        tree_features(scaled, missing)
    )
    is_strange = np.isin(scaled[:, 0], (0, TOP)) | _disagree(parameters.reading, features)
    flags = (Flag.OUT_OF_RANGE.value * is_strange) | (Flag.REDUCED.value * missing.any(axis=1))
    return ((total + (1 << (LEAF_BITS - 1))) >> LEAF_BITS).clip(0, FULL_CENTIPERCENT), flags


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    features, rows = follow(model.parameters.reading, gauge.fleet, samples, earlier)
    soc, flags = predict(model.parameters, features[framed := rows >= Row.FRAME])
    flags = held(flags, framed, gauge.estimate.soc_flags & ~Flag.HELD.value) | (
        Flag.HELD.value * (rows == Row.UNUSABLE)
    )
    return {SOC.name: held(soc, framed, gauge.estimate.soc_centipercent)[:, None], "soc_flags": flags[:, None]}


def changed(model: Model[Parameters], gauge: State, name: str) -> None:
    """A jump of the coulomb count is no charge."""
    if name in (RESTORED, CHARGE):
        gauge.fleet.counted_uAh = gauge.estimate.charge_uAh
