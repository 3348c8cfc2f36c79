"""What a page holds, and how it is written. Users' text goes into the HTML, escaped, and never into a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from cellwright.pages import SIGN


@dataclass(frozen=True)
class Section:
    title: str
    note: str = ""
    table: Sequence[Sequence[str]] = ()
    """Its first row is the header."""
    lines: Sequence[str] = ()
    plots: Sequence[dict[str, Any]] = ()


@dataclass(frozen=True)
class Page:
    verdict: str
    passed: bool | None
    """None for a job that is no check."""
    summary: Sequence[str]
    sections: Sequence[Section]


def render(page: Page) -> str:
    from plotly.offline import get_plotlyjs

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True
    )
    body = templates.get_template("page.html").render(page=page, plotly=get_plotlyjs(), version=version("cellwright"))
    # A file's name may hold bytes that are no text.
    return SIGN.decode() + "\n" + body.encode(errors="replace").decode()
