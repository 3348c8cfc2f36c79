"""Compiled XGBoost models against XGBoost itself."""

import json

import numpy as np
import pytest
import xgboost

import cellwright
from cellwright import InputError
from cellwright.importers import load_xgboost
from cellwright_hil.profile import tree_machine
from support.needs import need_cpu

STRICT = ("-O2", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-Wno-missing-prototypes")
ODD = [np.nan, -np.nan, 0.0, -0.0, 1e-45, -1e-45, 3e38, -3e38]


def problem(width=6, rows=1500):
    random = np.random.default_rng(width)
    x = (random.normal(size=(rows, width)) * 10.0 ** random.integers(-3, 6, width)).astype(np.float32)
    x[:, 0] = random.integers(-2, 3, rows)
    y = np.sin(x / x.std(axis=0)) @ random.random(width)
    x[random.random(x.shape) < 0.1] = np.nan
    return x, y


def probes(ensemble, x):
    """Rows of the data, and rows that lie on thresholds, one float to either side, or at odd values."""
    random, rows = np.random.default_rng(0), np.repeat(x[:60], 3, axis=0)
    for feature in range(x.shape[1]):
        splits = [
            tree.threshold[(tree.feature == feature) & (tree.left >= 0)] for trees in ensemble.trees for tree in trees
        ]
        values = random.choice(np.concatenate([*splits, [0]]), 120).astype(np.float32)
        values = np.nextafter(values, values + random.choice([-1e30, 0, 1e30], 120).astype(np.float32))
        rows[60:, feature] = np.where(random.random(120) < 0.1, random.choice(ODD, 120), values)
    return rows


def check(model, x, tmp_path, cpu="cortex-m4", **options):
    need_cpu(cpu)
    model.save_model(path := tmp_path / "model.json")
    result = cellwright.compile_network(path, tmp_path / "c", cpu=cpu, **options)
    ensemble = load_xgboost(path)
    machine = tree_machine(ensemble, {each.name: each.read_text() for each in result.files}, cpu, STRICT)
    rows, found = probes(ensemble, x), []
    for row in rows:
        machine.write("input0", row.astype("<f4").tobytes())
        machine.call("run")
        found.append(np.frombuffer(machine.read("output0"), np.float32))
    is_booster = isinstance(model, xgboost.Booster)
    wanted = model.predict(xgboost.DMatrix(rows) if is_booster else rows, output_margin=True).reshape(len(rows), -1)
    largest_leaf = max([0, *(np.abs(tree.value).max() for trees in ensemble.trees for tree in trees)])
    np.testing.assert_allclose(found, wanted, atol=largest_leaf * len(ensemble.trees[0]) / 2**15 + 1e-6, rtol=1e-6)
    return {each.name for each in result.files}


@pytest.mark.parametrize("cpu", ["host", "cortex-m0", "cortex-m4", "rv32imc"])
@pytest.mark.parametrize(("depth", "is_padded"), [(1, True), (6, True), (14, False)])
def test_every_branch_is_xgboosts_on_thresholds_and_missing_values(cpu, depth, is_padded, tmp_path):
    x, y = problem()
    files = check(xgboost.XGBRegressor(n_estimators=12, max_depth=depth).fit(x, y), x, tmp_path, cpu)
    assert ("cw_trees.h" not in files) == is_padded


REGRESSORS = {
    "more thresholds than a slot holds": {"tree_method": "exact", "n_estimators": 80, "learning_rate": 0.1},
    "pruned": {"tree_method": "exact", "gamma": 2},
    "only leaves": {"gamma": 1e9},
    "dart": {"booster": "dart", "rate_drop": 0.3},
    "a forest": {"num_parallel_tree": 3, "subsample": 0.5},
    "grown by leaves": {"grow_policy": "lossguide", "max_depth": 0, "max_leaves": 20},
    "poisson": {"objective": "count:poisson"},
    "absolute error": {"objective": "reg:absoluteerror"},
}


@pytest.mark.parametrize("kind", REGRESSORS)
def test_each_kind_of_regressor(kind, tmp_path):
    x, y = problem(3)
    check(xgboost.XGBRegressor(**{"n_estimators": 8} | REGRESSORS[kind]).fit(x, y + 5), x, tmp_path)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_gives_its_margins(classes, tmp_path):
    x, y = problem()
    check(xgboost.XGBClassifier(n_estimators=5).fit(x, np.digitize(y, [0.3, 0.8][: classes - 1])), x, tmp_path)


def test_several_targets_and_more_features_than_slots(tmp_path):
    x, y = problem(300, 400)
    check(xgboost.XGBRegressor(n_estimators=30, colsample_bynode=0.1).fit(x, np.column_stack([y, 3 - y])), x, tmp_path)


def test_an_early_stop_counts_as_it_does_for_whoever_saved_it(tmp_path):
    x, y = problem()
    model = xgboost.XGBRegressor(learning_rate=1, early_stopping_rounds=5).fit(
        x[:200], y[:200], eval_set=[(x[200:], y[200:])], verbose=False
    )
    check(model, x, tmp_path)
    check(model.get_booster(), x, tmp_path, optimize="size")


def test_feature_names_stay_text_and_the_model_can_be_profiled(tmp_path):
    need_cpu("cortex-m4")
    x, y = problem(2)
    xgboost.train({}, xgboost.DMatrix(x, y, feature_names=["*/ int oops; /*", "b\\"]), 3).save_model(
        path := tmp_path / "model.json"
    )
    cellwright.compile_network(path, tmp_path, cpu="host")
    assert "*/ int oops" not in (tmp_path / "net.h").read_text()
    assert 3 * 6 * 3 < cellwright.profile(path, "cortex-m4").instructions < 400


def spoil(change):
    def write(path):
        xgboost.XGBRegressor(n_estimators=2).fit(*problem()).save_model(path)
        stored = json.loads(path.read_text())
        change(stored["learner"]["gradient_booster"]["model"]["trees"][0])
        path.write_text(json.dumps(stored))

    return write


def fitted(targets=1, **settings):
    x, y = problem()
    return lambda path: (
        xgboost.XGBRegressor(n_estimators=2, **settings).fit(np.abs(x), np.tile(y, (targets, 1)).T).save_model(path)
    )


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text('{"learner": '), "not a whole XGBoost model"),
        (lambda path: path.write_text('[{"nodeid": 0}]'), "save_model"),
        (spoil(lambda tree: tree["left_children"].__setitem__(1, 0)), "not a whole"),
        (spoil(lambda tree: tree["split_indices"].__setitem__(0, 99)), "not a whole"),
        (fitted(booster="gblinear"), "no trees"),
        (fitted(2, multi_strategy="multi_output_tree"), "several outputs in one tree"),
        (fitted(enable_categorical=True, feature_types=list("cqqqqq"), max_depth=9), "categories"),
    ],
)
def test_what_cannot_be_compiled_is_refused(write, message, tmp_path):
    write(tmp_path / "model.json")
    with pytest.raises(InputError, match=message):
        cellwright.compile_network(tmp_path / "model.json", tmp_path / "c", cpu="host")
    assert not (tmp_path / "c").exists()
