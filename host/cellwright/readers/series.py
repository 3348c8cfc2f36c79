"""Reads one column of numbers with no time, as an hourly series of a pack's spread."""

import re

import numpy as np
import polars as pl
import webencodings

from cellwright.readers.columns import Column, split_unit
from cellwright.readers.containers import Member
from cellwright.readers.formats import PLAIN
from cellwright.readers.header import is_number
from cellwright.readers.limits import check_limit
from cellwright.readers.numbers import MOST_TEXT_SHARE, NO_VALUE, decimal_mark, parse_numbers
from cellwright.readers.quantities import KNOWN_UNITS, key_of
from cellwright.readers.repairs import counted, mend_readings, typical
from cellwright.readers.units import conversion
from cellwright_models.errors import InputError
from cellwright_models.logs.log import Log
from cellwright_models.logs.options import LogOptions

MOST_BYTES, HEAD_BYTES, LEAST_ROWS, LOOKED_AT = 2**24, 2**14, 3, 200
HIGHEST_IN_VOLTS = 0.3
PADDING = ' \t";,'


def series_log(member: Member, options: LogOptions, is_alone: bool) -> Log | None:
    """None if the file is anything else. One without a header must be given by itself, and not in a folder."""
    with member.path.open("rb") as file:
        head = webencodings.decode(file.read(HEAD_BYTES), "utf-8")[0]
    first = [line.strip(PADDING) for line in head.splitlines()[:LOOKED_AT]]
    start = next((row for row, line in enumerate(first) if _is_one_number(line)), len(first))
    titles, below = list(filter(None, first[:start])), [line for line in first[start:] if not re.match(NO_VALUE, line)]
    if len(below) < LEAST_ROWS or sum(map(_is_one_number, below)) < 0.9 * len(below):
        return None
    has_units = len(titles) > 1 and key_of(titles[-1]) in KNOWN_UNITS
    header = f"{titles[-2]} [{key_of(titles[-1])}]" if has_units else "".join(titles[-1:])
    column = Column(0, header, *split_unit(header))
    units = [column.unit_as(alias, "spread") for alias in PLAIN.columns["spread"].split()]
    is_named = any(unit is not None for unit in units) or "spread" in options.columns
    if not is_named and (header or not is_alone):
        return None

    check_limit(member.path.stat().st_size, MOST_BYTES, "bytes")
    text = webencodings.decode(member.path.read_bytes(), "utf-8")[0]
    lines = pl.Series(text.rstrip(PADDING + "\r\n").splitlines()[start:]).str.strip_chars(PADDING)
    parsed, garbled = parse_numbers(lines, options.decimal or decimal_mark(below, is_text=True))
    raw = parsed.to_numpy(writable=True)
    if garbled.sum() > max(MOST_TEXT_SHARE * len(lines), 1) or np.isnan(raw).all():
        raise InputError("its one column is not all numbers. Keep units in the header.")
    unit = options.units.get("spread") or next(filter(None, units), column.unit)
    unit = unit or ("mV" if typical(raw) > HIGHEST_IN_VOLTS else "V")
    notes = [f"one column with no time: taken as a pack's spread in {unit}, for {counted(len(raw), 'hour')} in a row"]
    spread_v = mend_readings("spread", raw, *conversion("spread", header, unit), notes)
    missing = np.full(len(raw), np.nan)
    origin = {"format": "an hourly series", "spread": f"its one column in {unit}"}
    return Log(
        member.name,
        3600 * np.arange(len(raw), dtype=np.float64),
        missing,
        missing,
        missing,
        None,
        tuple(notes),
        {"spread": spread_v},
        origin,
    )


def _is_one_number(line: str) -> bool:
    return is_number(line) and line.count(",") + line.count(".") <= 1 and " " not in line
