"""Every estimator, and the layout of a gauge that combines some of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cellwright_models import (
    capacity,
    cells,
    clock,
    counter,
    crossings,
    ffbpn,
    fleet,
    life,
    pack,
    qgan,
    sampler,
    soc,
    spread,
)
from cellwright_models.errors import InputError
from cellwright_models.estimator import Estimates, Estimator, Output, Saved
from cellwright_models.samples import Input
from cellwright_models.state import Struct, gauge_struct

# In update order: each stands after those that it needs.
_REGISTERED: tuple[Estimator[Any, Any], ...] = (
    clock.ESTIMATOR,
    counter.ESTIMATOR,
    sampler.ESTIMATOR,
    crossings.ESTIMATOR,
    capacity.ESTIMATOR,
    life.ESTIMATOR,
    ffbpn.ESTIMATOR,
    fleet.ESTIMATOR,
    qgan.ESTIMATOR,
    soc.ESTIMATOR,
    pack.ESTIMATOR,
    cells.ESTIMATOR,
    spread.ESTIMATOR,
)
ESTIMATORS = {estimator.name: estimator for estimator in _REGISTERED}
IN_EVERY_GAUGE = ("clock", "counter")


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
    wanted = {*IN_EVERY_GAUGE, *names}
    if unknown := sorted(wanted - ESTIMATORS.keys()):
        raise InputError(f"no estimator is called {unknown[0]!r}. Choose among {', '.join(ESTIMATORS)}.")
    for estimator in reversed(_REGISTERED):
        if estimator.name in wanted:
            wanted.update(estimator.needs)
    estimators = tuple(estimator for estimator in _REGISTERED if estimator.name in wanted)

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
