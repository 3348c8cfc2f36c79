"""A network as a graph of tensors and operators, with TFLite's meaning for each."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from cellwright_models.arrays import Ints
from cellwright_models.errors import InputError

DType = Literal["int8", "int16", "int32", "int64", "float32"]


def require(condition: object, fault: str) -> None:
    """Refuse a network. Whoever catches this adds the file, the operator and the way out."""
    if not condition:
        raise InputError(fault)


def limits_of(dtype: str) -> tuple[int, int]:
    limits = np.iinfo(dtype)
    return int(limits.min), int(limits.max)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A stored value q stands for (q - zero_point) * scale. Weights may have one scale for each output channel."""

    name: str
    shape: tuple[int, ...]
    dtype: DType
    scales: tuple[float, ...] = ()
    zero_point: int = 0
    data: NDArray[Any] | None = None
    """The values of a constant."""
    is_variable: bool = False
    """It keeps its value from one call to the next."""

    def __post_init__(self) -> None:
        # The file holds float32, and every multiplier is derived from exactly those bits.
        object.__setattr__(self, "scales", tuple(float(np.float32(scale)) for scale in self.scales))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def scale(self) -> float:
        return self.scales[0]

    @property
    def limits(self) -> tuple[int, int]:
        return limits_of(self.dtype)

    @property
    def values(self) -> NDArray[Any]:
        require(self.data is not None, f"tensor {self.name!a} must be a constant")
        return cast(NDArray[Any], self.data)

    def quantize(self, real: Any) -> Ints:
        stored: Ints = np.clip(np.rint(real / self.scale) + self.zero_point, *self.limits).astype(np.int64)
        return stored

    def dequantize(self, stored: Ints) -> Any:
        return (stored - self.zero_point) * self.scale


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str
    """TFLite's name for it, such as FULLY_CONNECTED."""
    inputs: tuple[Tensor | None, ...]
    """None is an optional input that was left out."""
    outputs: tuple[Tensor, ...]
    options: dict[str, Any] = field(default_factory=dict)
    """Members of its options table in TFLite's schema, by their names there, and with floats cut to float32."""

    def __post_init__(self) -> None:
        stored = {
            key: float(np.float32(each)) if isinstance(each, float) else each for key, each in self.options.items()
        }
        object.__setattr__(self, "options", stored)

    def input(self, index: int) -> Tensor:
        tensor = self.optional_input(index)
        require(tensor is not None, f"input {index} is missing")
        return cast(Tensor, tensor)

    def optional_input(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None

    @property
    def output(self) -> Tensor:
        return self.outputs[0]


@dataclass(frozen=True, eq=False)
class Graph:
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    """In running order."""

    @property
    def tensors(self) -> list[Tensor]:
        used = (tensor for each in self.operators for tensor in (*each.inputs, *each.outputs) if tensor is not None)
        return list(dict.fromkeys((*self.inputs, *used)))


def packed_offsets(tensors: Sequence[Tensor]) -> list[int]:
    """Where each starts in one buffer, at a multiple of four elements, and then the buffer's length."""
    return list(itertools.accumulate((-(-each.size // 4) * 4 for each in tensors), initial=0))
