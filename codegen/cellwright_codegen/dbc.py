"""A DBC file for the frames of cw_can.c and cw_soc_inverter.c."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellwright_models.gauge.registry import Layout

FIRST_ID, FRAME_BITS, NODE = 0x600, 64, "Gauge"
INVERTER_PART = "cw_soc_inverter"
ALARMS = {
    "high_voltage": 1,
    "low_voltage": 2,
    "high_temperature": 3,
    "low_temperature": 4,
    "discharge_current": 7,
    "charge_current": 8,
    "internal": 11,
}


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
_REQUESTS = {"full_charge": 3, "charge_now": 5, "discharge_enable": 6, "charge_enable": 7}
_ALARMS = [
    Signal(f"{kind}_{name}", start + bit, 1)
    for kind, start in (("protect", 0), ("warn", 16))
    for name, bit in ALARMS.items()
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
