"""What the reproductions share in filling their tables."""

import numpy as np

from cellwright_hil.boards import find_board


def medians(row: dict[str, list[float]]) -> dict[str, float]:
    return {column: float(np.median(values)) for column, values in row.items()}


def result_source(board: str | None) -> str:
    return f"firmware on {board}, {find_board(board).runs_on}" if board else "Python reference"
