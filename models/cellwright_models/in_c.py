"""Marks that say how a Python declaration appears in C. An estimator's `cw_<name>_config.h` is generated from them."""

import enum
from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias, TypeVar

_Value = TypeVar("_Value", bound=int | tuple[int, ...])

Shared: TypeAlias = Annotated[_Value, "shared with C"]
"""Marks a module's constant, as in `FRAME_MS: Shared[int] = 1000`, which C then has as `CW_<ESTIMATOR>_FRAME_MS`.

The string under it becomes the comment. A tuple becomes an array's initialiser.
"""


@dataclass(frozen=True)
class InC:
    """Marks an integer parameter that is not an int32_t in C. Its bounds must fit the type."""

    ctype: Literal["int8_t", "uint8_t", "int16_t", "uint16_t", "uint32_t"]


@dataclass(frozen=True)
class CEnum:
    """Flags or kinds that C has as `enum <tag>`, with `prefix` before the name of each member."""

    members: type[enum.IntFlag] | type[enum.IntEnum]
    tag: str | None
    """With none, it is for the estimator's own C, and stays out of a library's public headers."""
    prefix: str
