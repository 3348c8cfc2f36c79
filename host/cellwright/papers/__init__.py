"""`cellwright reproduce`: a paper's figures beside ours."""

from cellwright.arguments import Progress, silent
from cellwright.papers import event_capacity, ffbpn
from cellwright.papers.tables import Reproduction
from cellwright_models.errors import InputError

PAPERS = {"ffbpn": ffbpn.reproduce, "event-capacity": event_capacity.reproduce}


def reproduce(paper: str, *, board: str | None = None, progress: Progress = silent) -> Reproduction:
    """With a `board`, the integer results come from its firmware and not from the Python reference."""
    if paper not in PAPERS:
        raise InputError(f"no paper is called {paper!r}. Choose among {', '.join(PAPERS)}.")
    return PAPERS[paper](board, progress)
