"""A disk that fills up, and what a folder holds, for tests that nothing in it changed."""

import resource
from contextlib import contextmanager


@contextmanager
def files_of_at_most(size):
    """Stands in for a full disk, for this process and the programs that it starts."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def snapshot(folder):
    """Hidden files and empty folders count too."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
