"""How far an estimate of SOC is from the truth."""

from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.logs.truth import Basis


@dataclass(frozen=True)
class Accuracy:
    """Errors in points of SOC."""

    rmse: float
    max_error: float
    samples: int
    basis: Basis
    """What true SOC was a share of."""


def score_soc(estimate: Floats, true_soc: Floats, basis: Basis) -> Accuracy | None:
    """Compare two fractions wherever both are known; None if that is nowhere."""
    error = 100 * (estimate - true_soc)
    error = error[np.isfinite(error)]
    if len(error) == 0:
        return None
    return Accuracy(float(np.sqrt(np.mean(error**2))), float(np.abs(error).max()), len(error), basis)


def known_only(figures: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if np.isnan(figure) else figure for name, figure in figures.items()}
