"""The SOC gauge's constants, as the chip has them. Shares of full charge are in Q24, and rates in Q24 an hour."""

import enum
from collections import namedtuple
from typing import Annotated, Any

from pydantic import Field

from cellwright_models.fixed.input_scaling import InputScaling
from cellwright_models.in_c import InC, Shared
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Table

NETWORK = "soc"
FEATURES: Shared[int] = 16
"""The number of the observer's inputs."""
ONE: Shared[int] = 2**24
"""An SOC of 100 %, or a C-rate of 1: 1 in Q24."""

Count = Annotated[int, Field(ge=0, lt=2**15)]
Reading = Annotated[int, Field(ge=0, le=READING_LIMIT)]
Gain = Annotated[int, Field(ge=0, lt=2**31)]


class Flag(enum.IntFlag):
    """The bits of soc_flags. A flag lasts until the next frame ends, about ten seconds, or for as long as its cause."""

    BAD_READING = 1
    """A reading was missing or impossible."""
    OUT_OF_RANGE = 2
    """The cell's state lies outside those seen in training."""
    STUCK = 4
    """The voltage or the current stays the same while the other shows that it should not."""
    TIME_BREAK = 8
    """There was a gap, a sleep or a step back of the tick."""
    FULL = 16
    """The cell is full."""
    EMPTY = 32
    """The cell is empty."""
    REST = 64
    """The cell is at rest."""
    CORRECTED = 128
    """The voltage ruled out the coulomb count, which started again."""
    UNVALIDATED = 256
    """No real log had this load or temperature."""


class CellLimits(Table):
    """The cell's ratings, the scaling of its readings, and the conditions that the gauge was validated under."""

    c_name = "cw_soc_cell"

    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    """The rated capacity of one cell, in microamp-hours."""
    charge_gain: Gain
    """The SOC that one microamp-hour adds, in Q44: 2^44 over the capacity."""
    lowest_uV: Reading
    """A voltage below this, in microvolts, is impossible."""
    highest_uV: Reading
    """A voltage above this, in microvolts, is impossible."""
    largest_uA: Reading
    """A current beyond this either way, in microamps, is impossible."""
    voltage_shift: Annotated[int, InC("uint8_t")] = Field(ge=1, le=20)
    """A possible voltage, shifted right by this many bits, is its count, which fits 15 bits."""
    current_shift: Annotated[int, InC("uint8_t")] = Field(ge=1, le=20)
    """A possible current, shifted right by this many bits, is its count, which fits 15 bits."""
    rate_gain: Gain
    """The C-rate for one count of current, in Q24."""
    full_count: Count
    """The voltage at the end of a full charge, in counts."""
    empty_count: Count
    """The cut-off voltage, in counts."""
    tail_rate: int = Field(ge=0, le=ONE)
    """A charge that tapers below this C-rate, in Q24, is a full one."""
    reserve_centipercent: int = Field(ge=0, le=5000)
    """The SOC at which the cut-off is usually met, in hundredths of a percent."""
    uses_temperature: bool
    """Whether the observer reads the temperature."""
    needs_temperature: bool
    """Whether its logs had a temperature, so that a missing one is a fault."""
    coldest_mdegC: Int32
    """The lowest validated temperature, in thousandths of a degree Celsius."""
    hottest_mdegC: Int32
    """The highest validated temperature, in thousandths of a degree Celsius."""
    sustained_rate: Int32
    """The largest validated two-minute load, as a C-rate in Q24."""
    changing_rate: Int32
    """The largest validated distance of the load from its two-minute mean, as a C-rate in Q24."""


class Tuning(Table):
    """The filter's noise, and what makes up its error bound."""

    noise_log2: int = Field(ge=-2560, le=2560)
    """It is added to the base-2 logarithm of the observer's variance, in Q8."""
    offset_variance: int = Field(ge=1, lt=2**31)
    """The variance of the current sensor's offset as a C-rate, in Q40, before anything is known of it."""
    sigma_gain: Count
    """The weight in the error bound of SOC's sigma, in Q8."""
    offset_gain: Count
    """The weight in the error bound of the offset's uncertainty, in Q8."""
    sensor_gain: Count
    """The weight in the error bound of the offset itself, in Q8."""
    dispute_gain: Count
    """The weight in the error bound of the filtered innovation, in Q8."""


class Parameters(Table):
    cell: CellLimits
    """What is known of the cell."""
    tuning: Tuning
    """The tuning of the filter."""
    inputs: Annotated[tuple[InputScaling, ...], Field(min_length=FEATURES, max_length=FEATURES)]
    """The scaling of each of the observer's inputs."""
    output_gain: Gain
    """The value of each count of the network's outputs, in Q32."""


# The same, in a form that numba can take.
Cell = namedtuple("Cell", CellLimits.model_fields)  # type: ignore[misc]
Gains = namedtuple("Gains", Tuning.model_fields)  # type: ignore[misc]


def as_tuple(table: CellLimits | Tuning) -> Any:
    return (Cell if isinstance(table, CellLimits) else Gains)(*map(int, table.model_dump().values()))
