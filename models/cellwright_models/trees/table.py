"""A packed ensemble, and its reference. cw_trees.h describes the table."""

from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.settings import Int16, Int32, Pointed, Table

MISSING_FEATURE = -(2**15)
GAIN_BITS = 8
MOST_FEATURE_BITS = 14


class Trees(Table):
    c_name = "cw_trees"
    c_header = "cw_trees.h"

    code: Annotated[tuple[Int16, ...], Pointed("int16_t")]
    count: int = Field(ge=0, lt=2**16)
    feature_bits: int = Field(ge=0, le=MOST_FEATURE_BITS)
    bias: Int32
    gain: Int32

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
