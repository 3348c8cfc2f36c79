"""A product's settings, in a recipe and on the chip, and what the pack needs to know of its cell."""

import enum
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.errors import InputError
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Int32, Table

ONE = 2**24
SOCS = np.array(
    [
        -300,
        0,
        100,
        200,
        350,
        500,
        750,
        1000,
        1500,
        2000,
        3000,
        4000,
        5000,
        6000,
        7000,
        8000,
        9000,
        9500,
        9750,
        9900,
        10_000,
    ]
)
"""In centipercent: those at which the rested voltage is tabled."""
SOC_COUNT: Shared[int] = len(SOCS)
"""The number of SOCs at which the OCV is tabled."""
DEGREES: Shared[int] = 6
"""The number of temperatures at which the drop under load is tabled."""
COLDEST_MDEGC, STEP_BITS = -24_576, 14
"""The first of those temperatures. They are 2^14 millidegrees apart."""
LARGEST_PACK_UAH = 1_600_000_000


class Flag(enum.IntFlag):
    """The bits of pack_flags."""

    MISMATCH = 1
    """The voltages rule out the settings or the gauge's cell."""
    BAD_SETTINGS = 2
    """cw_gauge_configure() refused the settings, so there are no estimates."""
    FULL_CHARGE_NEEDED = 4
    """The error bound is 5 points or more, and there was no full charge in the last week."""
    COUNT_RESET = 8
    """The AFE's coulomb count could not be used for this sample."""


class Settings(Table):
    """Voltages of a cell, and currents of the pack. A true reading is (reading - offset) * gain."""

    series: int = Field(ge=1, le=400)
    parallel: int = Field(default=1, ge=1, le=1000)
    charge_voltage_v: float = Field(gt=0, le=5)
    cutoff_voltage_v: float = Field(gt=0, le=5)
    tail_current_a: float | None = Field(default=None, gt=0, le=2000)
    reserve: float = Field(default=0, ge=0, le=0.5)
    added_resistance_ohm: float = Field(default=0, ge=0, le=1.9)
    drain_a: float = Field(default=0, ge=0, le=1)
    voltage_gain: float = Field(default=1, ge=0.8, le=1.2)
    voltage_offset_v: float = Field(default=0, ge=-100, le=100)
    current_gain: float = Field(default=1, ge=0.8, le=1.2)
    current_offset_a: float = Field(default=0, ge=-100, le=100)
    temperature_offset_degc: float = Field(default=0, ge=-50, le=50)


class Product(Table):
    """The settings of a product, for cw_gauge_configure(). A true reading is (reading - offset) * (1 + gain / 10^6)."""

    c_name = "cw_pack_settings"

    series: int = Field(ge=1, le=400)
    """The number of cells in series, from 1 to 400."""
    parallel: int = Field(ge=1, le=1000)
    """The number of cells in parallel, from 1 to 1000."""
    charge_uV: Int32
    """The charge voltage of one cell, in microvolts."""
    cutoff_uV: Int32
    """The cut-off voltage of one cell, in microvolts."""
    tail_uA: Int32
    """A charge is full once the pack's current tapers below this, in microamps."""
    reserve_centipercent: Int32
    """The charge that is held back, in hundredths of a percent: the display shows 0 with this much left."""
    added_uOhm: Int32
    """The resistance between the cells and where the pack's voltage is measured, in micro-ohms."""
    drain_uA: Int32
    """The pack's standby drain that the current sensor does not see, in microamps."""
    voltage_gain_ppm: Int32
    """The correction of the voltage's gain in parts per million, within 26 % either way."""
    voltage_offset_uV: Int32
    """The offset of the voltage reading in microvolts, within 134 V either way."""
    current_gain_ppm: Int32
    """The correction of the current's gain in parts per million, within 26 % either way."""
    current_offset_uA: Int32
    """The offset of the current reading in microamps, within 134 A either way."""
    temperature_offset_mdegC: Int32
    """The offset of the temperature reading in thousandths of a degree Celsius, within 65 degrees either way."""


class Parameters(Table):
    settings: Product
    """The settings that cw_gauge_init() starts with."""
    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    """The rated capacity of one cell, in microamp-hours."""
    charge_gain: Int32
    """The SOC that one microamp-hour adds, in Q44: 2^44 over the capacity."""
    lowest_uV: Int32
    """The lowest cut-off that the settings may have, in microvolts: the cell's own, with a little to spare."""
    highest_uV: Int32
    """The highest charge voltage that the settings may have, in microvolts: the cell's own, with a little to spare."""
    rested_uV: Annotated[tuple[Int32, ...], Field(min_length=SOC_COUNT, max_length=SOC_COUNT)]
    """The open-circuit voltage (OCV) at each tabled SOC, in microvolts."""
    drops_uV: Annotated[tuple[Int32, ...], Field(min_length=DEGREES, max_length=DEGREES)]
    """The DC resistance at each tabled temperature, as the drop in microvolts after some seconds at 1C."""

    def soc_at(self, voltage_uV: Ints) -> Ints:
        return along(np.array(self.rested_uV), SOCS, voltage_uV)

    def voltage_at(self, soc: Ints) -> Ints:
        return along(SOCS, np.array(self.rested_uV), soc)


@compiled
def along(xs: Ints, ys: Ints, x: Any) -> Any:
    """On straight lines between the points, and level beyond them. It takes one number or an array."""
    x = np.minimum(np.maximum(x, xs[0]), xs[-1])
    k = np.maximum(np.searchsorted(xs, x), 1)
    return ys[k - 1] + (ys[k] - ys[k - 1]) * (x - xs[k - 1]) // (xs[k] - xs[k - 1])


def check(parameters: Parameters) -> None:
    """The chip refuses the same settings."""
    product, rested_uV = parameters.settings, dict(zip(SOCS.tolist(), parameters.rested_uV, strict=True))
    pack_uAh = parameters.capacity_uAh * product.parallel

    def between(name: str, value: int, low: int, high: int, unit: str, why: str) -> None:
        if not low <= value <= high:
            allowed = f"from {low / 1e6:.4g} to {high / 1e6:.4g} {unit}"
            raise InputError(f"the pack's {name} of {value / 1e6:g} {unit} must be {allowed}{why}.")

    why = ", for this gauge's cell. It is for one cell, and of the same chemistry"
    between("capacity", pack_uAh, 0, LARGEST_PACK_UAH, "Ah", "")
    between("charge_voltage_v", product.charge_uV, rested_uV[7000], parameters.highest_uV, "V", why)
    between("cutoff_voltage_v", product.cutoff_uV, parameters.lowest_uV, rested_uV[3000], "V", why)
    between("tail_current_a", product.tail_uA, 1, pack_uAh // 2, "A", "")
    between("drain_a", product.drain_uA, 0, pack_uAh // 64, "A", "")
