"""A packed ensemble, and its reference. cw_trees.h describes the table."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.in_c import InC, Shared
from cellwright_models.settings import Int16, Int32, Pointed, Table

MISSING_FEATURE: Shared[int] = -(2**15)
"""Stands for a feature that is not known."""
GAIN_BITS: Shared[int] = 8
"""The fraction bits of the gain."""
MOST_FEATURE_BITS = 14


class Trees(Table):
    """An ensemble whose result is bias + (the sum of its leaves) * gain."""

    c_name = "cw_trees"
    c_header = "cw_trees.h"

    code: Annotated[tuple[Int16, ...], Pointed("int16_t")]
    """The trees, one after another, as cw_trees.h describes them."""
    count: Annotated[int, InC("uint16_t")] = Field(ge=0, lt=2**16)
    """The number of trees."""
    feature_bits: Annotated[int, InC("uint8_t")] = Field(ge=0, le=MOST_FEATURE_BITS)
    """The bits of a link that name a feature."""
    bias: Int32
    """In the unit of the result."""
    gain: Int32
    """Units of the result for each count of a leaf, in Q8."""

    def predict(self, features: Ints) -> Ints:
        """For features as (rows, features)."""
        sums = _sum_leaves(np.array(self.code, np.int64), self.count, self.feature_bits, features)
        return self.bias + ((sums * self.gain + (1 << (GAIN_BITS - 1))) >> GAIN_BITS)


@compiled
def _sum_leaves(code: Ints, count: int, feature_bits: int, features: Ints) -> Ints:
    sums = np.zeros(len(features), np.int64)
    for row in range(len(features)):
        tree = 0
        for _ in range(count):
            node = tree + 1
            while not code[node] & 1:
                link, threshold, node = code[node] & 0xFFFF, code[node + 1], node + 2
                feature, length = features[row, (link >> 2) & ((1 << feature_bits) - 1)], (link >> 2) >> feature_bits
                if length == 0:
                    length, node = code[node] & 0xFFFF, node + 1
                if feature > threshold or (feature == MISSING_FEATURE and link & 2):
                    node += length
            sums[row] += code[node] >> 1
            tree += code[tree] & 0xFFFF
    return sums
