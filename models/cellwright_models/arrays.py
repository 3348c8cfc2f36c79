"""Arrays of samples: their types, the compiler for loops over them, and the steps that need no loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellwright_models.machine_code import SourceStampedCache

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` with numba, keeping the machine code on disk for the next run."""
    dispatcher = numba.njit(nogil=True)(function)
    dispatcher._cache = SourceStampedCache(function)  # type: ignore[attr-defined]
    return cast(Function, dispatcher)


@compiled
def clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


def held(values: NDArray[Any], fresh: ArrayLike, before: Any) -> NDArray[Any]:
    """For each row, the latest of `values`. `fresh` says how many of them each row brings."""
    return np.insert(values, 0, before, axis=0)[np.cumsum(fresh)]


def stretches(inside: Bools) -> Ints:
    """The starts and the stops of the runs of True."""
    return np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).T
