"""Least squares in which no unknown may be negative, from its normal equations."""

import numpy as np

from cellwright_models.arrays import Floats


def not_negative(normal: Floats, right: Floats) -> Floats:
    """The x >= 0 for which x'(normal)x - 2 x'(right) is least."""
    from scipy.optimize import nnls

    root = np.linalg.cholesky(normal)
    return nnls(root.T, np.linalg.solve(root, right), maxiter=100 * len(root))[0]


def best_shares(products: Floats) -> Floats:
    """Shares that sum to 1, for the mix of several errors that has the least square. These are their mean products."""
    shares = not_negative(products, np.ones(len(products)))
    return shares / shares.sum()
