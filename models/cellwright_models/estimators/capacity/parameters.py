"""The capacity estimator's constants, as the chip has them. A share is of the rated capacity, or of full, in Q16."""

import enum
from collections import namedtuple
from typing import Annotated, Any

from pydantic import Field

from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Pointed, Table

ONE: Shared[int] = 2**16
"""The whole of the rated capacity, or an SOC of 100 %: 1 in Q16."""
SEGMENTS: Shared[int] = 4
"""The number of steps between the levels of a voltage window."""
MOST_WINDOWS: Shared[int] = 3
"""The most voltage windows that a gauge has."""
WEIGHT_BITS = 12
LEAST_SHARE, MOST_SHARE = 3 * ONE // 10, 13 * ONE // 10
"""A capacity outside these is no cell's."""
WORST_SIGMA = 8 * ONE // 100
"""A reading that is less sure than this says too little."""
CAPACITY_SIGMA = "capacity.sigma"
"""Among the estimates, for later estimators. It is no output."""

Reading = Annotated[int, Field(ge=-READING_LIMIT, le=READING_LIMIT)]
Share = Annotated[int, Field(ge=-2 * ONE, le=2 * ONE)]
Sigma = Annotated[int, Field(ge=1, le=ONE // 4)]


class Flag(enum.IntFlag):
    """The bits of capacity_flags."""

    UNFAMILIAR = 1
    """The load or the temperature is unlike those of training."""
    FROM_WINDOW = 2
    """This sample ended a voltage window, which moved the estimate."""
    FROM_COUNT = 4
    """This sample ended a coulomb count between two points of trusted SOC, which moved the estimate."""


class Ratings(Table):
    """The cell's ratings."""

    rated_uAh: int = Field(ge=30_000, le=1_600_000_000)
    """The rated capacity of one cell, in microamp-hours."""
    per_uAh: Int32
    """The fraction of the rated capacity that one microamp-hour is, in Q44."""
    lowest_uV: Reading
    """A voltage below this, in microvolts, is impossible."""
    highest_uV: Reading
    """A voltage above this, in microvolts, is impossible."""
    largest_uA: Reading
    """A current beyond this either way, in microamps, is impossible."""
    full_uV: Reading
    """A charge that tapers at or above this many microvolts is a full one."""
    empty_uV: Reading
    """Capacity is counted down to this voltage, in microvolts."""


class Seen(Table):
    """What the training logs showed."""

    coldest_mdegC: Reading
    """The lowest familiar temperature, in thousandths of a degree Celsius."""
    hottest_mdegC: Reading
    """The highest familiar temperature, in thousandths of a degree Celsius."""
    heaviest_uA: Reading
    """The heaviest familiar load, in microamps."""
    usual_uA: Reading
    """The usual load at the end of a discharge, in microamps. Under one that differs by a quarter, empty_soc is less
    certain."""
    empty_soc: Share
    """The SOC at the empty voltage under the usual load, in Q16."""
    empty_sigma: Sigma
    """The sigma of empty_soc, in Q16."""
    drift: Sigma
    """What a tenth of a cycle adds to the capacity's sigma, in Q16 of the rated capacity."""


class Segment(Table):
    """The part of a voltage window between two neighbouring levels."""

    weight: int = Field(ge=0, le=2**19)
    """The weight of its charge in the capacity, in Q12."""
    least: Share
    """The least charge that is familiar in it, in Q16 of the rated capacity."""
    most: Share
    """The most charge that is familiar in it, in Q16 of the rated capacity."""


class Window(Table):
    """A range of voltage whose charge, under a steady current, gives the capacity."""

    first_uV: Reading
    """The first level, in microvolts."""
    step_uV: Reading
    """From each level to the next, in microvolts. It is negative in a discharge."""
    least_uA: Reading
    """The lowest current at which it applies, in microamps."""
    most_uA: Reading
    """The highest current at which it applies, in microamps."""
    coldest_mdegC: Reading
    """The lowest temperature at which it applies, in thousandths of a degree Celsius."""
    hottest_mdegC: Reading
    """The highest temperature at which it applies, in thousandths of a degree Celsius."""
    intercept: int = Field(ge=-(2**28), le=2**28)
    """The capacity is this plus the segments' weighted charges, in Q16 of the rated capacity."""
    sigma: Sigma
    """The sigma of that capacity, in Q16 of the rated capacity."""
    segments: Annotated[tuple[Segment, ...], Field(min_length=SEGMENTS, max_length=SEGMENTS)]
    """Its segments, in the order in which they are passed."""


class RestPoint(Table):
    """A point of the curve of open-circuit voltage (OCV)."""

    voltage_uV: Reading
    """The OCV, in microvolts."""
    soc: Share
    """The SOC at that OCV, in Q16."""
    sigma: Sigma
    """The sigma of an SOC that is read between this point and the next, in Q16."""


class Parameters(Table):
    cell: Ratings
    """The cell's ratings."""
    seen: Seen
    """What the training logs showed."""
    windows: Annotated[
        tuple[Window, ...], Pointed("cw_capacity_window", "window_count"), Field(max_length=MOST_WINDOWS)
    ]
    """The voltage windows that capacity is read from."""
    rest_points: Annotated[
        tuple[RestPoint, ...], Pointed("cw_capacity_rest_point", "rest_point_count"), Field(max_length=255)
    ]
    """The OCV curve, by rising voltage."""
    windows_id: Annotated[int, InC("uint16_t")] = Field(ge=0, lt=2**16)
    """Identifies these windows, as the biases that a cell has taught for one set say nothing of another."""


# The same, in a form that numba can take.
Limits = namedtuple("Limits", [*Ratings.model_fields, *Seen.model_fields])  # type: ignore[misc]


def as_limits(parameters: Parameters) -> Any:
    return Limits(**parameters.cell.model_dump(), **parameters.seen.model_dump())
