"""The two ways in which Cellwright says no."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(Exception):
    """Bad input or a missing tool. The message is one line: the place, the cause and the way out."""


class CheckError(Exception):
    """A check could not go on because two things that must agree do not."""


@contextmanager
def missing_extra(job: str, extra: str = "train") -> Iterator[None]:
    """Around the import of a library that is in one of the extras."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{job} needs {error.name}. In Cellwright's folder, run: pip install '.[{extra}]'") from None
