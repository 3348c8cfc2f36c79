"""`--report`: one self-contained page for a design review."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from cellwright.output_files import Kind, Outputs

SIGN = b'<!DOCTYPE html><meta name="generator" content="Cellwright">'
REPORT = Kind("a report", lambda line: SIGN in line)


def claim_page(outputs: Outputs, path: str | Path | None) -> Callable[..., None]:
    """Refuses a bad path before the work. It gives a function of a page's name in `contents`, and its arguments.

    With no path that does nothing, and nothing that a page needs is imported.
    """
    staged = outputs.file(path, REPORT)

    def write(name: str, *arguments: Any) -> None:
        if staged:
            from cellwright.pages import contents, page

            staged.write(page.render(getattr(contents, name)(*arguments)).encode())

    return write
