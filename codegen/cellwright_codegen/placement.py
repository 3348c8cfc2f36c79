"""Where a library's C files lie: the headers that a user reads in src/, and the others in src/internal/.

Every source stays in src/, because a build may compile just src/*.c. Merging them into fewer files would change what
the compiler inlines, and that costs flash on a Cortex-M0.
"""

import posixpath
import re
from collections.abc import Collection, Mapping

from cellwright_codegen.runtime import INCLUDE

PUBLIC_FOLDER, INTERNAL_FOLDER = "src", "src/internal"


def place_files(files: Mapping[str, str], public_headers: Collection[str]) -> dict[str, str]:
    """The same files by their paths in the library.

    Each include becomes a path from the file that has it. A build then needs only -Isrc, and each of two gauges in one
    program finds its own headers.
    """
    paths = {
        name: f"{INTERNAL_FOLDER if name.endswith('.h') and name not in public_headers else PUBLIC_FOLDER}/{name}"
        for name in files
    }
    return {paths[name]: _including_from(posixpath.dirname(paths[name]), text, paths) for name, text in files.items()}


def _including_from(folder: str, text: str, paths: Mapping[str, str]) -> str:
    def relative(include: re.Match[str]) -> str:
        if include[1] not in paths:
            return include[0]
        path = posixpath.relpath(f"/{paths[include[1]]}", f"/{folder}")
        return f'#include "{path}"'

    return INCLUDE.sub(relative, text)
