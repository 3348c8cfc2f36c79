"""The paper's Models 0 to 7. Model 7 is trained on the others' predictions for trips that they did not see."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.errors import missing_extra
from cellwright_models.estimators.fleet import reference
from cellwright_models.estimators.fleet.boosting import boost, errors_by_round
from cellwright_models.estimators.fleet.distilling import Design, fit_chip_model
from cellwright_models.estimators.fleet.parameters import Reading
from cellwright_models.estimators.fleet.telemetry import GROUP_OF, NAMES, Rows
from cellwright_models.least_squares import best_shares
from cellwright_models.workers import Workers

OTHER_GROUPS = ("behaviour", "ageing", "time-varying", "mileage", "dynamic")
MODELS = {"Model 0": (), **{f"Model {i}": (group,) for i, group in enumerate(OTHER_GROUPS, 1)}, "Model 6": OTHER_GROUPS}
"""The groups that each has besides the instantaneous one."""
LINEAR, CHIP, STACK = "Model 4", "On the chip", "Model 7"
CLUSTERS, CLUSTERED_ROWS, EVERY = 6, 20_000, 25


@dataclass(frozen=True)
class Plan:
    reading: Reading
    design: Design
    rounds: int
    seed: int


def _columns(rows: Rows, groups: Sequence[str]) -> Ints:
    """A feature that is never known, or never changes, is left out."""
    varies = np.fmax.reduce(rows.values, axis=0) > np.fmin.reduce(rows.values, axis=0)
    return np.flatnonzero(varies & np.isin([GROUP_OF[name] for name in NAMES], groups))


@dataclass(frozen=True)
class Clusters:
    """Six kinds of driving segment, by k-means on their standardised statistics."""

    columns: Ints
    model: Any

    @classmethod
    def of(cls, rows: Rows, seed: int) -> "Clusters":
        with missing_extra("the fleet recipe"):
            from sklearn.cluster import KMeans
            from sklearn.pipeline import make_pipeline
            from sklearn.preprocessing import StandardScaler

        columns = _columns(rows, ["behaviour"])
        seen = rows.values[:: len(rows) // CLUSTERED_ROWS + 1, columns]
        if len(seen := np.unique(seen[np.isfinite(seen).all(axis=1)], axis=0)) < CLUSTERS:
            return cls(columns, None)
        return cls(
            columns, make_pipeline(StandardScaler(), KMeans(CLUSTERS, n_init=3, random_state=seed % 2**32)).fit(seen)
        )

    def kinds(self, values: Any) -> Any:
        kinds, known = np.full(len(values), np.nan, np.float32), np.isfinite(values[:, self.columns]).all(axis=1)
        if self.model and known.any():
            kinds[known] = self.model.predict(values[np.ix_(known, self.columns)])
        return kinds


@dataclass(frozen=True)
class Fitted:
    name: str
    model: Any
    columns: Ints
    clusters: Clusters | None

    def inputs(self, rows: Rows, chosen: Any) -> Any:
        values = rows.values[np.ix_(chosen, self.columns)]
        return np.column_stack([values, self.clusters.kinds(rows.values)[chosen]]) if self.clusters else values

    def predict(self, rows: Rows, chosen: Bools) -> Floats:
        if self.name == CHIP:
            return reference.predict(self.model, rows.counts[chosen])[0] / 100
        values = self.inputs(rows, chosen)
        return (self.model.predict(values) if self.name == LINEAR else self.model.inplace_predict(values)).clip(0, 100)


def fit_model(name: str, plan: Plan, rows: Rows, chosen: Bools) -> Fitted:
    if name == CHIP:
        parameters = fit_chip_model(plan.design, plan.reading, rows.counts[chosen], rows.soc[chosen], plan.seed)
        return Fitted(name, parameters, np.arange(0), None)
    clusters = (
        Clusters.of(rows[np.flatnonzero(chosen)[:: len(rows) // CLUSTERED_ROWS + 1]], plan.seed)
        if "behaviour" in MODELS[name]
        else None
    )
    blank = Fitted(name, None, _columns(rows, ["instantaneous", *MODELS[name]]), clusters)
    values = blank.inputs(rows, chosen)
    if name == LINEAR:
        from sklearn.impute import SimpleImputer
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        steps = SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler(), Ridge()
        return Fitted(name, make_pipeline(*steps).fit(values / np.float64(1), rows.soc[chosen]), blank.columns, None)
    return Fitted(name, boost(values, rows.soc[chosen], plan.rounds, plan.seed), blank.columns, clusters)


def _fold(name: str, plan: Plan, rows: Rows, held_out: Bools) -> tuple[Fitted, Floats]:
    fitted = fit_model(name, plan, rows, ~held_out)
    return fitted, fitted.predict(rows, held_out)


def out_of_fold(
    names: Sequence[str], plan: Plan, rows: Rows, folds: Ints, workers: Workers, progress: Callable[[str], None]
) -> tuple[dict[str, list[Fitted]], dict[str, Floats]]:
    """Each model without each fold, and its predictions for that fold."""
    shared, jobs = workers.share(rows), [(name, fold) for name in names for fold in range(folds.max() + 1)]
    models, predictions = {name: list[Fitted]() for name in names}, {name: np.empty(len(rows)) for name in names}
    results = workers.map(_fold, ((name, plan, shared, folds == fold) for name, fold in jobs))
    for (name, fold), (fitted, predicted) in zip(jobs, results, strict=True):
        progress(f"Fitted {name} without fold {fold + 1}")
        models[name].append(fitted)
        predictions[name][folds == fold] = predicted
    return models, predictions


@dataclass(frozen=True)
class Stack:
    """Boosts from a mix of the predictions, with all of them and all features as its inputs."""

    mix: Floats
    booster: Any
    rounds: int

    def predict(self, values: Any, predictions: Floats) -> Floats:
        inputs, start = _stacked(values, predictions, self.mix)
        added = self.booster.inplace_predict(inputs, iteration_range=(0, self.rounds)) if self.rounds else 0
        return (start + added).clip(0, 100)


def _stacked(values: Any, predictions: Floats, mix: Floats) -> tuple[Any, Floats]:
    start = predictions @ mix
    return np.column_stack([values, np.column_stack([start, predictions - start[:, None]]).astype(np.float32)]), start


def _mix(errors: Floats) -> Floats:
    return best_shares(errors.T @ errors / len(errors) + 1e-6 * np.eye(errors.shape[1]))


def choose_mix(errors: Floats, folds: Ints) -> Floats:
    """The best model alone, unless a mix does better on folds that it was not fitted to."""
    alone = np.abs(errors).sum(axis=0)
    parts = [folds == fold for fold in np.unique(folds)]
    if len(parts) > 1 and sum(np.abs(errors[part] @ _mix(errors[~part])).sum() for part in parts) < alone.min():
        return _mix(errors)
    return np.eye(len(alone))[alone.argmin()]


def fit_stack(
    values: Any, predictions: Floats, mix: Floats, soc: Floats, chosen: Bools, rounds: int, seed: int, eta: float
) -> Stack:
    inputs, start = _stacked(values[chosen], predictions[chosen], mix)
    return Stack(mix, boost(inputs, soc[chosen] - start, rounds, seed, base_score=0, eta=eta), rounds)


def _stack_fold(
    rows: Rows, predictions: Floats, mix: Floats, held_out: Bools, rounds: int, seed: int, eta: float
) -> tuple[Stack, Floats]:
    stack, scored = (
        fit_stack(rows.values, predictions, mix, rows.soc, ~held_out, rounds, seed, eta),
        held_out & rows.driving,
    )
    inputs, start = _stacked(rows.values[scored], predictions[scored], stack.mix)
    return stack, errors_by_round(stack.booster, inputs, rows.soc[scored] - start, EVERY)


def validate_stack(
    rows: Rows,
    predictions: Floats,
    mix: Floats,
    folds: Ints,
    rounds: int,
    seed: int,
    workers: Workers,
    eta: float = 0.02,
) -> tuple[int, Floats]:
    """The best count of rounds, and each row's prediction by a stack that did not see its fold."""
    shared = workers.share(rows), workers.share(predictions)
    results = list(
        workers.map(_stack_fold, ((*shared, mix, folds == fold, rounds, seed, eta) for fold in range(folds.max() + 1)))
    )
    best, predicted = EVERY * int(np.sum([errors for _, errors in results], axis=0).argmin()), np.empty(len(rows))
    for fold, (stack, _) in enumerate(results):
        predicted[folds == fold] = Stack(stack.mix, stack.booster, best).predict(
            rows.values[folds == fold], predictions[folds == fold]
        )
    return best, predicted
