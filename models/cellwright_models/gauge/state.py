"""A gauge's state, member for member as its C has it.

The reference works on it, saved values are found in it, and a recorder's snapshot is a list of its members. In Python
every member is an int64, whatever its C type, and those that only spare the chip some work are left alone.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias, cast

import numpy as np

CType = Literal["bool", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t"]

State: TypeAlias = Any
"""A NumPy record of a `Struct`. Its members are attributes, in compiled functions too, and change in place."""

Snapshot: TypeAlias = Mapping[str, Any]
"""A gauge's whole state, by the paths of its members."""


class Member(NamedTuple):
    """An integer within a state, or an array of them."""

    path: str
    """As C names it, such as `soc.belief.offset`."""
    ctype: CType
    length: int = 1

    @property
    def width(self) -> int:
        """The bytes of one element."""
        return stored_type(self.ctype).itemsize

    @property
    def size(self) -> int:
        return self.width * self.length


class Array(NamedTuple):
    element: "CType | Struct"
    length: int
    size: str | None = None
    """One of the gauge's sizes, which is then the length in C. The reference has room for the largest."""
    bits: str | None = None
    """One of the gauge's sizes, which is then the width of a signed element in C."""

    def in_c(self, sizes: Mapping[str, int]) -> "Array":
        element = cast(CType, f"int{sizes[self.bits]}_t") if self.bits and sizes[self.bits] else self.element
        return Array(element, sizes[self.size] if self.size else self.length)


class Struct:
    def __init__(self, **kinds: "CType | Array | Struct") -> None:
        if hidden := [name for name in kinds if hasattr(np.record, name)]:
            raise ValueError(f"NumPy's records have an attribute {hidden[0]!r}, which would hide that member")
        self.kinds = kinds

    @cached_property
    def _dtype(self) -> np.dtype[Any]:
        fields = []
        for name, kind in self.kinds.items():
            element, shape = (kind.element, (kind.length,)) if isinstance(kind, Array) else (kind, ())
            fields.append((name, element._dtype if isinstance(element, Struct) else np.int64, shape))
        return np.dtype((np.record, fields))

    def new(self) -> State:
        """All zeros."""
        return np.zeros(1, self._dtype)[0]

    def members(self, sizes: Mapping[str, int], prefix: str = "") -> Iterator[Member]:
        """Nested structs are spelled out. An array of no length is left out, as it is in C."""
        for name, kind in self.kinds.items():
            element, length, *_ = kind.in_c(sizes) if isinstance(kind, Array) else Array(kind, 1)
            if isinstance(element, Struct):
                for index in range(length):
                    place = f"{name}[{index}]" if isinstance(kind, Array) else name
                    yield from element.members(sizes, f"{prefix}{place}.")
            elif length:
                yield Member(prefix + name, element, length)

    def stored_type(self, sizes: Mapping[str, int], padded: bool) -> np.dtype[Any]:
        """With the members in their C types, either end to end or each on a multiple of its width."""
        fields = []
        for name, kind in self.kinds.items():
            element, length, *_ = kind.in_c(sizes) if isinstance(kind, Array) else Array(kind, 1)
            stored = element.stored_type(sizes, padded) if isinstance(element, Struct) else stored_type(element)
            fields += [(name, stored, (length,) if isinstance(kind, Array) else ())] if length else []
        return np.dtype(fields, align=padded)


def stored_type(ctype: CType) -> np.dtype[Any]:
    """With its lowest byte first."""
    return np.dtype("uint8" if ctype == "bool" else ctype.removesuffix("_t")).newbyteorder("<")


def gauge_struct(outputs: Mapping[str, CType | Array], states: Mapping[str, Struct]) -> Struct:
    """That of `cw_gauge`. The widest outputs come first, so that `cw_estimate` has no padding."""
    width = {member.path: member.width for member in Struct(**outputs).members({})}
    return Struct(
        estimate=Struct(**{name: outputs[name] for name in sorted(outputs, key=lambda name: -width[name])}), **states
    )


def read_member(state: State, path: str) -> Any:
    holder, key = _locate(state, path)
    return holder[key]


def write_member(state: State, path: str, value: Any) -> None:
    """An array is filled from its start."""
    holder, key = _locate(state, path)
    if np.ndim(holder[key]):
        holder[key][: np.size(value)] = value
    else:
        holder[key] = np.squeeze(value)


def _locate(state: State, path: str) -> tuple[Any, str | int]:
    *outer, last = (int(key) if key.isdigit() else key for key in re.findall(r"\w+", path))
    for key in outer:
        state = state[key]
    return state, last
