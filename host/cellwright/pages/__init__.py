"""`--report`: one self-contained page for a design review."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cellwright.output_files import replacing_own

SIGN = b'<!DOCTYPE html><meta name="generator" content="Cellwright">'


@contextmanager
def page_at(path: str | Path | None) -> Iterator[Callable[..., None]]:
    """Refuses a bad path before the work. It gives a function of a page's name in `contents`, and its arguments.

    With no path that does nothing, and nothing that a page needs is imported.
    """
    with replacing_own(path, SIGN, "a report") as staged:

        def write(name: str, *arguments: Any) -> None:
            if staged:
                from cellwright.pages import contents, page

                staged.write_text(page.render(getattr(contents, name)(*arguments)), encoding="utf-8")

        yield write
