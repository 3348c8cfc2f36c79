"""Keeps numba's machine code on disk for as long as no source that it could hold has changed.

numba's own stamp covers only a function's file, although its machine code holds the functions and constants of other
files too. It has no option for another stamp, so this goes through its private names, and a test guards them.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache


class SourceStampedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        packages = (name.partition(".")[0] for name in (__name__, function.__module__))
        self._cache_file._source_stamp = tuple(map(_digest_of_sources, packages))

    def save_overload(self, sig: Any, data: Any) -> None:
        # The index is written first. Were the old code still there, a failure in between would make it look new.
        if not self._cache_file._load_index():
            for old in Path(self.cache_path).glob(f"{self._impl.filename_base}.*.nbc"):
                old.unlink(missing_ok=True)
        super().save_overload(sig, data)  # type: ignore[no-untyped-call]


@cache
def _digest_of_sources(package: str) -> bytes:
    sources = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()
