"""Finds what a board's build needs in the user's own TFLite Micro."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cellwright_hil.boards import Board
from cellwright_hil.tools import run_tool
from cellwright_models.errors import InputError

ARCHIVE = "libtensorflow-microlite.a"
# A header from each include folder. Its own build keeps them under tools/make/downloads, an exported tree under
# third_party.
LANDMARKS = (
    "tensorflow/lite/micro/micro_interpreter.h",
    "flatbuffers/flatbuffers.h",
    "fixedpoint/fixedpoint.h",
    "ruy/profiler/instrumentation.h",
)
ARM_ARCHITECTURES = {"cortex-m0": "v6S?-M", "cortex-m3": "v7", "cortex-m4": "v7E-M"}
HARD_FLOAT = ["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]


def find_builds(place: Path, boards: Iterable[Board]) -> dict[str, dict[str, Any]]:
    """For each board that has an archive, its build settings. `place` is the tree, or one archive within it."""
    place = place.resolve()
    tree = next((each for each in (place, *place.parents) if (each / LANDMARKS[0]).is_file()), place)
    headers = list(tree.rglob("*.h")) if (tree / LANDMARKS[0]).is_file() else []
    includes = []
    for landmark in LANDMARKS:
        found = min(
            (each for each in headers if each.match(landmark)), key=lambda each: (len(each.parts), each), default=None
        )
        if found is None:
            raise InputError(
                f"{place}: {landmark} is not there. Name a TFLite Micro tree in which its library is built."
            )
        includes.append(str(found.parents[landmark.count("/")]))

    archives = [place] if place.is_file() else sorted(place.rglob(ARCHIVE))
    builds = {}
    for board in boards:
        fitting = {archive: flags for archive in archives if (flags := _flags(archive, board)) is not None}
        if len(fitting) > 1:
            raise InputError(f"{place}: several archives suit {board.name}. Name one, as in --tflm {min(fitting)}")
        for archive, flags in fitting.items():
            digest = hashlib.sha256(archive.read_bytes()).hexdigest()
            builds[board.name] = {"includes": includes, "archive": str(archive), "sha256": digest, "flags": flags}
    if not builds:
        raise InputError(f"{place}: it has no {ARCHIVE} for this board's CPU. Build one there.")
    return builds


def _flags(archive: Path, board: Board) -> list[str] | None:
    """What the firmware must be built with to link the archive, or None if that is for another CPU."""
    described = run_tool(
        [str(board.compiler).removesuffix("gcc") + "readelf", "-h", "-A", archive], f"reading {archive}"
    )
    if board.cpu not in ARM_ARCHITECTURES:
        return [] if board.cpu == "host" and "ELF64" in described else None
    if not re.search(f"Tag_CPU_arch: {ARM_ARCHITECTURES[board.cpu]}$", described, re.MULTILINE):
        return None
    return HARD_FLOAT if "Tag_ABI_VFP_args: VFP registers" in described else []
