"""Decides which column of a header holds each quantity, and in what unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cellwright.readers.formats import FORMATS, PLAIN, Format
from cellwright.readers.quantities import KNOWN_UNITS, QUANTITIES, key_of
from cellwright_models.errors import InputError
from cellwright_models.logs.options import LogOptions

NEEDED = ("time", "voltage", "current")
# Ways to set a unit apart from a name. The last two count only if what they leave is a unit that we know.
_STATED = (r"(?P<name>.+?) / (?P<unit>.+)", r"(?P<name>.*)[(\[](?P<unit>[^()\[\]]+)[)\]](?P<rest>[\W_]*\d*)")
_APPENDED = (r"(?P<name>[^/]+)/(?P<unit>.+)", r"(?P<name>.+?)(?:[_ ]in)?[_ ,]+(?P<unit>[^_ ]+)")


@dataclass(frozen=True)
class Column:
    index: int
    header: str
    name: str
    unit: str | None

    def unit_as(self, alias: str, quantity: str) -> str | None:
        """If the column goes by `alias`, its unit, or "" if it states none."""
        units, whole = QUANTITIES[quantity].units, key_of(self.header)
        if whole == alias:
            return alias if alias in ("millis", "micros", "ms", "seconds", "volts", "amps") else ""
        if self.name == alias and not (self.unit in KNOWN_UNITS and self.unit not in units):
            return self.unit
        run_on = whole.removeprefix(alias)
        return run_on if run_on != whole and run_on != "1" and run_on in units else None


@dataclass(frozen=True)
class Binding:
    format: Format
    header: list[Column]
    columns: dict[str, Column]
    cells: list[Column]

    @property
    def missing(self) -> list[str]:
        """A pack's cell voltages, or their spread, make a log by themselves."""
        is_pack = self.cells or "spread" in self.columns or {"lowest_cell", "highest_cell"} <= self.columns.keys()
        return [quantity for quantity in NEEDED[: 1 if is_pack else 3] if quantity not in self.columns]


@lru_cache(maxsize=4096)
def split_unit(header: str) -> tuple[str, str | None]:
    for pattern in (*_STATED, *_APPENDED):
        if match := re.fullmatch(pattern, header):
            name, unit = key_of(match["name"] + match.groupdict().get("rest", "")), key_of(match["unit"])
            if pattern in _STATED or unit in KNOWN_UNITS:
                return name, unit or None
    return key_of(header), None


def bind(headers: Sequence[str], options: LogOptions, hints: LogOptions) -> tuple[Binding, LogOptions]:
    """Also returns the hints that apply: they are for unknown tables that have the columns which they name."""
    header = [
        Column(i, text, *split_unit(text)) for i, text in enumerate(" ".join(each.split())[:200] for each in headers)
    ]
    names = {name for each in header for name in (each.name, key_of(each.header), f"{each.name}/{each.unit}")}
    known = next((each for each in FORMATS if any(names.issuperset(mark.split()) for mark in each.marks)), PLAIN)
    if known is not PLAIN or not all(_named(header, text) for text in hints.columns.values()):
        hints = LogOptions()

    columns: dict[str, Column] = {}
    for quantity, text in (hints.columns | options.columns).items():
        if column := _named(header, text):
            columns[quantity] = column
    if len({column.index for column in columns.values()}) < len(columns):
        raise InputError("one column is named for two quantities. Correct --column.")
    absent = options.columns.keys() - columns.keys()
    for quantity in (each for each in QUANTITIES if each in known.columns and each not in {*columns, *absent}):
        free = [column for column in header if column.index not in {each.index for each in columns.values()}]
        if column := _by_alias(free, quantity, known.columns[quantity].split()):
            columns[quantity] = column

    cells = _cells([each for each in header if each.index not in {column.index for column in columns.values()}], known)
    for quantity in (*NEEDED, "temperature") if known is PLAIN else ("temperature",):
        used = {each.index for each in (*columns.values(), *cells)}
        fitting = [each for each in header if each.unit in QUANTITIES[quantity].units and each.index not in used]
        if len(fitting) == 1 and quantity not in {*columns, *absent}:
            columns[quantity] = fitting[0]
    return Binding(known, header, columns, cells), hints


def check_options(options: LogOptions) -> None:
    for quantity in (*options.columns, *options.units):
        if quantity not in QUANTITIES:
            raise InputError(f"no quantity is called {quantity!r}. Choose among {', '.join(QUANTITIES)}.")


def _named(header: Sequence[Column], text: str) -> Column | None:
    matches = [each for each in header if each.header == text.strip()]
    matches = matches or [each for each in header if key_of(text) and key_of(text) in (key_of(each.header), each.name)]
    if not matches and text.isdecimal() and 1 <= int(text) <= len(header):
        return header[int(text) - 1]
    return matches[0] if len(matches) == 1 else None


def _by_alias(header: Sequence[Column], quantity: str, aliases: Sequence[str]) -> Column | None:
    for alias in aliases:
        units = ((each, each.unit_as(alias, quantity)) for each in header if key_of(each.header).startswith(alias))
        found = [replace(each, unit=unit or None) for each, unit in units if unit is not None]
        found = found or [each for each in header if each.name == alias and each.unit_as(alias, quantity)]
        if found:
            # Two of one name leave a needed quantity to the user.
            return None if len(found) > 1 and quantity in NEEDED else found[0]
    return None


def _cells(header: Sequence[Column], known: Format) -> list[Column]:
    """Two or more columns, numbered without a break from 0 or 1."""
    numbered = {
        int(match[1]): each for each in header if known.cells and (match := re.fullmatch(known.cells, each.name))
    }
    whole = len(numbered) > 1 and min(numbered) <= 1 and max(numbered) - min(numbered) == len(numbered) - 1
    return [numbered[number] for number in sorted(numbered)] if whole else []
