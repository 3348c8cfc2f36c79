"""Finds the header among a sheet's first rows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cellwright.readers.columns import Binding, bind, split_unit
from cellwright.readers.quantities import KNOWN_UNITS, key_of
from cellwright.readers.sheets import Sheet
from cellwright_models.errors import InputError
from cellwright_models.logs.options import LogOptions

# So many rows of numbers in a run are the data, and no header comes after them.
DATA_RUN = 30
SAMPLE_ROWS = 300
_NUMBER = re.compile(r"\s*[-+\u2212]?(\d+[ '\u00a0\u202f](?=\d{3}))*[\d.,]*\d[\d.,]*(e[-+]?\d+)?\s*", re.IGNORECASE)


class NotALogError(InputError):
    """The file is no table of readings at all. In a folder or an archive, it is passed over."""


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    binding: Binding
    hints: LogOptions
    first_row: int
    sample: Sequence[Sequence[str]]
    """The first rows of data."""


def is_number(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER.fullmatch(cell) is not None


def find_header(readings: Iterable[Sheet], options: LogOptions, hints: LogOptions) -> Header:
    """`readings` are the ways to split one file. The first row that names all that a log needs is the header."""
    nearest: tuple[tuple[int, ...], Binding, bool] | None = None
    for sheet in readings:
        for headers, first_row, above_numbers in _candidates(sheet.rows):
            binding, applied = bind(headers, options, hints)
            unmet = [quantity for quantity in options.columns if quantity not in binding.columns]
            if not binding.missing and not unmet:
                return Header(sheet, binding, applied, first_row, sheet.rows[first_row : first_row + SAMPLE_ROWS])
            rank = (-len(binding.missing + unmet), above_numbers, sum(map(bool, headers)))
            if nearest is None or rank > nearest[0]:
                nearest = (rank, binding, above_numbers)
    if nearest is None or not nearest[2]:
        raise NotALogError("it is empty, or has no table of time, voltage and current.")

    binding = nearest[1]
    listed = ", ".join(repr(each.header[:40]) for each in binding.header[:20] if each.header) or "columns without names"
    for quantity, text in options.columns.items():
        if quantity not in binding.columns:
            raise InputError(f"{text!r} does not name exactly one of {listed}. Correct --column {quantity}.")
    quantity, used = binding.missing[0], {each.index for each in binding.columns.values()}
    spare = next((each.header or str(each.index + 1) for each in binding.header if each.index not in used), "NAME")
    error = NotALogError if len(binding.missing) > 1 else InputError
    raise error(f"no single {quantity} column among {listed}. Name it, as in --column {quantity}={spare!r}.")


def _candidates(rows: Sequence[Sequence[str]]) -> Iterable[tuple[Sequence[str], int, bool]]:
    """Each row that could be a header, with the row at which its data starts, and whether that is numbers."""
    run, seen_data = 0, False
    for number, row in enumerate(rows):
        if sum(1 for cell in row if cell.strip()) < 2:
            continue
        if _is_data(row):
            if not seen_data:
                yield [""] * len(row), number, True
            run, seen_data = run + 1, True
            if run > DATA_RUN:
                return
            continue
        run, below = 0, rows[number + 1 : number + 5]
        above_numbers = any(map(_is_data, below))
        if below and not _is_data(below[0]) and sum(key_of(cell) in KNOWN_UNITS for cell in below[0]) >= 2:
            units = [*(cell.strip(" ()[]") for cell in below[0]), *[""] * len(row)]
            yield (
                [
                    f"{name} [{unit}]" if unit and not split_unit(name.strip())[1] else name
                    for name, unit in zip(row, units, strict=False)
                ],
                number + 2,
                above_numbers,
            )
        yield row, number + 1, above_numbers


def _is_data(row: Sequence[str]) -> bool:
    numbers = sum(map(is_number, row))
    return numbers >= 2 and 4 * numbers >= sum(1 for cell in row if cell.strip())
