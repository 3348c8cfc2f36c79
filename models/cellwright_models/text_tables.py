"""Lays out rows of text in columns."""

from collections.abc import Iterator, Sequence


def table(rows: Sequence[Sequence[str]], numeric: bool = False) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        aligned = (
            cell.rjust(width) if numeric else cell.ljust(width) for cell, width in zip(cells, widths[1:], strict=True)
        )
        yield "  ".join(["", label.ljust(widths[0]), *aligned]).rstrip()
