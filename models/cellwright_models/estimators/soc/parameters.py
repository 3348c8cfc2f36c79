"""The SOC gauge's constants, as the chip has them. Shares of full charge are in Q24, and rates in Q24 an hour."""

import enum
from collections import namedtuple
from typing import Annotated, Any

from pydantic import Field

from cellwright_models.fixed.input_scaling import InputScaling
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Table

NETWORK = "soc"
FEATURES = 16
ONE = 2**24

Count = Annotated[int, Field(ge=0, lt=2**15)]
Reading = Annotated[int, Field(ge=0, le=READING_LIMIT)]
Gain = Annotated[int, Field(ge=0, lt=2**31)]


class Flag(enum.IntFlag):
    BAD_READING = 1
    OUT_OF_RANGE = 2
    STUCK = 4
    TIME_BREAK = 8
    FULL = 16
    EMPTY = 32
    REST = 64
    CORRECTED = 128
    UNVALIDATED = 256


class CellLimits(Table):
    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    charge_gain: Gain
    """Q44 of full charge for each microamp-hour."""
    lowest_uV: Reading
    highest_uV: Reading
    largest_uA: Reading
    voltage_shift: int = Field(ge=1, le=20)
    """A possible reading, shifted right by this, fits 15 bits: its count."""
    current_shift: int = Field(ge=1, le=20)
    rate_gain: Gain
    """The rate for one count of current."""
    full_count: Count
    empty_count: Count
    tail_rate: int = Field(ge=0, le=ONE)
    reserve_centipercent: int = Field(ge=0, le=5000)
    """The SOC at which the cut-off is usually met."""
    uses_temperature: bool
    needs_temperature: bool
    """Its logs had one, so a missing one is a fault."""
    coldest_mdegC: Int32
    """From here on, what the gauge was validated under: temperatures, a two-minute load, and the distance from that."""
    hottest_mdegC: Int32
    sustained_rate: Int32
    changing_rate: Int32


class Tuning(Table):
    noise_log2: int = Field(ge=-2560, le=2560)
    """Q8. It is added to the logarithm of the observer's variance."""
    offset_variance: int = Field(ge=1, lt=2**31)
    """Q40, of the offset as a rate, before anything is known of it."""
    sigma_gain: Count
    """Q8, like the rest: what sigma, the offset's doubt, the dispute and the offset add to the bound."""
    offset_gain: Count
    dispute_gain: Count
    sensor_gain: Count


class Parameters(Table):
    cell: CellLimits
    tuning: Tuning
    inputs: Annotated[tuple[InputScaling, ...], Field(min_length=FEATURES, max_length=FEATURES)]
    output_gain: Gain
    """Q32 for each count of the network's outputs."""


# The same, in a form that numba can take.
Cell = namedtuple("Cell", CellLimits.model_fields)  # type: ignore[misc]
Gains = namedtuple("Gains", Tuning.model_fields)  # type: ignore[misc]


def as_tuple(table: CellLimits | Tuning) -> Any:
    return (Cell if isinstance(table, CellLimits) else Gains)(*map(int, table.model_dump().values()))
