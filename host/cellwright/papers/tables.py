"""What a reproduction gives."""

from dataclasses import dataclass, field

import numpy as np

from cellwright_hil.boards import find_board


@dataclass(frozen=True)
class ResultTable:
    title: str
    rows: dict[str, dict[str, float]]
    """For each row's label, the figure under each column's."""
    decimals: dict[str, int] = field(default_factory=dict)
    """For the columns that are not shown to five."""


@dataclass(frozen=True)
class Reproduction:
    paper: str
    tables: dict[str, ResultTable]
    notes: tuple[str, ...]


def medians(row: dict[str, list[float]]) -> dict[str, float]:
    return {column: float(np.median(values)) for column, values in row.items()}


def result_source(board: str | None) -> str:
    return f"firmware on {board}, {find_board(board).runs_on}" if board else "Python reference"
