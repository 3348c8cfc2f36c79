"""Arrays of samples: their types, the compiler for loops over them, and the steps that need no loop."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` with numba, keeping the machine code on disk until any source that it could use changes.

    numba's own stamp covers only the function's file, although the machine code holds the functions and constants of
    other files too. It has no option for another stamp, so ours goes in through its private names.
    """
    import numba
    from numba.core.caching import FunctionCache

    dispatcher, on_disk = numba.njit(nogil=True)(function), FunctionCache(function)
    packages = (name.partition(".")[0] for name in (__name__, function.__module__))
    on_disk._cache_file._source_stamp = tuple(map(_digest_of_sources, packages))
    dispatcher._cache = on_disk  # type: ignore[attr-defined]
    return cast(Function, dispatcher)


@cache
def _digest_of_sources(package: str) -> bytes:
    sources = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@compiled
def clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def held(values: NDArray[Any], fresh: ArrayLike, before: Any) -> NDArray[Any]:
    """For each row, the latest of `values`. `fresh` says how many of them each row brings."""
    return np.insert(values, 0, before, axis=0)[np.cumsum(fresh)]


def stretches(inside: Bools) -> Ints:
    """The starts and the stops of the runs of True."""
    return np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).T
