"""Loads the columns that a header binds, and turns their cells into numbers."""

import functools
import mmap
import operator
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from cellwright.readers.columns import NEEDED, Column
from cellwright.readers.header import Header, is_number
from cellwright.readers.limits import check_size
from cellwright.readers.numbers import MOST_TEXT_SHARE, decimal_mark, parse_numbers
from cellwright.readers.repairs import counted
from cellwright.readers.sheets import TextSheet
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError


@dataclass(frozen=True)
class Cells:
    numbers: dict[int, Floats]
    """By the column's index. They may be changed in place."""
    texts: dict[int, pl.Series]


def load_cells(header: Header, decimal: str | None, notes: list[str]) -> Cells:
    binding, width = header.binding, len(header.binding.header)
    indent = next(each.index for each in binding.header if each.header) if binding.format.nested else 0
    sample = [row for row in header.sample if any(row) and not any(row[:indent])]
    if overlong := next((row for row in sample if any(cell.strip() for cell in row[width:])), None):
        raise InputError(
            f"a row has {len(overlong)} values under {width} headers. If commas are both the separator and the "
            "decimal mark, export it with semicolons."
        )

    def cells_of(column: Column) -> list[str]:
        return [row[column.index] for row in sample if column.index < len(row) and row[column.index].strip()]

    time = binding.columns["time"]
    as_text = {"direction", "date"} | (
        {"time"} if 2 * sum(map(is_number, cells_of(time))) < len(cells_of(time)) else set()
    )
    numeric = [column for quantity, column in binding.columns.items() if quantity not in as_text] + binding.cells
    needed = [column for quantity, column in binding.columns.items() if quantity in NEEDED]
    decimal = decimal or decimal_mark(
        (cell for each in numeric for cell in cells_of(each)), isinstance(header.sheet, TextSheet)
    )

    textual = [*range(indent), *(each.index for quantity, each in binding.columns.items() if quantity in as_text)]
    check_size(header.sheet.height, len(numeric) + len(textual))

    def gather(typed: bool) -> Cells:
        kinds = {each.index: typed for each in numeric} | dict.fromkeys(textual, False)
        gathering = _Gathering(
            [each for each in numeric if each.index not in textual],
            needed + binding.cells[:1],
            decimal,
            header.sheet.height,
        )
        for batch in header.sheet.batches(header.first_row, width, kinds, decimal):
            gathering.add(batch.filter(pl.col(str(i)).fill_null("") == "" for i in range(indent)) if indent else batch)
        return gathering.finish(textual[indent:], notes)

    with suppress(pl.exceptions.ComputeError):
        return gather(typed=True)
    # Some cell is not a plain number. As text, it can be mended or named.
    return gather(typed=False)


class _Gathering:
    """Copies each batch into place as it is parsed, so that no number is held twice."""

    def __init__(self, numeric: Sequence[Column], needed: Sequence[Column], decimal: str, height: int) -> None:
        self.numeric, self.needed, self.decimal = numeric, needed, decimal
        self.numbers = _reserve(len(numeric), height + height // 4)
        self.texts: list[pl.DataFrame] = []
        self.rows = self.worded = 0
        self.garbled: Counter[Column] = Counter()
        self.first_garbled: dict[Column, tuple[int, str]] = {}

    def add(self, batch: pl.DataFrame) -> None:
        texts = {each: batch[str(each.index)] for each in self.numeric if batch[str(each.index)].dtype == pl.String}
        parsed = {column: parse_numbers(cells, self.decimal) for column, cells in texts.items()}
        batch = batch.with_columns(values for values, _ in parsed.values()) if parsed else batch

        # A row with no number at all is an empty line, a comment, or the header again.
        main, kept = [batch[str(column.index)] for column in self.needed], pl.Series([True])
        if any(each.null_count() for each in main):
            filled = (
                each.str.contains(r"\d:\d").fill_null(False) if each.dtype == pl.String else each.is_not_null()
                for each in main
            )
            kept = functools.reduce(operator.or_, filled)
            self.worded += len({row for _, garbled in parsed.values() for row in (garbled & ~kept).arg_true()})
            batch = batch.filter(kept)
        for column, (_, garbled) in parsed.items():
            if len(rows := (garbled & kept).arg_true()):
                self.garbled[column] += len(rows)
                self.first_garbled.setdefault(column, (self.rows + rows[0] + 1, texts[column][rows[0]].strip()[:40]))

        start, self.rows = self.rows, self.rows + len(batch)
        check_size(self.rows, batch.width)
        if self.rows > self.numbers.shape[1]:
            old, self.numbers = self.numbers, _reserve(len(self.numeric), 2 * self.rows)
            self.numbers[:, :start] = old[:, :start]
        for values, column in zip(self.numbers, self.numeric, strict=True):
            values[start : self.rows] = batch[str(column.index)].to_numpy()
        self.texts.append(batch.drop({str(column.index) for column in self.numeric}))

    def finish(self, textual: Sequence[int], notes: list[str]) -> Cells:
        if self.rows == 0:
            raise InputError("the log is empty: it has a header, but no rows.")
        if self.worded:
            notes.append(f"{counted(self.worded, 'line')} of text among the rows skipped")
        for column, (row, example) in self.first_garbled.items():
            count = self.garbled[column]
            if column in self.needed and count > max(MOST_TEXT_SHARE * self.rows, 1):
                raise InputError(
                    f"row {row} of {column.header!r} holds {example!r}, and {count - 1:,} more hold no plain number "
                    "either. Keep units in the header, and a minus in front."
                )
            notes.append(
                f"{counted(count, 'cell')} of {column.header!r} with text, such as {example!r}, kept as missing"
            )
        numbers = {column.index: values[: self.rows] for column, values in zip(self.numeric, self.numbers, strict=True)}
        return Cells(numbers, {i: pl.concat(each[str(i)] for each in self.texts).cast(pl.String) for i in textual})


def _reserve(columns: int, rows: int) -> Floats:
    """Plain pages, which cost nothing until used. NumPy would ask for huge ones, which are slow to get in a VM."""
    pages = mmap.mmap(-1, 8 * max(columns * rows, 1), access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, np.float64, columns * rows).reshape(columns, rows)
