"""Packed ensembles against scikit-learn, in the reference and in C on an emulated Cortex-M0."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from cellwright_codegen.c_text import array
from cellwright_codegen.runtime import with_includes
from cellwright_hil.emulation.machine import Machine
from cellwright_models.errors import InputError
from cellwright_models.trees.packing import Tree, pack_trees
from cellwright_models.trees.table import MISSING_FEATURE
from support.needs import need_tools


def on_chip(trees, features):
    need_tools("arm-none-eabi-gcc")
    source = f"""#include "cw_trees.h"
        {array("int16_t", "code", [trees.code])}
        static const cw_trees trees = {{code, {trees.count}, {trees.feature_bits}, {trees.bias}, {trees.gain}}};
        int32_t predict(const int16_t *features) {{ return cw_trees_predict(&trees, features); }}"""
    harness = f"""short features[{features.shape[1]}];
        long result, predict(const short *);
        void run(void) {{ result = predict(features); }}"""
    machine = Machine(
        "cortex-m0",
        with_includes(["cw_trees.h"]) | {"trees.c": source},
        harness,
    )
    results = []
    for row in features:
        machine.write("features", row.astype("<i2").tobytes())
        machine.call("run")
        results.append(int.from_bytes(machine.read("result"), "little", signed=True))
    return results


def problem(seed, rows, columns, span):
    random = np.random.default_rng(seed)
    features = random.integers(-span, span, (rows, columns), endpoint=True)
    return random, features, 1e6 * np.sin(3 * features / span) @ random.random(columns)


@pytest.mark.parametrize(("rows", "columns", "span"), [(30, 1, 5), (300, 5, 32_767), (3000, 70, 20)])
def test_a_forest_takes_scikit_learns_branches_on_thresholds_and_missing_values(rows, columns, span):
    random, features, target = problem(rows, rows, columns, span)
    features[random.random(features.shape) < 0.1] = MISSING_FEATURE
    forest = RandomForestRegressor(3, max_features="sqrt", random_state=0).fit(
        np.where(features == MISSING_FEATURE, np.nan, features), target
    )
    trees = pack_trees([Tree.of_scikit(each, 1 / 3) for each in forest.estimators_])

    thresholds = np.clip(forest.estimators_[0].tree_.threshold, -span, span - 1)
    edges = np.floor(random.choice(thresholds, (100, columns))).astype(int) + random.integers(0, 2, (100, columns))
    probes = np.concatenate([features[:100], edges])
    wanted = forest.predict(np.where(probes == MISSING_FEATURE, np.nan, probes))
    np.testing.assert_allclose(trees.predict(probes), wanted, atol=np.ptp(target) / 2**15)
    assert on_chip(trees, probes) == trees.predict(probes).tolist()


def test_boosted_trees_add_to_their_base_and_take_six_bytes_a_leaf():
    _, features, target = problem(0, 2000, 8, 1000)
    boosted = GradientBoostingRegressor(n_estimators=40, max_depth=6, random_state=0).fit(features, target)
    trees = pack_trees([Tree.of_scikit(each, 0.1) for (each,) in boosted.estimators_], target.mean())
    np.testing.assert_allclose(trees.predict(features), boosted.predict(features), atol=np.ptp(target) / 2**15)
    assert 2 * len(trees.code) <= 6 * sum(each.get_n_leaves() for (each,) in boosted.estimators_)


def stump(*values):
    return Tree(*map(np.array, ([1, -1, -1], [2, -1, -1], [0, -2, -2], [0.5, 0, 0], [False] * 3, [0, *values])))


def test_a_split_that_changes_nothing_is_dropped():
    trees = pack_trees([stump(7.0, 7.0)])
    assert (len(trees.code), trees.predict(np.array([[3]])).tolist()) == (2, [7])


@pytest.mark.parametrize("value", [np.nan, 1e10])
def test_results_that_do_not_fit_are_refused(value):
    with pytest.raises(InputError, match="within 2"):
        pack_trees([stump(0.0, value)])
