"""Recognises a full disk or too little memory, whichever library or program met it, and says so in one line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cellwright_models.errors import InputError

# Polars, torch, XGBoost and compilers give no error number, so the words of the system and their own are what tell.
NO_SPACE = {
    "no space left on device": "the disk is full",
    "not enough space on the disk": "the disk is full",
    "quota exceeded": "the disk quota is used up",
    "file too large": "a file would be larger than the disk or `ulimit -f` allows",
    "file size limit exceeded": "a file would be larger than the disk or `ulimit -f` allows",
    "no usable temporary directory": "no temporary folder has room",
}
NO_MEMORY = (
    "memoryerror",
    "cannot allocate memory",
    "can't allocate memory",
    "not enough memory",
    "out of memory",
    "memory exhausted",
    "bad_alloc",
    "bad allocation",
    "can't start new thread",
    "could not spawn threads",
    "spawn worker thread",
    "panicexception failed to spawn",
    "failed to map segment from shared object",
    "killed signal terminated program",
)
OTHER_PLACE = "TMPDIR or NUMBA_CACHE_DIR"


class ShortageError(InputError):
    """The computer lacks disk space or memory. Nothing is wrong with the input."""


@contextmanager
def naming_shortages(place: object = None, variable: str | None = None) -> Iterator[None]:
    """Turns a shortage in the block into a `ShortageError`, even one that a reader took for a damaged file.

    `place` is what the block writes, and `variable` is the environment variable that moves it, if there is one.
    """
    callers_error = sys.exception()
    try:
        yield
    # A panic in one of the libraries that are written in Rust is no `Exception`.
    except BaseException as raised:
        error: BaseException | None = raised
        while not (error is None or error is callers_error or isinstance(error, ShortageError)):
            if not isinstance(error, InputError):
                check_for_shortage(_words_of(error), place, variable)
            error = error.__cause__ or error.__context__
        raise


def check_for_shortage(said: str, place: object = None, variable: str | None = None) -> None:
    """Raises a `ShortageError` if `said`, which is an error's text or a program's output, tells of one."""
    said = said.lower()
    if cause := next((cause for sign, cause in NO_SPACE.items() if sign in said), None):
        if place is None:
            place, variable = "a temporary or cached file", OTHER_PLACE
        way_out = f"set {variable} to another disk" if variable else "write to another disk"
        raise ShortageError(f"{place} cannot be written, as {cause}. Make room, or {way_out}.") from None
    if any(sign in said for sign in NO_MEMORY):
        raise ShortageError(
            "there is too little memory. Close other programs, allow more, or give fewer or shorter logs."
        ) from None


def _words_of(error: BaseException) -> str:
    """A file's name is left out, since it could hold any words."""
    if isinstance(error, OSError) and error.errno:
        return f"{os.strerror(error.errno)} {error.strerror}"
    return f"{type(error).__name__} {error}"
