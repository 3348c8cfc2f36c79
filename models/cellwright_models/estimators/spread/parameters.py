"""The forecaster's settings, and its integer parameters.

Members forecast a departure from the pack's own level, as a share of that level in Q12. A gauge therefore follows a
pack whose spread has doubled, and suits other packs than the one that it was trained on.
"""

import enum
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cellwright_models.in_c import InC, Shared
from cellwright_models.settings import Int16, Int32, Table

HORIZONS: Shared[int] = 24
"""The number of hours that are forecast."""
DEPARTURE_BITS: Shared[int] = 12
"""The fraction bits of departures, of the blend's weights and of the ARMA model."""
LEVEL_BITS: Shared[int] = 8
"""The fraction bits of a level, and those that the running error has beyond a departure's."""
GAIN_BITS: Shared[int] = 8
"""The fraction bits of the gains of the network's inputs, and of the interval's ends."""
OUTPUT_GAIN_BITS: Shared[int] = 16
"""The fraction bits of the gain of the network's output."""
ONE: Shared[int] = 1 << DEPARTURE_BITS
"""A departure as large as the level itself: 1 in Q12."""


class Member(enum.IntEnum):
    """The forecasts that are blended, as columns of the weights."""

    LAST = 0
    """The last observed hour goes on."""
    RECENT = 1
    """The mean of the last few observed hours goes on."""
    TIME_OF_DAY = 2
    """Each hour is as it usually is at that time of day."""
    TIME_OF_DAY_AND_LAST = 3
    """Each hour differs from its usual value by as much as the last observed one did."""
    ARMA = 4
    """The autoregressive moving-average model."""
    NETWORK = 5
    """The recurrent network."""


MEMBERS = ("last hour", "last few hours", "time of day", "time of day and last hour", "ARMA", "network")
"""The name in scores of each `Member`."""
MEMBER_COUNT: Shared[int] = len(Member)
"""The number of forecasts that are blended."""
NETWORK = "forecaster"

Kind = Literal["blend", "ar", "ma", "arma", "gru", "lstm"]
ByHorizon = Annotated[tuple[Int16, ...], Field(min_length=HORIZONS, max_length=HORIZONS)]


def _shares(weights: tuple[int, ...]) -> tuple[int, ...]:
    if min(weights) < 0 or sum(weights) > ONE:
        raise ValueError("each member needs a weight of 0 or more, and they sum to at most 4096")
    return weights


Weights = Annotated[tuple[Int16, ...], Field(min_length=MEMBER_COUNT, max_length=MEMBER_COUNT), AfterValidator(_shares)]


class Settings(Table):
    model: Kind = "blend"
    limit_mv: float = Field(default=100, ge=0.1, le=1500)
    ar_order: int = Field(default=4, ge=1, lt=HORIZONS)
    ma_order: int = Field(default=4, ge=1, lt=HORIZONS)
    units: int = Field(default=8, ge=1, le=64)
    precision: Literal["auto", "int8", "16x8"] = "auto"
    steps: int = Field(default=600, ge=1, le=100_000)


class Arma(Table):
    """An autoregressive moving-average (ARMA) model of the departures."""

    response: ByHorizon
    """The impulse response: what an innovation of 1 adds to each later hour, in Q12."""
    lags: ByHorizon
    """The autoregression's coefficients, in Q12."""


class Feed(Table):
    """How the network is fed and read."""

    spread_gain: Int32
    """A departure times this, in Q8, is the network's input."""
    load_gain: Int32
    """The hour's mean load times this, in Q8, is the network's input."""
    centre_gain: Int32
    """A typical cell's millivolts above centre_mV times this, in Q8, is the network's input."""
    output_gain: Int32
    """The departure for each count of the network's output, in Q16."""
    centre_mV: Int16
    """A typical cell's voltage in training, in millivolts."""
    output_zero_point: Int16
    """The count of the network's output that stands for 0."""
    state_zero_points: Annotated[tuple[Int16, ...], Field(min_length=4, max_length=4)]
    """The count that stands for 0 in each of the network's recurrent states."""
    inputs: Annotated[Literal[0, 3, 7], InC("uint8_t")]
    """The number of the network's inputs, or 0 if there is no network."""
    state_stride: Annotated[int, InC("uint8_t")] = Field(ge=0, le=64)
    """The number of elements from one recurrent state to the next."""


NO_ARMA = Arma(response=(0,) * HORIZONS, lags=(0,) * HORIZONS)
NO_FEED = Feed.model_validate(dict.fromkeys(Feed.model_fields, 0) | {"state_zero_points": (0,) * 4})


class Parameters(Table):
    level: int = Field(ge=0, le=15_000 << LEVEL_BITS)
    """The pack's level of spread, in Q8 tenths of a millivolt. It is used only if level_hours is 0."""
    limit: Annotated[int, InC("int16_t")] = Field(ge=1, le=15_000)
    """The spread to warn of, in tenths of a millivolt."""
    level_hours: Annotated[int, InC("int16_t")] = Field(ge=0, le=255)
    """The number of observed hours that the level is a mean of, or 0 for a fixed level."""
    error: Annotated[int, InC("int16_t")] = Field(ge=0, le=ONE)
    """The usual relative error of the next hour's forecast in Q12, until the gauge has seen its own."""
    arma: Arma
    """The ARMA member of the blend."""
    weights: Annotated[tuple[Weights, ...], Field(min_length=HORIZONS, max_length=HORIZONS)]
    """The weight of each member at each horizon, in Q12. What a row leaves of 1 goes to the level."""
    below: ByHorizon
    """The low end of the interval at each horizon, as a multiple of the usual error in Q8."""
    above: ByHorizon
    """The high end of the interval at each horizon, as a multiple of the usual error in Q8."""
    feed: Feed
    """The scaling of the network member of the blend."""
