"""The voltage model's settings, and its integer parameters. A C-rate is a current over the rated capacity."""

import enum
import itertools
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Pointed, Table

NETWORK = "generator"
SOC_BITS: Shared[int] = 30
"""The fraction bits of SOC."""
C_RATE_BITS: Shared[int] = 20
"""The fraction bits of a C-rate."""
CHARGE_GAIN_BITS: Shared[int] = 44
"""The fraction bits of charge_gain."""
INPUT_GAIN_BITS: Shared[int] = 20
"""The fraction bits of the gains of the network's inputs."""
OUTPUT_GAIN_BITS: Shared[int] = 8
"""The fraction bits of output_gain."""
LAG_GAIN_BITS: Shared[int] = 16
"""The fraction bits of a lag's gain, and of the way from one knot to the next."""
WHOLE_GAIN: Shared[int] = 1 << LAG_GAIN_BITS
"""The gain of a lag that takes its target at once."""
MISMATCH_BITS: Shared[int] = 16
"""The fraction bits of the model mismatch, which is the innovation's running magnitude in sigmas."""
KNOT_BITS = 5
KNOTS: Shared[int] = 2**KNOT_BITS + 1
"""The number of evenly spaced SOCs at which the OCV is tabled."""
PART_BITS: Shared[int] = SOC_BITS - KNOT_BITS
"""The bits of SOC between two knots."""
LARGEST_C_RATE: Shared[int] = 64 << C_RATE_BITS
"""A C-rate is limited to this, which is 64C, either way."""
LAGS_S = (3, 12, 60, 300, 1500, 60)
"""The time constants of the C-rate's lags. The last lag is of its magnitude."""
LAGS_MS: Shared[tuple[int, ...]] = tuple(1000 * lag_s for lag_s in LAGS_S)
"""The time constants of the C-rate's lags, in milliseconds. The last lag is of its magnitude."""
LAGS: Shared[int] = len(LAGS_S)
"""The number of lags."""
QUICK_MS: Shared[int] = LAGS_MS[0]
"""The time constant with which the model's polarisation follows its target, in milliseconds."""
INPUTS: Shared[int] = 2 + LAGS
"""The number of the network's inputs: SOC, the temperature and the lags."""
GAINS: Shared[int] = 8
"""The number of resistances that the network gives. Its last output, after those, is the sigma of its voltage."""
VOLTS_PER_OUTPUT, LEAST_SIGMA_V = 0.1, 0.002
LEAST_SIGMA_UV: Shared[int] = round(1e6 * LEAST_SIGMA_V)
"""The sigma of the model's voltage is at least this many microvolts."""
AHEAD_S = 10
"""The state of power (SOP) is for a current that is held this long."""


class Flag(enum.IntFlag):
    """The bits of soc_flags."""

    HELD = 1
    """The voltage or the current is missing or impossible, so the estimate is the one from before."""
    OUT_OF_RANGE = 2
    """The temperature or the current is beyond those of training."""
    SETTLING = 4
    """The gauge started only minutes ago."""
    MODEL_MISMATCH = 8
    """The voltage has been far from the model's for minutes."""
    UNLIKE_ITSELF = MODEL_MISMATCH
    """The earlier name of CW_SOC_MODEL_MISMATCH."""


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
    """The currents that the cell's data sheet allows at one temperature."""

    mdegC: int = Field(ge=-100_000, le=150_000)
    """The temperature, in thousandths of a degree Celsius."""
    charge_uA: int = Field(ge=0, le=READING_LIMIT)
    """The largest charging current, in microamps."""
    discharge_uA: int = Field(ge=0, le=READING_LIMIT)
    """The largest discharging current, in microamps. It is 0 or more."""


class Limits(Table):
    """What the state of power (SOP) must respect."""

    table: Annotated[tuple[Allowed, ...], Pointed("cw_qgan_allowed", "rows"), Field(max_length=32)]
    """The allowed currents by rising temperature. With no rows, nothing is allowed."""
    lowest_uV: Int32
    """A discharge must keep the lowest cell above this many microvolts."""
    highest_uV: Int32
    """A charge must keep the highest cell below this many microvolts."""


NO_LIMITS = Limits(table=(), lowest_uV=0, highest_uV=0)


class Parameters(Table):
    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    """The rated capacity of one cell, in microamp-hours."""
    charge_gain: int = Field(ge=1, lt=2**31)
    """The SOC that one microamp-hour adds, in Q44: 2^44 over the capacity."""
    charge_uV: Int32
    """The charge voltage, in microvolts."""
    lowest_uV: Int32
    """A voltage below this, in microvolts, is impossible."""
    highest_uV: Int32
    """A voltage above this, in microvolts, is impossible."""
    largest_uA: Int32
    """A current beyond this either way, in microamps, is impossible."""
    seen_uA: int = Field(ge=0, le=READING_LIMIT)
    """The largest current that training covered, in microamps."""
    coldest_mdegC: Int32
    """The lowest temperature that training covered, in thousandths of a degree Celsius. If it had no temperatures,
    this is above hottest_mdegC."""
    hottest_mdegC: Int32
    """The highest temperature that training covered, in thousandths of a degree Celsius."""
    usual_rates: tuple[Int32, Int32]
    """The mean C-rate of the training runs and its mean magnitude, in Q20."""
    middles: Annotated[tuple[Int32, ...], Field(min_length=INPUTS, max_length=INPUTS)]
    """The value of each input that the network sees as 0, in that input's unit."""
    gains: Annotated[tuple[Int32, ...], Field(min_length=INPUTS, max_length=INPUTS)]
    """An input less its middle, times this in Q20, is the network's count."""
    reaches: Annotated[
        tuple[Annotated[int, Field(ge=0, lt=2**15), InC("int16_t")], ...], Field(min_length=INPUTS, max_length=INPUTS)
    ]
    """The network's count of each input is limited to this, either way."""
    output_gain: int = Field(ge=0, lt=2**23)
    """The microvolts for each count of the network's outputs, in Q8."""
    ocv_uV: Annotated[tuple[Annotated[int, Field(ge=0, le=8_000_000)], ...], Field(min_length=KNOTS, max_length=KNOTS)]
    """The open-circuit voltage (OCV) in microvolts, at even steps of SOC from 0 to 1."""
    most_misfit: int = Field(ge=1, lt=2**31)
    """A running magnitude of the innovation above this, in Q16 sigmas, is a model mismatch."""
    limits: Limits
    """What the current limits must respect."""
