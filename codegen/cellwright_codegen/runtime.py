"""The hand-written C, and the files of it that one gauge needs."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import cellwright_firmware

from cellwright_codegen.declarations import declaration_headers
from cellwright_models.gauge.estimator import Estimator
from cellwright_models.gauge.registry import Layout, registered

RUNTIME = Path(cellwright_firmware.__file__).parent / "lib"
VERSION_DIGITS = 8
GAUGE_CALLS = ("cw_gauge.h", "cw_state.c")
PARTS_OF_EVERY_GAUGE = ("cw_store", "cw_can", "cw_bench", "cw_self_test")

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def c_files(estimator: Estimator[Any, Any]) -> list[Path]:
    folder = estimator.c_folder or RUNTIME / "estimators" / estimator.name
    if not (folder / f"cw_{estimator.name}.h").is_file():
        raise ValueError(f"the estimator {estimator.name} has no cw_{estimator.name}.h in {folder}")
    return sorted(folder.glob("*.[ch]"))


def read_sources() -> dict[str, str]:
    """The text of the runtime's files and of every registered estimator's, by file name."""
    paths = {*RUNTIME.rglob("*.[ch]"), *(path for each in registered().values() for path in c_files(each))}
    by_name: dict[str, Path] = {}
    for path in sorted(paths, key=lambda each: each.name):
        if by_name.setdefault(path.name, path) != path:
            raise ValueError(f"{by_name[path.name]} and {path} would be one file in a library. Rename one.")
    written = {name: path.read_text(encoding="utf-8") for name, path in by_name.items()}
    return written | declaration_headers(registered().values())


def runtime_version() -> str:
    """A digest of the runtime's sources, so that it changes whenever they do."""
    return hashlib.sha256("".join(read_sources().values()).encode()).hexdigest()[:VERSION_DIGITS]


def optional_parts(layout: Layout) -> list[str]:
    """The parts that an application may call beside the gauge. Each is named as its header is, without the .h."""
    return sorted({*PARTS_OF_EVERY_GAUGE, *(part for each in layout.estimators for part in each.io_parts)})


def runtime_files(layout: Layout) -> dict[str, str]:
    """The gauge's calls, its estimators and its optional parts, with all that those include."""
    own = (path.name for each in layout.estimators for path in c_files(each))
    return _with_includes([*GAUGE_CALLS, *own, *(f"{part}.h" for part in optional_parts(layout))], read_sources())


def _with_includes(names: Iterable[str], sources: Mapping[str, str]) -> dict[str, str]:
    """A header brings the source of the same name. An included file that is not in `sources` is a generated one."""
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = sources[name]
            needed = [*_INCLUDE.findall(found[name]), f"{Path(name).stem}.c"]
            waiting += [each for each in needed if each in sources]
    return dict(sorted(found.items()))
