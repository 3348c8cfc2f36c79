"""The forecaster's settings, and its integer parameters.

Members forecast a departure from the pack's own level, as a share of that level in Q12. A gauge therefore follows a
pack whose spread has doubled, and suits other packs than the one that it was trained on.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from cellwright_models.settings import Int16, Int32, Table

HORIZONS, ONE = 24, 4096
MEMBERS = ("last hour", "last few hours", "time of day", "time of day and last hour", "ARMA", "network")
NETWORK = "forecaster"

Kind = Literal["blend", "ar", "ma", "arma", "gru", "lstm"]
ByHorizon = Annotated[tuple[Int16, ...], Field(min_length=HORIZONS, max_length=HORIZONS)]


def _shares(weights: tuple[int, ...]) -> tuple[int, ...]:
    if len(weights) != len(MEMBERS) or min(weights) < 0 or sum(weights) > ONE:
        raise ValueError("each member needs a weight of 0 or more, and they sum to at most 4096")
    return weights


Weights = Annotated[tuple[int, ...], AfterValidator(_shares)]


class Settings(Table):
    model: Kind = "blend"
    limit_mv: float = Field(default=100, ge=0.1, le=1500)
    ar_order: int = Field(default=4, ge=1, lt=HORIZONS)
    ma_order: int = Field(default=4, ge=1, lt=HORIZONS)
    units: int = Field(default=8, ge=1, le=64)
    precision: Literal["auto", "int8", "16x8"] = "auto"
    steps: int = Field(default=600, ge=1, le=100_000)


class Arma(Table):
    response: ByHorizon
    """What a surprise adds to each later hour, in Q12."""
    lags: ByHorizon
    """The autoregression's coefficients, in Q12."""


class Feed(Table):
    """How the network is fed and read. Gains are in Q8, and the output's in Q16."""

    inputs: Literal[0, 3, 7]
    spread_gain: Int32
    load_gain: Int32
    centre_gain: Int32
    centre_mV: Int16
    output_gain: Int32
    output_zero_point: Int16
    state_zero_points: Annotated[tuple[Int16, ...], Field(min_length=4, max_length=4)]
    state_stride: int = Field(ge=0, le=64)


NO_ARMA = Arma(response=(0,) * HORIZONS, lags=(0,) * HORIZONS)
NO_FEED = Feed.model_validate(dict.fromkeys(Feed.model_fields, 0) | {"state_zero_points": (0,) * 4})


class Parameters(Table):
    limit: int = Field(ge=1, le=15_000)
    level: int = Field(ge=0, le=15_000 << 8)
    """In Q8 counts. It is used if `level_hours` is 0."""
    level_hours: int = Field(ge=0, le=255)
    """The observed hours that the level is a mean of."""
    arma: Arma
    feed: Feed
    weights: Annotated[tuple[Weights, ...], Field(min_length=HORIZONS, max_length=HORIZONS)]
    """For each horizon and member. What they leave of 1 goes to the level."""
    error: int = Field(ge=0, le=ONE)
    """The usual error of the next hour's forecast as a share of it, until the gauge has seen its own."""
    below: ByHorizon
    above: ByHorizon
    """The interval's ends, in Q8 such errors."""
