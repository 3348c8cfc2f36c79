"""The fleet gauge's settings, and its integer parameters."""

from typing import Annotated

from pydantic import Field

from cellwright_models.estimators.fleet.columns import Feature
from cellwright_models.in_c import InC, Shared
from cellwright_models.settings import Int16, Int32, Pointed, Table
from cellwright_models.trees.complete import CompleteTrees

FEATURES: Shared[int] = len(Feature)
"""The number of features that a frame gives."""
SCALED_BITS: Shared[int] = 12
"""The bits of a scaled feature."""
TOP: Shared[int] = 2**SCALED_BITS - 1
"""A scaled feature runs from 0 to this."""
GAIN_BITS: Shared[int] = 24
"""The fraction bits of a term's gain, and of cell_gain."""
RESISTANCE_BITS = 16
"""The fraction bits of the resistances, which are in milliohms."""
WEIGHT_BITS: Shared[int] = 12
"""The fraction bits of a term's weight."""
RANK_SHIFT: Shared[int] = SCALED_BITS - 8
"""The trees see a scaled feature shifted right by this, which leaves its top 8 bits."""
KNOT_SHIFT: Shared[int] = SCALED_BITS - 4
"""The first term shifted right by this is its knot of the curve."""
KNOTS = (TOP >> KNOT_SHIFT) + 2
"""The curve has 16 even steps over the range of the first term."""
LEAF_BITS: Shared[int] = 4
"""Leaves and weights count in centipercent with this many fraction bits."""


class Settings(Table):
    flash_kb: float = Field(default=32, ge=8, le=1024)
    voltage_v: tuple[float, float] | None = None
    current_a: tuple[float, float] | None = None
    stack: bool = True
    rounds: int = Field(default=500, ge=1, le=20_000)
    folds: int = Field(default=4, ge=2, le=20)
    most_rows: int = Field(default=500_000, ge=1000)


class Reading(Table):
    """How samples are cleaned, and how the open-circuit voltage (OCV) is found. None of it comes from the SOC label."""

    lowest_uV: Int32
    """A voltage below this, in microvolts, is impossible."""
    highest_uV: Int32
    """A voltage above this, in microvolts, is impossible."""
    lowest_uA: Int32
    """A current below this, in microamps, is impossible."""
    highest_uA: Int32
    """A current above this, in microamps, is impossible."""
    full_uV: Int32
    """A charge that brings the pack to this many microvolts is a full one."""
    cell_gain: int = Field(ge=1, lt=2**31)
    """The pack's voltage times this, in Q24, is a cell's."""
    resistances: tuple[Int32, Int32, Int32]
    """The resistances of a cell's equivalent circuit model (ECM) in Q16 milliohms: for the current, and for its two
    quicker lags."""
    from_extremes: bool
    """The pack's voltage is so coarse that midway between the lowest and highest cell is better."""


class Term(Table):
    """One feature of the model, scaled to 0 to TOP over the range that training saw."""

    low: Int32
    """The value that is scaled to 0, in the feature's own unit."""
    gain: int = Field(ge=0, lt=2**31)
    """What the feature exceeds `low` by, times this in Q24, is the scaled feature."""
    weight: Int32
    """What each count of the scaled feature adds to SOC, in Q12 sixteenths of a centipercent."""
    usual: Annotated[int, InC("int16_t")] = Field(ge=0, le=TOP)
    """The scaled value that stands in while the feature is missing, in the weighted sum only."""
    feature: Annotated[int, InC("uint8_t")] = Field(ge=0, lt=FEATURES)
    """The CW_FEATURE_ that it reads."""


class Parameters(Table):
    reading: Reading
    """How the features are made from samples."""
    terms: Annotated[tuple[Term, ...], Pointed("cw_fleet_term", "term_count"), Field(min_length=1, max_length=FEATURES)]
    """The features that the model uses. The first is the OCV."""
    curve: Annotated[tuple[Int16, ...], Field(min_length=KNOTS, max_length=KNOTS)]
    """SOC in centipercent, at even steps of the first term."""
    trees: CompleteTrees
    """Trees over the terms' top 8 bits, whose leaves are in sixteenths of a centipercent."""
