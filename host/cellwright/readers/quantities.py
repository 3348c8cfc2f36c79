"""What a log's columns can hold, and the units that they come in."""

import re
from dataclasses import dataclass
from functools import lru_cache

Conversion = tuple[float, float]
"""The factor, and then the offset, that bring a value to our unit."""


def _units(spellings: dict[str, float | Conversion]) -> dict[str, Conversion]:
    return {
        name: conversion if isinstance(conversion, tuple) else (conversion, 0.0)
        for names, conversion in spellings.items()
        for name in names.split()
    }


TIME = _units(
    {
        "s sec secs second seconds hms hhmmss hminsms hmsms": 1,
        "ms msec millis milliseconds": 1e-3,
        "us micros microseconds": 1e-6,
        "ns": 1e-9,
        "min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": 86_400,
    }
)
VOLTAGE = _units({"v volt volts vdc": 1, "mv millivolt millivolts": 1e-3, "uv": 1e-6, "kv": 1e3})
CURRENT = _units({"a amp amps ampere amperes": 1, "ma milliamp milliamps": 1e-3, "ua": 1e-6, "ka": 1e3})
TEMPERATURE = _units(
    {
        "degc c oc celsius degreesc": 1,
        "mdegc": 1e-3,
        "k kelvin": (1, -273.15),
        "degf f fahrenheit": (5 / 9, -160 / 9),
    }
)
CHARGE = _units({"ah": 1, "mah": 1e-3, "uah": 1e-6})
SPEED = _units({"kmh kph": 1, "ms": 3.6, "mph": 1.609344})
DISTANCE = _units({"km": 1, "mi miles": 1.609344})
NUMBER = _units({"1": 1})
PERCENT = _units({"percent pct": 1})
KNOWN_UNITS = {*TIME, *VOLTAGE, *CURRENT, *TEMPERATURE, *CHARGE, *SPEED, *DISTANCE, *PERCENT}


@dataclass(frozen=True)
class Quantity:
    units: dict[str, Conversion]
    """The first is ours. A quantity with none is text."""
    label: str | None = None
    """Its header in the Battery Data Format, or in that format's style."""
    possible: tuple[float, float] = (-1e18, 1e18)
    """A value that is not strictly between these is a placeholder."""


_CELL_V, _DEGC = (1.5, 4.9), (-80, 150)
QUANTITIES = {
    "time": Quantity(TIME, "Test Time / s"),
    "voltage": Quantity(VOLTAGE, "Voltage / V", (-10, 2000)),
    "current": Quantity(CURRENT, "Current / A", (-5000, 5000)),
    "lowest_temperature": Quantity(TEMPERATURE, "Lowest Temperature / degC", (-40, 150)),
    "highest_temperature": Quantity(TEMPERATURE, "Highest Temperature / degC", (-40, 150)),
    "ambient_temperature": Quantity(TEMPERATURE, "Ambient Temperature / degC", _DEGC),
    "temperature": Quantity(TEMPERATURE, "Surface Temperature T1 / degC", _DEGC),
    "unix_time": Quantity(TIME, "Unix Time / s"),
    "cycle": Quantity(NUMBER, "Cycle Count / 1"),
    "step": Quantity(NUMBER, "Step Index / 1"),
    "net_capacity": Quantity(CHARGE, "Net Capacity / Ah"),
    "charge_capacity": Quantity(CHARGE),
    "discharge_capacity": Quantity(CHARGE),
    "step_capacity": Quantity(CHARGE),
    "lowest_cell": Quantity(VOLTAGE, "Lowest Cell Voltage / V", _CELL_V),
    "highest_cell": Quantity(VOLTAGE, "Highest Cell Voltage / V", _CELL_V),
    "spread": Quantity(VOLTAGE, "Cell Voltage Spread / V", (-1e-9, 1.5)),
    "speed": Quantity(SPEED, "Speed / km/h", (-1, 400)),
    "odometer": Quantity(DISTANCE, "Odometer / km", (0, 1e7)),
    "reported_soc": Quantity(PERCENT, "Reported SOC / %", (-0.5, 100.5)),
    "charging": Quantity(NUMBER, "Charging / 1"),
    "balancing": Quantity(NUMBER, "Balancing / 1"),
    "monitor_count": Quantity(CHARGE, "Monitor Count / Ah"),
    "direction": Quantity({}),
    "date": Quantity({}),
    "cell_voltages": Quantity(VOLTAGE, "Cell Voltage {} / V", _CELL_V),
}


@lru_cache(maxsize=2**14)
def key_of(text: str) -> str:
    """A name or unit without case, spaces or punctuation. A sign that did not decode, before an A, was a micro."""
    text = re.sub(r"[\u03bc\ufffd](?=[av]h?\b)", "u", text.casefold()).replace("%", "percent")
    return re.sub(r"[\W_\u00ba]", "", text.replace("\u2103", "c"))
