"""Array types, and the compiler for loops over samples."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile `function` with numba, keeping the machine code on disk for the next run."""
    import numba

    return cast(Function, numba.njit(cache=True, nogil=True)(function))


@compiled
def clip(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)
