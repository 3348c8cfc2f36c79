"""A DBC file for the frames of cw_can.c and cw_soc_inverter.c."""

import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellwright_models.gauge.registry import Layout
from cellwright_models.in_c import Shared

FIRST_ID: Shared[int] = 0x600
"""The CAN identifier of frame 0. Those of the others follow it."""
FRAME_BITS, NODE = 64, "Gauge"
INVERTER_PART = "cw_soc_inverter"


class Alarm(enum.IntFlag):
    """For the `protections` and `warnings` that an inverter is sent."""

    HIGH_VOLTAGE = 1 << 1
    """A cell or the pack is over its voltage."""
    LOW_VOLTAGE = 1 << 2
    """A cell or the pack is under its voltage."""
    HIGH_TEMPERATURE = 1 << 3
    """The pack is too hot."""
    LOW_TEMPERATURE = 1 << 4
    """The pack is too cold."""
    DISCHARGE_CURRENT = 1 << 7
    """The discharge current is too high."""
    CHARGE_CURRENT = 1 << 8
    """The charge current is too high."""
    INTERNAL = 1 << 11
    """The battery has a fault of its own."""


class Request(enum.IntFlag):
    """For the `requests` that an inverter is sent."""

    FULL_CHARGE = 1 << 3
    """The pack should be charged to full when that is convenient."""
    CHARGE_NOW = 1 << 5
    """The pack should be charged at once."""


class Enable(enum.IntFlag):
    """The other bits in the byte of requests."""

    DISCHARGE_ENABLE = 1 << 6
    """The inverter may discharge the pack."""
    CHARGE_ENABLE = 1 << 7
    """The inverter may charge the pack."""


def _bits(*kinds: type[enum.IntFlag]) -> dict[str, int]:
    """Each flag's place, by its signal's name."""
    return {name.lower(): flag.bit_length() - 1 for kind in kinds for name, flag in kind.__members__.items()}


@dataclass(frozen=True)
class Signal:
    name: str
    start: int
    bits: int
    unit: str = ""
    counts_per_unit: int = 1
    signed: bool = False
    unknown: int | None = None


@dataclass(frozen=True)
class Frame:
    id: int
    name: str
    size: int
    signals: list[Signal]


_LIMITS = {"charge_voltage": "V", "charge_current": "A", "discharge_current": "A", "discharge_voltage": "V"}
_READINGS = {"voltage": ("V", 100), "current": ("A", 10), "temperature": ("degC", 10)}
_REQUESTS = _bits(Request, Enable)
_ALARMS = [
    Signal(f"{kind}_{name}", start + bit, 1)
    for kind, start in (("protect", 0), ("warn", 16))
    for name, bit in _bits(Alarm).items()
]
INVERTER = (
    Frame(0x351, "Limits", 8, [Signal(name, 16 * i, 16, unit, 10) for i, (name, unit) in enumerate(_LIMITS.items())]),
    Frame(0x355, "State", 4, [Signal("soc", 0, 16, "%"), Signal("health", 16, 16, "%")]),
    Frame(0x356, "Readings", 6, [Signal(name, 16 * i, 16, *_READINGS[name], True) for i, name in enumerate(_READINGS)]),
    Frame(0x359, "Alarms", 7, [*_ALARMS, Signal("modules", 32, 8)]),
    Frame(0x35C, "Requests", 2, [Signal(name, bit, 1) for name, bit in _REQUESTS.items()]),
    Frame(0x35E, "Maker", 8, [Signal("maker", 0, 64)]),
)


def _estimates(layout: Layout) -> Iterator[Frame]:
    """Outputs fill the frames in order, each at its own width. A signal is named after its CSV column."""
    frames: list[list[Signal]] = []
    used = FRAME_BITS
    for output in layout.outputs:
        kind = np.dtype(output.ctype[:-2])
        for column in output.columns:
            if used + 8 * kind.itemsize > FRAME_BITS:
                frames, used = [*frames, []], 0
            label, _, unit = column.label.partition(" / ")
            scale = ("" if unit == "1" else unit, column.counts_per_unit, kind.kind == "i")
            frames[-1].append(
                Signal(re.sub(r"\W+", "_", label.lower()), used, 8 * kind.itemsize, *scale, output.unknown)
            )
            used += 8 * kind.itemsize
    for number, signals in enumerate(frames):
        yield Frame(FIRST_ID + number, f"Estimates{number}", (signals[-1].start + signals[-1].bits) // 8, signals)


def write_dbc(layout: Layout) -> str:
    has_inverter = any(INVERTER_PART in each.io_parts for each in layout.estimators)
    lines, names = ['VERSION ""', "", "NS_ :", "", "BS_:", "", f"BU_: {NODE}"], []
    for frame in (*INVERTER * has_inverter, *_estimates(layout)):
        lines += ["", f"BO_ {frame.id} {frame.name}: {frame.size} {NODE}"]
        for each in frame.signals:
            place, factor = f"{each.start}|{each.bits}@1{'-' if each.signed else '+'}", 1 / each.counts_per_unit
            lines.append(f' SG_ {each.name} : {place} ({factor:g},0) [0|0] "{each.unit}" Vector__XXX')
            if each.unknown is not None:
                names.append(f'VAL_ {frame.id} {each.name} {each.unknown} "unknown" ;')
    return "\n".join([*lines, "", *names, ""])
