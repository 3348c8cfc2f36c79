"""What an estimator declares. C structs, the update order and the wire layout are generated from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.gauge.presentation import Presentation
from cellwright_models.gauge.script import Readings, Script
from cellwright_models.gauge.state import Array, CType, State, Struct, write_member
from cellwright_models.in_c import CEnum, Shared
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Input, Samples
from cellwright_models.logs.truth import Truth
from cellwright_models.network.graph import Graph
from cellwright_models.settings import Cell, Table

Settings = TypeVar("Settings", bound=Table)
Parameters = TypeVar("Parameters", bound=Table)

RESTORED = "all saved values"
"""Stands for the name of the value that changed, after a restore."""

Estimates = dict[str, Ints]
"""For each output's name, an array of (samples, elements)."""


def join_estimates(parts: Sequence[Estimates]) -> Estimates:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def keep_last(estimate: State, estimates: Estimates) -> None:
    """Makes the last row of each the value in a gauge's `estimate`."""
    for name, values in estimates.items():
        write_member(estimate, name, values[-1])


@dataclass(frozen=True)
class Column:
    """How one element of an output is shown to people."""

    label: str
    counts_per_unit: int = 1


@dataclass(frozen=True)
class Output:
    """A member of `cw_estimate`: a scalar, or a vector if it has several columns."""

    name: str
    ctype: CType
    columns: tuple[Column, ...]
    meaning: str
    """Whole sentences with its unit, which become its comment in the public header."""
    tolerance: int = 0
    """Counts by which a board may differ from the reference."""
    unknown: int | None = None
    """The value that stands for "not known", which is also the one after init."""
    initial: int = 0
    """Its value after init, if it has none for "not known"."""
    is_event: bool = False
    """It holds its value between events, and the protocol's EVENTS message reports it."""

    @property
    def kind(self) -> CType | Array:
        return Array(self.ctype, len(self.columns)) if len(self.columns) > 1 else self.ctype

    @property
    def after_init(self) -> int:
        return self.initial if self.unknown is None else self.unknown

    @property
    def is_bulky(self) -> bool:
        """Too long for the reports of a live board."""
        return len(self.columns) > 8


@dataclass(frozen=True)
class Saved:
    """A member of `cw_gauge` that is saved and can be set. Stored state names it by `tag`: never reuse one."""

    tag: int
    name: str
    member: str
    ctype: CType
    low: int
    high: int
    """Both fit an int32, or for an int64 are the ends of its upper half's range."""

    def allows(self, value: int) -> bool:
        return self.within_range(value) == value

    def within_range(self, value: int) -> int:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Model(Generic[Parameters]):
    """A fitted estimator. Its parameters are, member for member, the C struct `cw_<name>_config`."""

    parameters: Parameters
    networks: Mapping[str, Graph] = field(default_factory=dict)
    scores: Mapping[str, Any] = field(default_factory=dict)
    baselines: Mapping[str, Any] = field(default_factory=dict)
    """Simpler methods fitted to the same logs, for `evaluate`. They never reach the chip."""
    chosen: Mapping[str, Table] = field(default_factory=dict)
    """Parameters that fitting chose for estimators before this one, by their names."""


@dataclass(frozen=True)
class Training:
    logs: Sequence[Log]
    cell: Cell
    seed: int
    progress: Callable[[str], None] = lambda _: None
    earlier: Mapping[str, Model[Any]] = field(default_factory=dict)
    """The models of the estimators before this one."""
    is_trial: bool = False
    """Only the model's `error` is wanted, so the final fit may be left out."""
    cluster: str | None = None
    """The address of a Dask scheduler, for estimators that can share out their work."""


@dataclass(frozen=True)
class Estimator(Generic[Settings, Parameters]):
    name: str
    settings: type[Settings]
    parameters: type[Parameters]
    fit: Callable[[Settings, Training], Model[Parameters]]
    run: Callable[[Model[Parameters], State, Samples, Estimates], Estimates]
    """The Python reference. It is given the gauge's state, which it moves on, and what the estimators before it gave.

    The state's `estimate` has the outputs from before these samples.
    """
    outputs: tuple[Output, ...]
    inputs: tuple[Input, ...] = ()
    needs: tuple[str, ...] = ()
    """The estimators that any gauge with this one must have. They are updated before it."""
    reads: tuple[str, ...] = ()
    """Those that it uses if the gauge has them. They are fitted and updated before it too."""
    saved: tuple[Saved, ...] = ()
    check: Callable[[Settings, Training], object] = lambda settings, training: None
    """Raises InputError, quickly, if the logs cannot train it."""
    truth: Callable[[Model[Parameters], Log, Cell], Truth] | None = None
    """The true SOC that this estimator aims at."""
    enter: Callable[[Model[Parameters], State, Samples, Estimates], tuple[Samples, Estimates]] | None = None
    """Runs straight after the clock, and gives the samples that the other estimators see. In C, cw_<name>_enter()."""
    as_cell: Callable[[Model[Parameters], Log], Log] | None = None
    """The same for a log, before it is labelled."""
    c_folder: Path | None = None
    """The folder of its C files, if that is not firmware/lib/estimators/<name>. It holds cw_<name>.h."""
    io_parts: tuple[str, ...] = ()
    """The optional parts of firmware/lib/io that a gauge with it gets, by their headers' names without the .h."""
    state: Struct | None = None
    """The members of `cw_<name>`, which its C header defines and `cw_gauge` holds."""
    indices: Mapping[str, int] = field(default_factory=dict)
    """The members of its state that pick an element of an array, and the most that each can be."""
    start: Callable[[Model[Parameters], State], None] | None = None
    """What cw_gauge_init() does to a state of zeros. In C, cw_<name>_start()."""
    accepts: Callable[[Model[Parameters], State, str, int], bool] | None = None
    """Whether setting the saved value of that name can take effect. In C, cw_<name>_accepts()."""
    changed: Callable[[Model[Parameters], State, str], None] | None = None
    """Takes up the saved value of that name after a set, or all of them if RESTORED. In C, cw_<name>_changed()."""
    networks: tuple[str, ...] = ()
    """Names of the networks that its model may have. Each becomes a function pointer in its C config."""
    error: Callable[[Model[Parameters]], float | None] = lambda model: None
    """On the data held out, for `tune` to make small."""
    tunable: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The settings that `tune` varies unless it is told others, and their ranges."""
    infers_seldom: bool = False
    """Its networks are compiled to be a little smaller and a little slower."""
    sizes: Callable[[Model[Parameters]], Mapping[str, int]] = lambda model: {}
    """Lengths of arrays in its C state and inputs. Each becomes a macro, CW_<name>."""
    make_room: Callable[[Model[Parameters], Log], Model[Parameters]] = lambda model, log: model
    """The same model, with sizes that are large enough for the log."""
    usual: Callable[[Model[Parameters]], Readings] = lambda model: {}
    """Plausible readings for its cell under a light load. Those of a later estimator replace an earlier one's."""
    exercise: Callable[[Model[Parameters], Script], None] = lambda model, script: None
    """Adds steps that take it through its work, for the self-test and for `profile`."""
    as_fed: Callable[[Model[Parameters], Readings], Readings] | None = None
    """The reverse of `enter`: what the gauge must be fed for its other estimators to see these readings."""
    presentation: Presentation = field(default_factory=Presentation)
    """Its scoring, its summary lines and its plots."""
    enums: tuple[CEnum, ...] = ()
    """Its flags and kinds. Its generated header, `cw_<name>_config.h`, has them with its parameters' struct."""
    constants_in: str | None = None
    """The package whose `Shared` constants go into that header too: its own `__name__`."""
    sees_pack: bool = False
    """It gets the samples as they were fed, whatever `enter` makes of them. The recorder leaves its inputs out."""
    uses_cluster: bool = False
    """Its fitting can be shared out over the workers of `Training.cluster`."""
    fits_ocv_alone: bool = False
    """It can be fitted with no logs, from the cell's table of OCV."""
    topology: Callable[[Settings], tuple[int, int]] | None = None
    """The cells in series and in parallel that it states. `train` brings a pack's logs down to one cell with them."""


FULL_CENTIPERCENT: Shared[int] = 10_000
"""The SOC of a full cell, in hundredths of a percent."""
SOC = Output(
    "soc_centipercent",
    "int16_t",
    (Column("SOC / %", 100),),
    "The state of charge in hundredths of a percent, from 0 to 10000. It is -1 while unknown.",
    unknown=-1,
)
SOC_FLAGS = Output(
    "soc_flags", "uint8_t", (Column("SOC Flags / 1"),), "The CW_SOC_ flags that apply to this estimate, or 0 for none."
)
CAPACITY = Output(
    "capacity_uAh",
    "int32_t",
    (Column("Capacity / Ah", 10**6),),
    "The charge that one cell holds from full to empty, in microamp-hours. It is -1 while unknown.",
    unknown=-1,
)
"""These are declared here because estimators compete to own them, and scoring looks for them."""


def soc_fraction(centipercent: Ints) -> Floats:
    """A gauge's SOC output as a fraction; NaN where it is unknown."""
    return np.where(centipercent == SOC.unknown, np.nan, centipercent / FULL_CENTIPERCENT)
