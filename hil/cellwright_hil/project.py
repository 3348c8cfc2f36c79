"""A gauge's PlatformIO project, and its builds."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from cellwright_codegen.backends import Backend
from cellwright_codegen.library import DEFAULT_NAME, generate_library
from cellwright_hil.boards import FIRMWARE, Board, usable_boards
from cellwright_hil.tflm import find_builds
from cellwright_hil.tools import find_tool, run_tool, zig_compiler
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.shortages import ShortageError, naming_shortages
from cellwright_models.staging import making_folder

CACHE_VARIABLE = "CELLWRIGHT_CACHE"
_OFFLINE = {"PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no", "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true"}
_BOARD_FILES = (".c", ".h", ".S", ".ini", ".ld")
_PARTS = (
    *("app/*", "boards/*/*", "esp32/*", "stm32/*", "CMakeLists.txt", "families.ini"),
    *("platform/*.*", "platform/*/*.py", "platform/*/*.json"),
)


def project_files(
    gauge: Gauge,
    name: str = DEFAULT_NAME,
    backend: Backend = "native",
    tflm: Path | None = None,
    boards: Sequence[Board] = (),
    snapshots: Sequence[bytes] = (),
    live: bool = False,
) -> dict[str, str]:
    """The gauge's library, with the bench firmware in firmware/ and a platformio.ini that builds it."""
    files = generate_library(gauge, name, backend, snapshots)
    if backend == "tflm":
        builds = {} if tflm is None else find_builds(tflm, boards or usable_boards())
        files["firmware/tflm.json"] = json.dumps(builds, indent=2) + "\n"
    elif tflm is not None:
        raise InputError("--tflm goes with --backend tflm.")
    for path in sorted(path for pattern in _PARTS for path in FIRMWARE.glob(pattern)):
        files[f"firmware/{path.relative_to(FIRMWARE).as_posix()}"] = path.read_text(encoding="utf-8")
    for board in boards:
        for path in sorted(each for each in board.folder.iterdir() if each.suffix in _BOARD_FILES):
            files[f"firmware/boards/{board.name}/{path.name}"] = path.read_text(encoding="utf-8-sig", errors="replace")
    mode = "#define CW_LIVE 1\n" * live
    files["firmware/app/cw_app_gauge.h"] = f'#include "{name}.h"\n#define APP_WIRE {name}_wire\n{mode}'
    files["platformio.ini"] = (FIRMWARE / "project.ini").read_text(encoding="utf-8")
    return files


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_path("cellwright")).resolve()


def build(files: Mapping[str, str], board: Board) -> Path:
    """The image of this project. It is built once, in a folder named by its content and its compiler."""
    if board.compiler is None:
        raise InputError(
            f"{board.name} builds with PlatformIO's own toolchain. Run `pio run -e {board.name} -t upload` in the "
            "folder that `generate` writes, and then replay with --no-flash."
        )
    zig = zig_compiler() if board.cpu == "host" else None
    compiler = run_tool([*(zig or [board.compiler]), "--version"], f"asking {board.compiler} for its version")
    key = hashlib.sha256(json.dumps([dict(files), board.name, compiler], sort_keys=True).encode()).hexdigest()[:16]
    folder = cache_folder() / "builds" / key
    image, finished = folder / ".pio" / "build" / board.environment / board.image, folder / "finished"
    image = image.with_suffix(".exe") if zig and os.name == "nt" else image
    with _building_in(folder):
        if not (finished.exists() and image.exists()):
            for name, text in files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_text(text, encoding="utf-8")
            if zig:
                _compile_for_host(zig, files, board, folder, image)
            else:
                _platformio(folder, board, "building the firmware")
            finished.touch()
    return image


@contextmanager
def _building_in(folder: Path) -> Iterator[None]:
    """A build that runs out of room is removed. One that fails for another cause stays, for the sake of its log."""
    with naming_shortages(folder, CACHE_VARIABLE), making_folder(folder), FileLock(folder / "lock"):
        try:
            with naming_shortages(folder, CACHE_VARIABLE):
                yield
        except ShortageError:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _compile_for_host(
    compiler: Sequence[str], files: Mapping[str, str], board: Board, folder: Path, image: Path
) -> None:
    parts = ("src/", "firmware/app/", f"firmware/boards/{board.name}/")
    sources = [name for name in files if name.startswith(parts) and name.endswith(".c")]
    image.parent.mkdir(parents=True, exist_ok=True)
    command = [*compiler, "-std=c99", "-O2", "-Isrc", "-Ifirmware/app", *sources, "-o", str(image)]
    run_tool(command, "building the firmware", folder, log=folder / "build.log")


def upload(files: Mapping[str, str], board: Board, port: str) -> Path:
    if board.compiler and not board.uploads:
        raise InputError(f"board {board.name} cannot be flashed. Name the board that is on the port.")
    if board.uploader:
        find_tool(board.uploader)
    image = build(files, board)
    _platformio(image.parents[3], board, "flashing the board", "--target", "upload", "--upload-port", port)
    return image


def _platformio(folder: Path, board: Board, job: str, *options: str) -> None:
    # The user's own PlatformIO variables would move or alter a build that is cached by its content.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PLATFORMIO_")} | _OFFLINE
    command = [sys.executable, "-m", "platformio", "run", "--environment", board.environment, *options]
    run_tool(command, job, folder, environment, log=folder / "build.log")
