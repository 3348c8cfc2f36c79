"""A product's settings, in a recipe and on the chip, and what the pack needs to know of its cell."""

import enum
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.errors import InputError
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
DEGREES, COLDEST_MDEGC, STEP_BITS = 6, -24_576, 14
"""The drop under load is tabled at this many temperatures, 2^14 millidegrees apart."""
LARGEST_PACK_UAH = 1_600_000_000


class Flag(enum.IntFlag):
    MISMATCH = 1
    BAD_SETTINGS = 2
    FULL_CHARGE_NEEDED = 4
    COUNT_RESET = 8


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
    """`cw_pack_settings` in C."""

    series: int = Field(ge=1, le=400)
    parallel: int = Field(ge=1, le=1000)
    charge_uV: Int32
    cutoff_uV: Int32
    tail_uA: Int32
    reserve_centipercent: Int32
    added_uOhm: Int32
    drain_uA: Int32
    voltage_gain_ppm: Int32
    voltage_offset_uV: Int32
    current_gain_ppm: Int32
    current_offset_uA: Int32
    temperature_offset_mdegC: Int32


class Parameters(Table):
    settings: Product
    capacity_uAh: int = Field(ge=20_000, le=READING_LIMIT)
    charge_gain: Int32
    lowest_uV: Int32
    highest_uV: Int32
    """The cell's own cut-off and charge voltage, with a little to spare."""
    rested_uV: Annotated[tuple[Int32, ...], Field(min_length=len(SOCS), max_length=len(SOCS))]
    drops_uV: Annotated[tuple[Int32, ...], Field(min_length=DEGREES, max_length=DEGREES)]
    """After some seconds at 1C."""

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
