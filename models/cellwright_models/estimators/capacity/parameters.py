"""The capacity estimator's constants, as the chip has them. A share is of the rated capacity, or of full, in Q16."""

import enum
from collections import namedtuple
from typing import Annotated, Any

from pydantic import Field

from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Pointed, Table

ONE = 2**16
SEGMENTS, MOST_WINDOWS = 4, 3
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
    UNFAMILIAR = 1
    FROM_WINDOW = 2
    FROM_COUNT = 4


class Ratings(Table):
    rated_uAh: int = Field(ge=30_000, le=1_600_000_000)
    per_uAh: Int32
    """Q44 of the rated capacity."""
    lowest_uV: Reading
    highest_uV: Reading
    largest_uA: Reading
    full_uV: Reading
    empty_uV: Reading


class Seen(Table):
    """What the training logs showed."""

    coldest_mdegC: Reading
    hottest_mdegC: Reading
    heaviest_uA: Reading
    usual_uA: Reading
    """Under a load that differs from this by a quarter, the SOC at the empty voltage is less sure."""
    empty_soc: Share
    empty_sigma: Sigma
    drift: Sigma
    """How much less sure the capacity is after a tenth of a cycle."""


class Segment(Table):
    weight: int = Field(ge=0, le=2**19)
    least: Share
    most: Share


class Window(Table):
    first_uV: Reading
    step_uV: Reading
    """From each level to the next. It is negative in a discharge."""
    least_uA: Reading
    most_uA: Reading
    coldest_mdegC: Reading
    hottest_mdegC: Reading
    intercept: int = Field(ge=-(2**28), le=2**28)
    sigma: Sigma
    segments: Annotated[tuple[Segment, ...], Field(min_length=SEGMENTS, max_length=SEGMENTS)]


class RestPoint(Table):
    voltage_uV: Reading
    soc: Share
    sigma: Sigma
    """From here to the next point."""


class Parameters(Table):
    cell: Ratings
    seen: Seen
    windows: Annotated[
        tuple[Window, ...], Pointed("cw_capacity_window", "window_count"), Field(max_length=MOST_WINDOWS)
    ]
    windows_id: int = Field(ge=0, lt=2**16)
    """What a cell has taught about one set of windows says nothing of another."""
    rest_points: Annotated[
        tuple[RestPoint, ...], Pointed("cw_capacity_rest_point", "rest_point_count"), Field(max_length=255)
    ]


# The same, in a form that numba can take.
Limits = namedtuple("Limits", [*Ratings.model_fields, *Seen.model_fields])  # type: ignore[misc]


def as_limits(parameters: Parameters) -> Any:
    return Limits(**parameters.cell.model_dump(), **parameters.seen.model_dump())
