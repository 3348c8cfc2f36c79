"""The boards. Each is a folder, declared by its board.ini: one of firmware/boards, or the user's own."""

import configparser
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import cellwright_firmware

from cellwright_models.errors import InputError

FIRMWARE = Path(cellwright_firmware.__file__).parent
IMAGE = "{image}"


@dataclass(frozen=True)
class Board:
    name: str
    folder: Path
    environment: str
    """PlatformIO's, for the bench's builds."""
    cpu: str
    compiler: str | None
    """None, if only PlatformIO's registry has one."""
    image: str
    start: tuple[str, ...]
    """The command that runs an image with no hardware, if there is one."""
    emulator: str | None
    emulator_version: str | None
    """The oldest that the command is known to work with."""
    runs_on: str
    uploads: bool
    uploader: str | None
    usb_vendors: tuple[int, ...]
    dtr_and_rts: bool


def _read(folder: Path) -> Board:
    parser, name = configparser.ConfigParser(interpolation=None), folder.name
    try:
        parser.read([FIRMWARE / "families.ini", folder / "board.ini"], encoding="utf-8-sig")
        environment = f"{name}_gcc" if f"env:{name}_gcc" in parser else name
        options = _inherited(parser, f"env:{environment}")
        start = shlex.split(options.get("custom_start", ""))
        vendors = tuple(int(each, 16) for each in options.get("custom_usb_vendors", "").split())
    except (configparser.Error, ValueError, RecursionError) as error:
        raise InputError(f"{folder / 'board.ini'}: {' '.join(str(error).split())}") from None
    upload = options.get("upload_command", "").split()
    return Board(
        name,
        folder,
        environment,
        options.get("custom_cpu", ""),
        f"{options['custom_cross']}gcc" if "custom_cross" in options else None,
        options.get("custom_image", "firmware.elf"),
        tuple(each.replace("{python}", sys.executable).replace("{folder}", str(folder)) for each in start),
        options.get("custom_emulator") or (start[0] if start and not start[0].startswith("{") else None),
        options.get("custom_emulator_version"),
        options.get("custom_runs_on", "a real board"),
        bool(upload),
        upload[0] if upload and "$" not in upload[0] else None,
        vendors,
        options.get("custom_dtr_and_rts") != "no",
    )


def _inherited(parser: configparser.ConfigParser, section: str) -> dict[str, str]:
    own = dict(parser.items(section))
    return (_inherited(parser, own["extends"]) if "extends" in own else {}) | own


def all_boards() -> dict[str, Board]:
    return {path.parent.name: _read(path.parent) for path in sorted(FIRMWARE.glob("boards/*/board.ini"))}


def usable_boards() -> list[Board]:
    return [board for board in all_boards().values() if board.compiler and shutil.which(board.compiler)]


def find_board(name: str) -> Board:
    """By its name, or by the path of its folder."""
    boards = all_boards()
    if name in boards:
        return boards[name]
    if not Path(name, "board.ini").is_file():
        raise InputError(f"no board is called {name!r}. Choose among {', '.join(boards)}, or give a board's folder.")
    return _read(Path(name).resolve())
