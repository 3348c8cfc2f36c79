"""The voltage model's settings, and its integer parameters. A rate is a current in capacities an hour."""

import enum
import itertools
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Pointed, Table

NETWORK = "generator"
KNOT_BITS, SOC_BITS, RATE_BITS = 5, 30, 20
KNOTS, LARGEST_RATE = 2**KNOT_BITS + 1, 64
LAGS_S = (3, 12, 60, 300, 1500, 60)
"""Of the rate. The last is of its size."""
INPUTS, GAINS = 2 + len(LAGS_S), 8
"""The network takes SOC, temperature and the lags. It gives GAINS resistances, and then its own usual error."""
VOLTS_PER_OUTPUT, LEAST_SIGMA_V = 0.1, 0.002
AHEAD_S = 10


class Flag(enum.IntFlag):
    HELD = 1
    OUT_OF_RANGE = 2
    SETTLING = 4
    UNLIKE_ITSELF = 8


class Ratings(Table):
    """What the cell's data sheet allows."""

    charge_a: float = Field(ge=0, le=2000)
    discharge_a: float = Field(ge=0, le=2000)
    lowest_v: float = Field(gt=0, le=5)
    highest_v: float = Field(gt=0, le=5)
    temperatures: tuple[tuple[float, float, float], ...] = Field(
        default=((-20, 0, 1), (0, 0, 1), (10, 1, 1), (40, 1, 1), (45, 0, 1), (60, 0, 1)), min_length=2, max_length=32
    )
    """Rows of degC, and the shares of charge_a and of discharge_a that are allowed there."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.lowest_v >= self.highest_v:
            raise ValueError("lowest_v must be below highest_v")
        if any(a[0] + 0.01 > b[0] for a, b in itertools.pairwise(self.temperatures)):
            raise ValueError("the temperatures must rise")
        if not all(
            -100 <= degc <= 150 and min(shares) >= 0 and max(shares) <= 1 for degc, *shares in self.temperatures
        ):
            raise ValueError("a row of temperatures is degC, and then two shares from 0 to 1")
        return self


class Settings(Table):
    layers: Literal["real", "quaternion"] = "real"
    width: int = Field(default=24, ge=8, le=128)
    """Real channels. Quaternion layers take the next multiple of eight."""
    adversarial: float = Field(default=0, ge=0, le=10)
    steps: int = Field(default=6000, ge=50, le=10**6)
    learning_rate: float = Field(default=0.01, gt=0, le=10**6)
    weight_decay: float = Field(default=0.01, ge=0, le=10)
    ratings: Ratings | None = None


class Allowed(Table):
    mdegC: int = Field(ge=-100_000, le=150_000)
    charge_uA: int = Field(ge=0, le=READING_LIMIT)
    discharge_uA: int = Field(ge=0, le=READING_LIMIT)


class Limits(Table):
    table: Annotated[tuple[Allowed, ...], Pointed("cw_qgan_allowed", "rows"), Field(max_length=32)]
    lowest_uV: Int32
    highest_uV: Int32


NO_LIMITS = Limits(table=(), lowest_uV=0, highest_uV=0)


class Parameters(Table):
    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    charge_gain: int = Field(ge=1, lt=2**31)
    """2^44 over the capacity."""
    charge_uV: Int32
    lowest_uV: Int32
    highest_uV: Int32
    largest_uA: Int32
    """Readings beyond these three are impossible."""
    seen_uA: int = Field(ge=0, le=READING_LIMIT)
    coldest_mdegC: Int32
    hottest_mdegC: Int32
    """What training saw. With no temperatures, the coldest is above the hottest."""
    usual_rates: tuple[Int32, Int32]
    """The mean rate of the training runs, and its mean size."""
    middles: Annotated[tuple[Int32, ...], Field(min_length=INPUTS, max_length=INPUTS)]
    gains: Annotated[tuple[Int32, ...], Field(min_length=INPUTS, max_length=INPUTS)]
    reaches: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**15)], ...], Field(min_length=INPUTS, max_length=INPUTS)]
    """An input of the network is its value less its middle, times its gain in Q20, and within its reach."""
    output_gain: int = Field(ge=0, lt=2**23)
    """Microvolts for each count of its outputs, in Q8."""
    ocv_uV: Annotated[tuple[Annotated[int, Field(ge=0, le=8_000_000)], ...], Field(min_length=KNOTS, max_length=KNOTS)]
    most_misfit: int = Field(ge=1, lt=2**31)
    """The running size of the residual, in Q16 usual errors, beyond which the cell is unlike itself."""
    limits: Limits
