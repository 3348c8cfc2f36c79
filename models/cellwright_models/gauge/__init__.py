"""A gauge: a recipe and its fitted estimators. Training makes one; the Python reference runs one."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypedDict

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.gauge.estimator import SOC, Estimates, Model, Training, soc_fraction
from cellwright_models.gauge.recipe import Recipe
from cellwright_models.gauge.reference import Reference
from cellwright_models.gauge.registry import Layout, lay_out
from cellwright_models.in_c import Shared
from cellwright_models.logs.accuracy import Accuracy, score_soc
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Samples, to_samples
from cellwright_models.logs.truth import Truth
from cellwright_models.network.tflite_writer import write_tflite

HASH_BYTES: Shared[int] = 8
"""The length of the hash that names a gauge."""


class TrainingLog(TypedDict):
    """What a gauge keeps of each log that it was trained on."""

    name: str
    rows: int
    sha256: str
    repairs: list[str]


@dataclass(frozen=True, eq=False)
class Gauge:
    recipe: Recipe
    models: dict[str, Model[Any]]
    data: tuple[TrainingLog, ...] = ()

    @cached_property
    def layout(self) -> Layout:
        return lay_out(self.models)

    @cached_property
    def network_files(self) -> dict[str, bytes]:
        return {
            f"{name}.tflite": write_tflite(graph)
            for model in self.models.values()
            for name, graph in model.networks.items()
        }

    @cached_property
    def hash(self) -> str:
        """Names what the gauge computes: its parameters and networks. Firmware reports it in the handshake.

        A parameter that has its default is left out, so that adding one changes no gauge's hash. No parameter that a
        release has hashed may therefore be given a default, and no default may change.
        """
        parameters = {
            name: model.parameters.model_dump(mode="json", exclude_defaults=True) for name, model in self.models.items()
        }
        digest = hashlib.sha256(json.dumps(parameters, sort_keys=True).encode())
        for content in self.network_files.values():
            digest.update(content)
        return digest.digest()[:HASH_BYTES].hex()

    @property
    def longest_gap_ms(self) -> int:
        return self.models["clock"].parameters.longest_gap_ms

    @cached_property
    def sizes(self) -> dict[str, int]:
        parts = (each.sizes(self.models[each.name]) for each in self.layout.estimators)
        return {name: size for part in parts for name, size in part.items()}

    def with_room_for(self, log: Log) -> "Gauge":
        """A gauge that computes the same, in arrays that are long enough for a larger pack."""
        models = {each.name: each.make_room(self.models[each.name], log) for each in self.layout.estimators}
        return replace(self, models=models)

    def samples(self, log: Log) -> Samples:
        if len(log) == 0:
            raise InputError(f"{log.name}: the log has no rows.")
        return to_samples(log, self.layout.inputs, self.longest_gap_ms, self.sizes)

    def remarks(self, log: Log) -> tuple[str, ...]:
        """What the reader did to the log, and what this gauge will make of it."""
        if (period_s := log.longest_period_s) * 1000 <= self.longest_gap_ms:
            return log.repairs
        slow = f"samples are up to {period_s:.0f} s apart, and this gauge counts no charge over more than "
        return (*log.repairs, f"{slow}{self.longest_gap_ms / 1000:g} s (longest_gap_s)")

    def columns(self, estimates: Estimates) -> dict[str, Floats]:
        """By label and in its unit, with NaN for unknown. The last estimator's come first, being its purpose."""
        columns = {}
        outputs = (output for estimator in reversed(self.layout.estimators) for output in estimator.outputs)
        for output in sorted((each for each in outputs if each.name in estimates), key=lambda each: each.is_bulky):
            for column, counts in zip(output.columns, estimates[output.name].T, strict=True):
                values = columns[column.label] = counts / column.counts_per_unit
                if output.unknown is not None:
                    values[counts == output.unknown] = np.nan
        return columns

    def as_cell(self, log: Log) -> Log:
        """A pack's log as its cell estimators see it."""
        for estimator in self.layout.estimators:
            if estimator.as_cell:
                log = estimator.as_cell(self.models[estimator.name], log)
        return log

    def truth(self, log: Log) -> Truth | None:
        """From the first estimator that knows it for some row. None if the gauge has no estimator of SOC."""
        found, log = None, self.as_cell(log)
        for estimator in self.layout.estimators:
            if estimator.truth and (found is None or np.isnan(found.soc).all()):
                found = estimator.truth(self.models[estimator.name], log, self.recipe.cell)
        return found

    def true_soc(self, log: Log) -> Floats:
        """As a fraction; NaN where it is unknown."""
        return truth.soc if (truth := self.truth(log)) else np.full(len(log), np.nan)

    def reference(self) -> Reference:
        """The gauge running in Python, as it is after init."""
        return Reference(self.models)

    def run(self, samples: Samples) -> Estimates:
        """The Python reference: every output after each sample."""
        return self.reference().feed(samples)


def score_estimates(estimates: Estimates, truth: Truth | None) -> Accuracy | None:
    """The error of SOC. None if there is no SOC among the estimates, or no row that also has a truth."""
    if truth is None or SOC.name not in estimates:
        return None
    return score_soc(soc_fraction(estimates[SOC.name][:, 0]), truth.soc, truth.basis)


def fit_gauge(
    recipe: Recipe,
    logs: Sequence[Log],
    progress: Callable[[str], None] = lambda _: None,
    cluster: str | None = None,
    is_trial: bool = False,
) -> Gauge:
    models: dict[str, Model[Any]] = {}
    for each in lay_out(recipe.settings).estimators:
        training = Training(logs, recipe.cell, recipe.seed, progress, dict(models), is_trial, cluster)
        model = each.fit(recipe.settings[each.name], training)
        models |= {name: replace(models[name], parameters=parameters) for name, parameters in model.chosen.items()} | {
            each.name: model
        }
    data = tuple(
        TrainingLog(name=log.name, rows=len(log), sha256=log.digest(), repairs=list(log.repairs)) for log in logs
    )
    return Gauge(recipe, models, data)
