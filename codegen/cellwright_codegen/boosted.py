"""A user's boosted trees over float features, as C that takes the same branches with integers alone.

Each feature becomes its rank among its own thresholds. Shallow, full trees are then walked as complete ones, which is
fastest, and others as they are.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellwright_codegen.c_text import array, check_name, render
from cellwright_codegen.runtime import with_includes
from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.trees.complete import DEEPEST, MOST_SLOTS, complete_trees, leaf_step, slots_of
from cellwright_models.trees.packing import Tree, pack_trees
from cellwright_models.trees.xgboost_json import Ensemble

MOST_THRESHOLDS, MOST_FEATURES, MOST_TREES = 2**15 - 1, 2**14, 2**15
PADDING_ALLOWED = {"speed": 3.0, "balanced": 1.5, "size": 1.0}
"""How many times the flash of trees as they are that complete ones may take."""


@dataclass(frozen=True)
class CompiledTrees:
    files: dict[str, str]
    largest_error: float
    """That rounding the leaves can cause in a margin."""


def compile_trees(ensemble: Ensemble, name: str, goal: str = "speed") -> CompiledTrees:
    check_name(name)
    every = [tree for trees in ensemble.trees for tree in trees]
    splits = np.concatenate(
        [np.zeros((0, 2)), *(np.column_stack([each.feature, each.threshold])[each.left >= 0] for each in every)]
    )
    splits = np.unique(splits + 0.0, axis=0)
    used, firsts, counts = np.unique(splits[:, 0].astype(int), return_index=True, return_counts=True)
    if len(used) > MOST_FEATURES or counts.max(initial=0) > MOST_THRESHOLDS or len(every) > MOST_TREES:
        raise InputError(
            f"a model may have {MOST_TREES:,} trees, {MOST_FEATURES:,} features, "
            f"and {MOST_THRESHOLDS:,} thresholds for each."
        )
    thresholds = dict(zip(used.tolist(), np.split(splits[:, 1], firsts[1:]), strict=False))
    ranked = [[_ranked(tree, thresholds) for tree in trees] for trees in ensemble.trees]
    every = [tree for trees in ranked for tree in trees]

    slots, depth = slots_of(every), max([1, *(tree.depth for tree in every)])
    as_they_are = sum(3 * len(tree.left) for tree in every)
    is_complete = (
        depth <= DEEPEST
        and len(slots) <= MOST_SLOTS
        and len(every) * (4 << depth) <= PADDING_ALLOWED[goal] * as_they_are
    )
    step, outputs = leaf_step(every), list[dict[str, Any]]()
    for number, trees in enumerate(ranked):
        if is_complete or not trees:
            table = complete_trees(trees, step, slots)
            outputs.append({"depth": table.depth, "code": array("uint16_t", f"{name}_trees{number}", [table.code])})
        else:
            packed = pack_trees([replace(tree, value=tree.value / step) for tree in trees])
            outputs.append({"packed": packed, "code": array("int16_t", f"{name}_trees{number}", [packed.code])})
    values = {
        "name": name,
        "ensemble": ensemble,
        "step": step,
        "outputs": outputs,
        "slots": slots if is_complete and thresholds else None,
        "features": [
            (feature, len(each).bit_length(), array("uint32_t", f"{name}_thresholds{feature}", [_heap(each)]))
            for feature, each in thresholds.items()
        ],
    }
    files = {f"{name}.{suffix}": render(f"trees.{suffix}", **values) for suffix in "hc"}
    files |= with_includes(["cw_boosted.h"] if is_complete else ["cw_boosted.h", "cw_trees.h"])
    return CompiledTrees(files, step * (1 + max(map(len, ranked))) * (0.5 if is_complete else 1.01))


def _ranked(tree: Tree, thresholds: dict[int, Floats]) -> Tree:
    """Over the features that are used, counted from 0. A rank above the threshold's own goes right."""
    features, ranks, used = tree.feature.copy(), np.zeros(len(tree.left)), list(thresholds)
    for node in np.flatnonzero(tree.left >= 0):
        ranks[node] = np.searchsorted(thresholds[features[node]], tree.threshold[node])
        features[node] = np.searchsorted(used, features[node])
    return replace(tree, feature=features, threshold=ranks)


def _heap(thresholds: Floats) -> Ints:
    """For cw_boosted_rank(). It is filled up with a key that no float reaches."""
    levels, bits = len(thresholds).bit_length(), np.abs(thresholds).astype(np.float32).view(np.uint32).astype(np.int64)
    keys = np.pad(2**31 + np.where(thresholds < 0, -bits, bits), (0, 2**levels), constant_values=2**32 - 1)
    rows = (keys[2 ** (levels - level - 1) - 1 : 2**levels - 1 : 2 ** (levels - level)] for level in range(levels))
    return np.concatenate([[0], *rows])
