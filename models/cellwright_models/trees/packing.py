"""Compiles trees to a table. Every branch is the trainer's own, and leaves are rounded to 15 bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.trees.table import GAIN_BITS, MISSING_FEATURE, MOST_FEATURE_BITS, Trees

LARGEST_LEAF = 2**14 - 1
LONGEST = 2**16 - 1
"""Of a tree in halfwords, and of an ensemble in trees."""


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays by node. The root is first, and children follow their parent. At most the threshold goes left."""

    left: Ints
    """Negative in a leaf."""
    right: Ints
    feature: Ints
    threshold: Floats
    missing_goes_right: Bools
    value: Floats

    @property
    def depth(self) -> int:
        level, depth = np.array([0]), 0
        while len(level := level[self.left[level] >= 0]):
            level, depth = np.concatenate([self.left[level], self.right[level]]), depth + 1
        return depth

    @classmethod
    def of_scikit(cls, regressor: Any, weight: float = 1) -> Self:
        tree = regressor.tree_
        branches = (tree.children_left, tree.children_right, tree.feature, tree.threshold)
        return cls(*branches, tree.missing_go_to_left == 0, weight * tree.value[:, 0, 0])


def pack_trees(trees: Sequence[Tree], base: float = 0) -> Trees:
    """The result is `base` plus a leaf of each tree, as a whole number. Scale the values to suit."""
    features = 1 + max(int(tree.feature.max()) for tree in trees)
    if features > 2**MOST_FEATURE_BITS or len(trees) > LONGEST:
        raise InputError(f"an ensemble may have {2**MOST_FEATURE_BITS:,} features and {LONGEST:,} trees at most.")
    feature_bits = max(features - 1, 0).bit_length()
    lows, highs = np.array([(each.min(), each.max()) for each in (tree.value[tree.left < 0] for tree in trees)]).T
    middles = (lows + highs) / 2
    largest = max(abs(base + lows.sum()), abs(base + highs.sum()))
    if not largest < 2**30:
        raise InputError("an ensemble's results must be finite, and within 2^30 either way.")
    gain = max(math.ceil((highs - middles).max() / LARGEST_LEAF * 2**GAIN_BITS), 1)

    code = []
    for tree, middle in zip(trees, middles, strict=True):
        nodes = _pack(tree, np.rint((tree.value - middle) * 2**GAIN_BITS / gain), feature_bits)
        code += [1 + len(nodes), *nodes]
    return Trees(
        code=np.array(code).astype(np.int16).tolist(),
        count=len(trees),
        feature_bits=feature_bits,
        bias=round(base + middles.sum()),
        gain=gain,
    )


def _pack(tree: Tree, leaves: Floats, feature_bits: int) -> list[int]:
    # Features are whole numbers, so rounding a threshold down changes no branch.
    thresholds = np.clip(np.floor(tree.threshold), MISSING_FEATURE, 2**15 - 1)
    packed: dict[int, list[int]] = {}
    for node in reversed(range(len(leaves))):
        if tree.left[node] < 0:
            packed[node] = [2 * int(leaves[node]) + 1]
            continue
        left, right = packed.pop(tree.left[node]), packed.pop(tree.right[node])
        link = (int(tree.feature[node]) << 2) | (int(tree.missing_goes_right[node]) << 1)
        if left == right:
            packed[node] = left
        elif len(left) << (2 + feature_bits) <= LONGEST:
            packed[node] = [link | (len(left) << (2 + feature_bits)), int(thresholds[node]), *left, *right]
        else:
            packed[node] = [link, int(thresholds[node]), len(left), *left, *right]
        if len(packed[node]) >= LONGEST:
            raise InputError(f"a tree may take {2 * LONGEST:,} bytes at most, which is about 18,000 leaves.")
    return packed[0]
