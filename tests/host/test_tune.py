import json

import numpy as np
import pytest

import cellwright
from cellwright import InputError
from cellwright.report import plain_text
from cellwright_models.gauge.recipe import load_recipe
from cellwright_models.papers.searches import SEARCHES, value_at
from support import voltage_model
from support.spreads import daily, series

LOG = series(daily(150))


def points(name, seed, count, error):
    search, found = SEARCHES[name](3, seed), []
    for _ in range(count):
        found.append(search.send(error(found[-1])) if found else next(search))
    return np.array(found)


def bowl(point):
    return float(np.sum((point - (0.2, 0.9, 0.6)) ** 2))


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_is_seeded_and_stays_in_bounds(name):
    found = points(name, 1, 30, bowl)
    np.testing.assert_array_equal(found, points(name, 1, 30, bowl))
    assert not np.array_equal(found, points(name, 2, 30, bowl))
    assert ((found >= 0) & (found <= 1)).all()


@pytest.mark.parametrize("name", ["trex", "tpe"])
def test_a_search_closes_in_on_a_bowl_better_than_chance(name):
    def best(each):
        return np.mean([min(map(bowl, points(each, seed, 80, bowl))) for seed in range(5)])

    assert best(name) < 0.6 * best("random")


def test_a_wide_range_is_spread_by_ratio_and_whole_ends_give_whole_values():
    assert [value_at(0.5, 0.001, 0.1), value_at(0.5, 8, 48), value_at(1, 0.0, 0.12345)] == [0.01, 28, 0.123]


@pytest.mark.parametrize("name", SEARCHES)
def test_an_interrupted_search_resumes_with_nothing_lost(name, tmp_path):
    arguments = {"recipe": "spread", "search": name, "trials": 9, "vary": {"spread.ar_order": (1, 3)}}

    def interrupt(text):
        if text.startswith("Trial 2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cellwright.tune(LOG, tmp_path / "tuned.toml", progress=interrupt, **arguments)
    assert [path.name for path in tmp_path.iterdir()] == ["tuned.toml.trials.json"]
    assert cellwright.tune(LOG, tmp_path / "tuned.toml", **arguments | {"trials": 7}).resumed == 1
    resumed = cellwright.tune(LOG, tmp_path / "tuned.toml", **arguments)
    assert (resumed.resumed, resumed.trials) == (7, cellwright.tune(LOG, **arguments).trials)
    assert load_recipe(tmp_path / "tuned.toml") == resumed.recipe
    assert resumed.best.error == min(each.error for each in resumed.trials)


def test_a_trial_that_diverges_is_passed_over():
    recipe, vary = voltage_model.recipe(steps=150), {"qgan.learning_rate": (1e5, 1e6)}
    result = cellwright.tune(voltage_model.logs(), recipe=recipe, trials=3, vary=vary)
    assert [each.error is None for each in result.trials] == [False, True, True]
    assert result.recipe == recipe
    assert "failed" in "".join(plain_text.tuned(result, "x").lines)


def test_another_search_and_other_files_are_not_overwritten(tmp_path):
    cellwright.tune(LOG, path := tmp_path / "tuned.toml", recipe="spread", trials=1)
    with pytest.raises(InputError, match="another 'logs'"):
        cellwright.tune(series(daily(151)), path, recipe="spread")
    assert json.loads((tmp_path / "tuned.toml.trials.json").read_text())["format"] == 1
    path.write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        cellwright.tune(LOG, path, recipe="spread")


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ({"qgan.width": (8, 9)}, "one of: spread"),
        ({"spread.depth": (1, 2)}, "depth"),
        ({"spread.units": (9, 4)}, "low end"),
        ({"spread.units": (1, 999)}, "64"),
    ],
)
def test_a_range_that_makes_no_sense_is_refused(vary, message):
    with pytest.raises(InputError, match=message):
        cellwright.tune(LOG, recipe="spread", vary=vary)
