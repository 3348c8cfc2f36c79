"""Plots as plain data. The host draws them. NaN is a value that is not known, and is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cellwright_models.arrays import Floats

Role = Literal["estimate", "measurement", "highlight"]
"""It decides the colour."""


@dataclass(frozen=True, eq=False)
class Line:
    name: str
    x: Floats
    y: Floats
    role: Role = "estimate"
    is_hidden: bool = False
    """It is drawn only after a click on its name."""


@dataclass(frozen=True, eq=False)
class Dots:
    name: str
    x: Floats
    y: Floats
    role: Role = "highlight"


@dataclass(frozen=True, eq=False)
class Band:
    name: str
    x: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Bars:
    name: str
    x: Sequence[float] | Sequence[str]
    y: Floats


Trace = Line | Dots | Band | Bars


@dataclass(frozen=True)
class Plot:
    """Its titles and names are not escaped, so they must hold no text from a user's file."""

    x_title: str
    y_title: str
    traces: Sequence[Trace]
    reach: float | None = None
    """How far the y axis runs to either side of 0, at first."""
