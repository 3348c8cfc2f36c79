"""Brings a reading or a feature into a network's input range."""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import READING_LIMIT
from cellwright_models.settings import Table

GAIN_BITS: Shared[int] = 24
"""The fraction bits of a gain."""
# With at least this reach, a gain fits in 31 bits.
LEAST_REACH = 512


class InputScaling(Table):
    """network input = (reading - middle) * gain / 2^24, with the reading clamped to middle +- reach."""

    c_name = "cw_input_scaling"
    c_header = "cw_scaling.h"

    middle: Annotated[int, Field(ge=-READING_LIMIT, le=READING_LIMIT)]
    """The reading that becomes an input of 0, in the unit of the reading."""
    reach: Annotated[int, Field(ge=1, le=READING_LIMIT)]
    """How far from the middle a reading may be before it is clamped."""
    gain: Annotated[int, Field(ge=0, lt=2**31)]
    """Network counts for each unit of the reading, in Q24. Times the reach, it fits the input of the network."""

    @model_validator(mode="after")
    def _fits_int16(self) -> Self:
        if self.reach * self.gain > 32767 << GAIN_BITS:
            raise ValueError("reach times gain is beyond the network's input")
        return self

    @classmethod
    def spanning(cls, readings: Ints, largest_input: int) -> Self:
        low, high = int(readings.min()), int(readings.max())
        reach = max((high - low + 1) // 2, LEAST_REACH)
        return cls(middle=(low + high) // 2, reach=reach, gain=(largest_input << GAIN_BITS) // reach)

    def times(self, factor: float) -> Self:
        return self.model_copy(update={"gain": int(self.gain * factor)})

    def __call__(self, reading: Ints) -> Ints:
        offset = np.clip(reading - self.middle, -self.reach, self.reach)
        return (offset * self.gain + (1 << (GAIN_BITS - 1))) >> GAIN_BITS


def scale_inputs(scalings: Sequence[InputScaling], rows: Ints) -> tuple[Ints, Bools]:
    """The network's inputs, and for each row whether any had to be clamped."""
    scaled = np.stack([scale(column) for scale, column in zip(scalings, rows.T, strict=True)], axis=1)
    middle, reach = np.array([(each.middle, each.reach) for each in scalings]).T
    return scaled, (np.abs(rows - middle) > reach).any(axis=1)


def normalise(scalings: Sequence[InputScaling], rows: Ints) -> Floats:
    """What those inputs stand for: -1 to 1."""
    middle, reach = np.array([(each.middle, each.reach) for each in scalings]).T
    return np.clip((rows - middle) / reach, -1, 1)
