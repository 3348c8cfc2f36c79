"""The fleet gauge's settings, and its integer parameters."""

from typing import Annotated

from pydantic import Field

from cellwright_models.settings import Int16, Int32, Pointed, Table
from cellwright_models.trees.complete import CompleteTrees

TOP, KNOTS, LEAF_BITS = 4095, 17, 4
"""A scaled feature runs from 0 to TOP. Leaves and weights count in sixteenths of a centipercent."""


class Settings(Table):
    flash_kb: float = Field(default=32, ge=8, le=1024)
    voltage_v: tuple[float, float] | None = None
    current_a: tuple[float, float] | None = None
    stack: bool = True
    rounds: int = Field(default=500, ge=1, le=20_000)
    folds: int = Field(default=4, ge=2, le=20)
    most_rows: int = Field(default=500_000, ge=1000)


class Reading(Table):
    """How samples are cleaned, and how the voltage at rest is found. None of it comes from the SOC label."""

    lowest_uV: Int32
    highest_uV: Int32
    lowest_uA: Int32
    highest_uA: Int32
    full_uV: Int32
    """A charge that reaches this voltage is a full one."""
    cell_gain: int = Field(ge=1, lt=2**31)
    """From the pack's voltage to a cell's, in Q24."""
    from_extremes: bool
    """The pack's voltage is so coarse that midway between the lowest and highest cell is better."""
    resistances: tuple[Int32, Int32, Int32]
    """For the current and its two quicker lags, in Q16 milliohms."""


class Term(Table):
    """One feature of the model, scaled to 0 to TOP over the range that training saw."""

    low: Int32
    gain: int = Field(ge=0, lt=2**31)
    """In Q24."""
    weight: Int32
    """In Q12."""
    usual: int = Field(ge=0, le=TOP)
    """Stands in while it is missing, in the weighted sum only."""
    feature: int = Field(ge=0, lt=25)


class Parameters(Table):
    reading: Reading
    terms: Annotated[tuple[Term, ...], Pointed("cw_fleet_term", "term_count"), Field(min_length=1, max_length=25)]
    """The first is the voltage at rest."""
    curve: Annotated[tuple[Int16, ...], Field(min_length=KNOTS, max_length=KNOTS)]
    """Centipercent at even steps of the first term."""
    trees: CompleteTrees
