"""Reads the JSON model that XGBoost saves, without XGBoost."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.trees.packing import Tree

# The others predict the margin itself.
LINKS = dict.fromkeys(("binary:logistic", "reg:logistic"), "logit")
LINKS |= dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "log")
LINKS |= dict.fromkeys(("multi:softmax", "multi:softprob"), "softmax") | {"binary:hinge": "sign"}


@dataclass(frozen=True)
class Ensemble:
    """A value goes right from its threshold up, as a float32."""

    trees: list[list[Tree]]
    """For each output."""
    bases: list[float]
    features: int
    names: list[str]
    link: str | None
    """What turns a margin into XGBoost's prediction."""
    rounds: int | None
    """The best round, if later ones were left out."""


def read_xgboost(content: bytes | bytearray, place: str) -> Ensemble:
    try:
        return _ensemble(json.loads(content)["learner"])
    except InputError as error:
        raise InputError(f"{place}: {error}.") from None
    except (AttributeError, IndexError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
        raise InputError(
            f'{place}: not a whole XGBoost model in JSON. Write it with save_model("model.json").'
        ) from None


def _ensemble(learner: dict[str, Any]) -> Ensemble:
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    if booster["name"] == "gblinear":
        raise InputError("a linear booster has no trees")
    model, features = booster.get("gbtree", booster)["model"], int(sizes["num_feature"])
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(model["trees"])
    outputs = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    if not 0 < outputs <= max(len(model["trees"]), 1):
        raise InputError("it has several outputs in one tree. Train it with multi_strategy='one_output_per_tree'")

    # The scikit-learn interface predicts with the best round of an early stop, and a plain Booster with all.
    attributes, count, rounds = learner.get("attributes", {}), len(model["trees"]), None
    if "best_iteration" in attributes and "scikit_learn" in attributes:
        rounds = int(attributes["best_iteration"]) + 1
        count = rounds * outputs * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
    trees: list[list[Tree]] = [[] for _ in range(outputs)]
    for stored, output, weight in list(zip(model["trees"], model["tree_info"], weights, strict=True))[:count]:
        trees[output].append(_tree(stored, features, weight))

    link = LINKS.get(learner["objective"]["name"])
    bases = np.broadcast_to(np.array(sizes["base_score"].strip("[]").split(","), np.float64), outputs)
    if link in ("log", "logit"):
        with np.errstate(all="ignore"):
            bases = np.log(bases / (1 - bases if link == "logit" else 1))
    if not np.isfinite(bases).all():
        raise ValueError
    return Ensemble(trees, bases.tolist(), features, list(map(str, learner.get("feature_names", []))), link, rounds)


def _tree(stored: dict[str, Any], features: int, weight: float) -> Tree:
    """Renumbered from the root down, without the nodes that pruning left behind."""
    if any(stored.get("split_type", ())):
        raise InputError("it has splits on categories. Give those features as numbers, or one-hot")
    if int(stored["tree_param"].get("size_leaf_vector", 1)) > 1:
        raise InputError("it has several outputs in one tree. Train it with multi_strategy='one_output_per_tree'")
    lefts, rights, order, left = stored["left_children"], stored["right_children"], [0], []
    for node in order:
        left.append(len(order) if lefts[node] >= 0 else -1)
        order += [lefts[node], rights[node]] if lefts[node] >= 0 else []
        if len(order) > len(lefts):
            raise ValueError
    firsts, feature = np.array(left), np.array(stored["split_indices"], np.int64)[order]
    numbers = np.array(stored["split_conditions"], np.float32)[order].astype(np.float64)
    if (
        np.isnan(numbers).any()
        or np.isinf(numbers[firsts < 0]).any()
        or not all(0 <= each < features for each in feature[firsts >= 0])
    ):
        raise ValueError
    goes_right = ~np.array(stored["default_left"], bool)[order]
    return Tree(
        firsts,
        np.where(firsts < 0, -1, firsts + 1),
        feature * (firsts >= 0),
        numbers,
        goes_right,
        np.where(firsts < 0, weight * numbers, 0),
    )
