"""Weighs the members for each horizon, and sizes the intervals, from forecasts of hours that were not fitted."""

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.estimators.spread.parameters import GAIN_BITS, HORIZONS, ONE
from cellwright_models.least_squares import best_shares

COVERAGE = 0.9
ENOUGH_HOURS = 1000
"""With fewer, a horizon borrows the errors of its neighbours."""
RIDGE_HOURS = 10


def _kernel(count: int) -> Floats:
    """How much each horizon's errors count for each other's. Near horizons differ most, so distance is by logarithm."""
    places = np.log(np.arange(1, HORIZONS + 1))
    width = 0.5 * min(ENOUGH_HOURS / max(count, 1) / 5, 1) ** 2 + 1e-3
    return np.exp(-(((places[:, None] - places) / width) ** 2))


def weigh(departures: Floats, wanted: Floats) -> Ints:
    """Least squares, with weights that are not negative and sum to at most 1. `wanted` is NaN where not scored."""
    scored = np.isfinite(wanted)
    # With the level as one more member the weights sum to 1, and the blend's error is a mix of the members' own.
    errors = np.nan_to_num(np.pad(departures / ONE, ((0, 0), (0, 0), (0, 1))) - wanted[:, :, None])
    products = np.einsum("gh,hmn->gmn", _kernel(scored[:, 0].sum()), np.einsum("ihm,ihn->hmn", errors, errors))
    # A member that is always 0 is the level again.
    used = np.append(departures.any(axis=(0, 1)), True)
    weights = np.zeros((HORIZONS, len(used)))
    for row, product in zip(weights, products[:, used][:, :, used], strict=True):
        product = product / max(product.diagonal().min(), 1e-12)
        product += np.eye(len(product)) * RIDGE_HOURS / max(scored[:, 0].sum(), 1)
        row[used] = best_shares(product)
    return (ONE * weights)[:, :-1].astype(np.int64)


def interval_ends(misses: Floats) -> tuple[Ints, Ints]:
    """In Q8, from each forecast's miss in running errors. Few hours get a wider share, as a sample quantile needs."""
    count = int(np.isfinite(misses[:, 0]).sum())
    tail = (1 - COVERAGE) / 2 * count / (count + 10)
    ends = []
    for near in _kernel(count) > 0.3:
        pooled = misses[:, near][np.isfinite(misses[:, near])]
        ends.append(np.quantile(pooled if len(pooled) else misses[np.isfinite(misses)], [tail, 1 - tail]))
    below, above = np.rint(2**GAIN_BITS * np.array(ends)).clip(-(2**15), 2**15 - 1).astype(np.int64).T
    return np.minimum(below, 0), np.maximum(above, 0)
