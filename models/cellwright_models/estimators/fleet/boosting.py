"""XGBoost with the paper's settings."""

from typing import Any

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import missing_extra

SETTINGS = {"eta": 0.02, "max_depth": 6, "subsample": 0.6, "colsample_bytree": 0.8, "alpha": 1, "lambda": 2}


def boost(values: Any, target: Floats, rounds: int, seed: int, **changes: Any) -> Any:
    """On one thread, as whole fits run side by side."""
    with missing_extra("the fleet recipe"):
        import xgboost

    settings = SETTINGS | {"seed": seed % 2**31, "nthread": 1, "base_score": float(target.mean())} | changes
    return xgboost.train(settings, xgboost.QuantileDMatrix(values, target, nthread=1), rounds)


def errors_by_round(booster: Any, values: Any, target: Floats, every: int) -> Floats:
    """The summed absolute error after 0, `every`, ... rounds, of a booster whose base score is 0."""
    left, errors = target.copy(), [np.abs(target).sum()]
    for start in range(0, booster.num_boosted_rounds() - every + 1, every):
        left -= booster.inplace_predict(values, iteration_range=(start, start + every))
        errors.append(np.abs(left).sum())
    return np.array(errors)
