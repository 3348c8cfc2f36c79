"""The hand-written C, and the files of it that one gauge needs."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cellwright_firmware

from cellwright_codegen.declarations import Declarations, declaration_headers, declarations_of
from cellwright_codegen.shared_headers import SHARED
from cellwright_models.gauge.estimator import Estimator
from cellwright_models.gauge.registry import Layout, registered

RUNTIME = Path(cellwright_firmware.__file__).parent / "lib"
VERSION_DIGITS = 8
FILES_OF_EVERY_GAUGE = ("cw_gauge.h", "cw_state.c", "cw_self_test.h")
PARTS_OF_EVERY_GAUGE = ("cw_store", "cw_can", "cw_bench")

INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def c_files(estimator: Estimator[Any, Any]) -> list[Path]:
    folder = estimator.c_folder or RUNTIME / "estimators" / estimator.name
    if not (folder / f"cw_{estimator.name}.h").is_file():
        raise ValueError(f"the estimator {estimator.name} has no cw_{estimator.name}.h in {folder}")
    return sorted(folder.glob("*.[ch]"))


def declared_parts(estimators: Iterable[Estimator[Any, Any]]) -> list[Declarations]:
    return [*map(declarations_of, estimators), *SHARED]


def read_sources() -> dict[str, str]:
    """The text of the runtime's files and of every registered estimator's, by file name."""
    paths = {*RUNTIME.rglob("*.[ch]"), *(path for each in registered().values() for path in c_files(each))}
    by_name: dict[str, Path] = {}
    for path in sorted(paths, key=lambda each: each.name):
        if by_name.setdefault(path.name, path) != path:
            raise ValueError(f"{by_name[path.name]} and {path} would be one file in a library. Rename one.")
    written = {name: path.read_text(encoding="utf-8") for name, path in by_name.items()}
    return written | declaration_headers(declared_parts(registered().values()))


def runtime_version() -> str:
    """A digest of the runtime's sources, so that it changes whenever they do."""
    return hashlib.sha256("".join(read_sources().values()).encode()).hexdigest()[:VERSION_DIGITS]


def optional_headers(layout: Layout) -> list[str]:
    """The headers of what an application may call beside the gauge itself.

    An estimator that has calls of its own for the application declares them in cw_<name>_calls.h, in its folder.
    """
    calls = (
        path.name for each in layout.estimators for path in c_files(each) if path.name == f"cw_{each.name}_calls.h"
    )
    parts = (*PARTS_OF_EVERY_GAUGE, *(part for each in layout.estimators for part in each.io_parts))
    return [*calls, *dict.fromkeys(f"{part}.h" for part in parts)]


def runtime_files(layout: Layout) -> dict[str, str]:
    """The gauge's calls, its estimators and its optional parts, with all that those include."""
    own = (path.name for each in layout.estimators for path in c_files(each))
    return with_includes([*FILES_OF_EVERY_GAUGE, *own, *optional_headers(layout)])


def with_includes(names: Iterable[str]) -> dict[str, str]:
    """A header brings the source of the same name. An included file that is not among them depends on the gauge."""
    found: dict[str, str] = {}
    waiting, sources = list(names), read_sources()
    while waiting:
        if (name := waiting.pop()) not in found:
            found[name] = sources[name]
            needed = [*INCLUDE.findall(found[name]), f"{Path(name).stem}.c"]
            waiting += [each for each in needed if each in sources]
    return dict(sorted(found.items()))
