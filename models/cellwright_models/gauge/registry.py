"""Every estimator, and the layout of a gauge that combines some of them."""

import importlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from cellwright_models.errors import InputError
from cellwright_models.gauge.estimator import Estimates, Estimator, Output, Saved
from cellwright_models.gauge.presentation import Scoring
from cellwright_models.gauge.state import Struct, gauge_struct
from cellwright_models.logs.samples import Input

REGISTERED = (
    "cellwright_models.estimators.clock",
    "cellwright_models.estimators.counter",
    "cellwright_models.estimators.sampler",
    "cellwright_models.papers.crossings",
    "cellwright_models.estimators.capacity",
    "cellwright_models.estimators.life",
    "cellwright_models.papers.ffbpn",
    "cellwright_models.estimators.fleet",
    "cellwright_models.papers.qgan",
    "cellwright_models.estimators.soc",
    "cellwright_models.estimators.pack",
    "cellwright_models.estimators.cells",
    "cellwright_models.estimators.spread",
)
"""The packages that each have an `ESTIMATOR`. A new one may stand anywhere. Do not reorder these: where needs leave the
update order open, this one decides it, and the serial streams and CAN frames of released firmware follow it."""
IN_EVERY_GAUGE = ("clock", "counter")
LARGEST_TAG = 255

Estimators = Mapping[str, Estimator[Any, Any]]


def registered() -> Estimators:
    """By name, in update order."""
    return _load(REGISTERED)


@cache
def _load(packages: tuple[str, ...]) -> Estimators:
    estimators = [importlib.import_module(package).ESTIMATOR for package in packages]
    by_name = {estimator.name: estimator for estimator in estimators}
    if len(by_name) < len(estimators):
        raise ValueError("two registered estimators have the same name")
    _check_tags(estimators)
    return _in_update_order(by_name)


def _in_update_order(estimators: Estimators) -> Estimators:
    """The next is always the first whose needs are met, so a new estimator never moves the others."""
    ordered: dict[str, Estimator[Any, Any]] = {}
    while waiting := [each for name, each in estimators.items() if name not in ordered]:
        ready = [each for each in waiting if ordered.keys() >= {*each.needs, *each.reads}]
        if not ready:
            names = ", ".join(each.name for each in waiting)
            raise ValueError(f"{names} need each other in a circle, or an estimator that is not registered")
        ordered[ready[0].name] = ready[0]
    return ordered


def _check_tags(estimators: Iterable[Estimator[Any, Any]]) -> None:
    """A record may be restored in any gauge, so a tag means one thing in all. On those terms it may be shared."""
    by_tag: dict[int, Saved] = {}
    by_name: dict[str, Saved] = {}
    for saved in (each for estimator in estimators for each in estimator.saved):
        if not 1 <= saved.tag <= LARGEST_TAG:
            raise ValueError(f"{saved.name} has the tag {saved.tag}, and tags run from 1 to {LARGEST_TAG}")
        for other in (by_tag.setdefault(saved.tag, saved), by_name.setdefault(saved.name, saved)):
            if other != saved:
                raise ValueError(f"{saved.name} (tag {saved.tag}) collides with {other.name} (tag {other.tag})")


@dataclass(frozen=True)
class Layout:
    estimators: tuple[Estimator[Any, Any], ...]
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    saved: tuple[Saved, ...]

    @property
    def state(self) -> Struct:
        outputs = {output.name: output.kind for each in self.estimators for output in each.outputs}
        return gauge_struct(outputs, {each.name: each.state for each in self.estimators if each.state})

    def never_known(self, estimates: Estimates) -> tuple[str, ...]:
        """What each estimator is for, where it never gave it: the first of its outputs that can be unknown."""
        firsts = (next((each for each in part.outputs if each.unknown is not None), None) for part in self.estimators)
        unknown = (each for each in firsts if each and (estimates[each.name] == each.unknown).all())
        return tuple(each.columns[0].label.partition(" / ")[0] for each in unknown)

    def find_saved(self, name: str) -> Saved:
        by_name = {saved.name: saved for saved in self.saved}
        if name not in by_name:
            raise InputError(f"the gauge has no value {name!r} to set. Choose among {', '.join(by_name)}.")
        return by_name[name]

    @property
    def recorded_inputs(self) -> tuple[Input, ...]:
        """Those that SOC can depend on. They come first."""
        return tuple(dict.fromkeys(each for part in self.estimators if not part.sees_pack for each in part.inputs))


def lay_out(names: Iterable[str]) -> Layout:
    """The named estimators with all that they need, in update order."""
    wanted, known = {*IN_EVERY_GAUGE, *names}, registered()
    if unknown := sorted(wanted - known.keys()):
        raise InputError(f"no estimator is called {unknown[0]!r}. Choose among {', '.join(known)}.")
    for estimator in reversed(list(known.values())):
        if estimator.name in wanted:
            wanted.update(estimator.needs)
    estimators = tuple(estimator for estimator in known.values() if estimator.name in wanted)

    owners: dict[str, str] = {}
    for estimator in estimators:
        for output in estimator.outputs:
            if owners.setdefault(output.name, estimator.name) != estimator.name:
                raise InputError(f"{owners[output.name]} and {estimator.name} both give {output.name}. Keep one.")
    inputs = dict.fromkeys(each for estimator in estimators for each in estimator.inputs)
    outputs = (each for estimator in estimators for each in estimator.outputs)
    return Layout(
        estimators,
        tuple(sorted(inputs, key=lambda each: bool(each.length))),
        tuple(sorted(outputs, key=lambda each: each.is_bulky)),
        tuple(each for estimator in estimators for each in estimator.saved),
    )


def scorings(estimators: Iterable[Estimator[Any, Any]]) -> list[Scoring[Any]]:
    """Those of SOC come first, and the others keep their order."""
    declared = (each.presentation.scoring for each in estimators)
    return sorted(filter(None, declared), key=lambda scoring: not scoring.is_of_soc)
