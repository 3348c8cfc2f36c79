"""What a page holds, and how it is written. Users' text goes into the HTML, escaped, and never into a plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import jinja2

from cellwright.report.plotly_json import figure
from cellwright_models.gauge.presentation import Section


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
    body = templates.get_template("page.html").render(
        page=page, figure=figure, plotly=get_plotlyjs(), version=version("cellwright")
    )
    # A file's name may hold bytes that are no text.
    return body.encode(errors="replace").decode()
