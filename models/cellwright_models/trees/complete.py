"""Shallow trees padded to one depth, which a chip walks with no branches. cw_boosted.h has the layout."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cellwright_models.arrays import Ints, compiled
from cellwright_models.in_c import InC, Shared
from cellwright_models.settings import Int16, Pointed, Table
from cellwright_models.trees.packing import Tree
from cellwright_models.trees.table import MISSING_FEATURE

LARGEST_LEAF, DEEPEST, MOST_SLOTS, SPAN = 2**15 - 1, 8, 255, 255
END = 2**16 - 1
MISSING: Shared[int] = MISSING_FEATURE
"""Stands for a feature that is not known."""


class Slot(Table):
    """Up to 255 neighbouring thresholds of one feature, whose missing values all go one way."""

    c_name = "cw_boosted_slot"
    c_header = "cw_boosted.h"

    feature: Annotated[int, InC("int16_t")] = Field(ge=0, lt=2**15)
    """Counted from 0."""
    start: Int16
    """The value of the feature from which the slot counts thresholds."""
    missing_goes_right: bool
    """The way that a missing value takes at each of them."""


class CompleteTrees(Table):
    """Boosted trees that all have one depth."""

    c_name = "cw_boosted"
    c_header = "cw_boosted.h"

    code: Annotated[tuple[Annotated[int, Field(ge=0, le=END)], ...], Pointed("uint16_t")]
    """The trees, one after another, as cw_boosted.h describes them."""
    slots: Annotated[
        tuple[Slot, ...], Pointed("cw_boosted_slot", "slot_count"), Field(min_length=1, max_length=MOST_SLOTS)
    ]
    """The slots that their splits are keyed by."""
    depth: Annotated[int, InC("uint8_t")] = Field(ge=1, le=DEEPEST)
    """The levels of splits in each tree."""

    def sums(self, features: Ints) -> Ints:
        """Of the leaves that each row of features reaches."""
        keys = np.empty((len(features), len(self.slots)), np.uint16)
        for number, slot in enumerate(self.slots):
            values = features[:, slot.feature]
            ranks = np.where(
                values == MISSING_FEATURE, SPAN * slot.missing_goes_right, (values - slot.start).clip(0, SPAN)
            )
            keys[:, number] = (number << 8) | ranks
        return _walk(np.array(self.code[1:-1], np.int64).reshape(-1, (2 << self.depth) - 1), keys, self.depth)


@compiled
def _walk(trees: Ints, keys: NDArray[np.uint16], depth: int) -> Ints:
    sums = np.zeros(len(keys), np.int64)
    for row, key in enumerate(keys):
        for tree in trees:
            place = 1
            for _ in range(depth):
                place = 2 * place + (key[tree[place - 1] >> 8] >= tree[place - 1])
            sums[row] += (tree[place - 1] ^ 2**15) - 2**15
    return sums


def slot_of(tree: Tree, node: int) -> tuple[int, int, bool]:
    return int(tree.feature[node]), int(tree.threshold[node] // SPAN * SPAN), bool(tree.missing_goes_right[node])


def slots_of(trees: Sequence[Tree]) -> list[tuple[int, int, bool]]:
    return sorted({slot_of(tree, node) for tree in trees for node in np.flatnonzero(tree.left >= 0).tolist()}) or [
        (0, 0, False)
    ]


def leaf_step(trees: Sequence[Tree]) -> float:
    """The least that a leaf's count can stand for."""
    return max((float(np.abs(each.value[each.left < 0]).max()) for each in trees), default=0) / LARGEST_LEAF or 1.0


def complete_trees(trees: Sequence[Tree], step: float, slots: Sequence[tuple[int, int, bool]]) -> CompleteTrees:
    """A leaf counts in `step`s. Thresholds are whole numbers."""
    depth, numbers = max([1, *(tree.depth for tree in trees)]), {slot: i for i, slot in enumerate(slots)}

    def heap(tree: Tree) -> list[int]:
        level, entries = [0], []
        for _ in range(depth):
            # Both sides of a leaf that is not yet at the bottom are that leaf again.
            entries += [
                (numbers[slot_of(tree, node)] << 8) | (int(tree.threshold[node] % SPAN) + 1)
                if tree.left[node] >= 0
                else 0
                for node in level
            ]
            level = [child if child >= 0 else node for node in level for child in (tree.left[node], tree.right[node])]
        return entries + [round(tree.value[node] / step) % 2**16 for node in level]

    return CompleteTrees(
        code=(0, *(entry for tree in sorted(map(heap, trees)) for entry in tree), END),
        slots=tuple(Slot(feature=feature, start=start, missing_goes_right=right) for feature, start, right in slots),
        depth=depth,
    )
