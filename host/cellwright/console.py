"""What a command prints: its result on standard output, and progress and errors on standard error."""

import dataclasses
import json
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import Any

from cellwright_models.errors import CheckError, InputError
from cellwright_models.shortages import ShortageError, naming_shortages

CHECK_FAILED, BAD_INPUT = 1, 2
LOGGED_EVERY_S = 5.0

Progress = Callable[[str], None]


@dataclasses.dataclass(frozen=True)
class Report:
    data: Any
    """For --json."""
    lines: Iterable[str]
    passed: bool = True


def perform(as_json: bool, job: Callable[[Progress], Report]) -> None:
    """Run `job`, giving it a way to show progress, and print its report or its one line of error."""
    # Unwinding stops emulators and removes half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with naming_shortages(), _progress() as progress:
            report = job(progress)
            text = json.dumps(report.data, default=_plain) if as_json else "\n".join(map(_printable, report.lines))
        _print_result(text)
    except (CheckError, InputError, OSError) as error:
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        print(f"cellwright: {_printable(message)}", file=sys.stderr)
        if as_json and not sys.stdout.closed:
            with suppress(ShortageError):
                _print_result(json.dumps({"passed": False, "error": message}))
        sys.exit(CHECK_FAILED if isinstance(error, CheckError) else BAD_INPUT)
    sys.exit(0 if report.passed else CHECK_FAILED)


def _print_result(text: str) -> None:
    """Standard output may be a file on a full disk, or a pipe whose reader has all that it wants."""
    with naming_shortages("standard output"), suppress(BrokenPipeError):
        try:
            print(text, flush=True)
        except OSError:
            # Left open, it would be flushed again at exit, with a second complaint and another exit status.
            sys.stdout.close()
            raise


@contextmanager
def _progress() -> Iterator[Progress]:
    """A spinner on a terminal. Elsewhere, a line now and then, so that quick jobs stay silent."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status("") as status:
            yield lambda text: None if str(status.status) == text else status.update(Text(_printable(text)))
        return
    last_s = time.monotonic()

    def log(text: str) -> None:
        nonlocal last_s
        if time.monotonic() - last_s >= LOGGED_EVERY_S:
            last_s = time.monotonic()
            print(_printable(text), file=sys.stderr)

    yield log


def _printable(text: str) -> str:
    """Text from a file must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, PurePath) else dataclasses.asdict(value)


def table(rows: Sequence[Sequence[str]], numeric: bool = False) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for label, *cells in rows:
        aligned = (
            cell.rjust(width) if numeric else cell.ljust(width) for cell, width in zip(cells, widths[1:], strict=True)
        )
        yield "  ".join(["", label.ljust(widths[0]), *aligned]).rstrip()
