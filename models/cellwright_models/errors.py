"""The two ways in which Cellwright says no."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class InputError(Exception):
    """Bad input or a missing tool. The message is one line: the place, the cause and the way out."""


class CheckError(Exception):
    """A check could not go on because two things that must agree do not."""


def check_format(stored: object, newest: int, kind: str, place: object) -> None:
    """Call it before the rest of a stored table is read, as a newer format may hold anything. No `format` means 1."""
    version = stored.get("format", 1) if isinstance(stored, Mapping) else 1
    if isinstance(version, int) and version > newest:
        raise InputError(f"{place}: {kind} format {version} is newer than {newest}. Upgrade Cellwright.")
    if version not in range(1, newest + 1):
        raise InputError(f"{place}: format {version!r} is no {kind} format. The newest is the number {newest}.")


@contextmanager
def missing_extra(job: str, extra: str = "train") -> Iterator[None]:
    """Around the import of a library that is in one of the extras."""
    try:
        yield
    except ImportError as error:
        raise InputError(f"{job} needs {error.name}. In Cellwright's folder, run: pip install '.[{extra}]'") from None
