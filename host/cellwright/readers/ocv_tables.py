"""Reads a table of rested voltage against SOC, from text or a workbook."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from cellwright.readers.containers import Walk, named
from cellwright.readers.quantities import key_of
from cellwright.readers.sheets import HEAD_ROWS, text_sheets, workbook_sheets
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError

DEPTH_NAMES = ("dod", "depth")


def read_ocv_table(source: str | Path) -> list[tuple[float, float]]:
    """Pairs of SOC as a fraction and volts, from empty up. The file has two columns, in any order and either unit."""
    path = Path(source)
    for member in Walk().members(path, path.name, str(path)):
        with named(member.place):
            sheets = (
                list(workbook_sheets(member.path).values())
                if member.kind == "workbook"
                else list(text_sheets(member.path))
            )
            if any(len(sheet.rows) >= HEAD_ROWS for sheet in sheets):
                raise InputError(f"a table of voltages has fewer than {HEAD_ROWS:,} rows. Give a log without --ocv.")
            for sheet in sheets:
                if (numbers := _numbers(sheet.rows)) is not None:
                    is_depth = any(key_of(cell).startswith(DEPTH_NAMES) for row in sheet.rows for cell in row)
                    return _pairs(numbers, is_depth)
    raise InputError(f"{path}: each row under its header needs two numbers, SOC and the rested voltage, and no more.")


def _numbers(rows: Sequence[Sequence[str]]) -> Floats | None:
    """Words beside the numbers are passed over. A first row with one bad number is not taken for the header."""
    filled = [cells for row in rows if (cells := [cell for cell in row if cell.strip()])]
    parsed = (
        pl.Series(cells).str.strip_chars(" \u00a0%").str.replace(",", ".").cast(pl.Float64, strict=False)
        for cells in filled
    )
    values = [each.filter(each.is_finite()).to_list() for each in parsed]
    counts = [len(each) for each in values]
    first = counts.index(2) if 2 in counts else len(counts)
    whole = len(counts) - first >= 2 and set(counts[first:]) == {2} and (first == 0 or counts[first - 1] == 0)
    return np.array(values[first:]) if whole else None


def _pairs(numbers: Floats, is_depth: bool) -> list[tuple[float, float]]:
    # SOC comes near to zero, and a voltage does not.
    soc, voltage = (
        numbers[:, each] for each in np.argsort(numbers.min(axis=0) / np.maximum(numbers.max(axis=0), 1e-9))
    )
    soc = soc / (100 if soc.max() > 2 else 1)
    soc, voltage_v = 1 - soc if is_depth else soc, voltage / (1000 if voltage.max() > 1000 else 1)
    return sorted(zip(soc.round(9).tolist(), voltage_v.round(9).tolist(), strict=True))
