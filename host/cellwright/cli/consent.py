"""Asks before a real board's firmware is replaced."""

import sys

from cellwright_hil.boards import find_board
from cellwright_models.errors import InputError


def may_flash(board: str, port: str | None, flash: bool | None, yes: bool) -> bool:
    """Unless told otherwise, a board on a serial port is flashed, and one behind a URL is not."""
    found = find_board(board)
    if flash is None:
        flash = found.uploads and ("://" not in port if port else not found.start)
    if flash and not yes:
        question = f"Flashing {found.name} erases the firmware that is on it."
        if not sys.stdin.isatty():
            raise InputError(f"{question} Add --yes, or --no-flash to check that firmware.")
        print(f"{question} Go on? [y/N]", file=sys.stderr)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InputError("nothing was flashed. With --no-flash, the board's own firmware is checked.")
    return flash
