"""`cellwright reproduce`: a paper's figures beside ours."""

import importlib
from pathlib import Path

from cellwright.arguments import LogSource, Progress, as_log, silent
from cellwright.output_files import writing
from cellwright.pages import claim_page
from cellwright.papers.tables import Reproduction
from cellwright.readers import NO_OPTIONS
from cellwright_models.errors import InputError
from cellwright_models.log_options import LogOptions

PAPERS = ("ffbpn", "event-capacity", "spread", "stacking", "qgan")
ON_ANY_LOG = ("spread", "stacking")


def reproduce(
    paper: str,
    log: LogSource | None = None,
    *,
    board: str | None = None,
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> Reproduction:
    """With a `board`, the integer results come from its firmware. A `log` takes the place of the usual data."""
    if paper not in PAPERS:
        raise InputError(f"no paper is called {paper!r}. Choose among {', '.join(PAPERS)}.")
    if log is not None and paper not in ON_ANY_LOG:
        raise InputError(f"{paper} is reproduced on its own data, and takes no log.")
    with writing() as outputs:
        outputs.protect_logs(log)
        write_page = claim_page(outputs, report)
        outputs.protect_logs(supplied := [] if log is None else [as_log(log, options)])
        module = importlib.import_module(f"{__name__}.{paper.replace('-', '_')}")
        result = module.reproduce(board, progress, *supplied)
        write_page("reproduction", result)
    return result
