"""An estimator that is new files and one line of the registry works in every command. It is in support/dips."""

import json
import re

import numpy as np
import pytest

import cellwright
from cellwright.report import plain_text
from cellwright_models.gauge import registry
from cellwright_models.gauge.snapshots import current_layout
from support.needs import need_board

ROWS, DIP_ROWS = 60, [10, 11, 30, 50, 51, 52]


@pytest.fixture
def recipe(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "REGISTERED", (*registry.REGISTERED, "support.dips"))
    (path := tmp_path / "dips.toml").write_text("[estimators.dips]\nmargin_v = 0.2\n")
    # The state's layout is worked out once in a process, from the registry as it is then.
    current_layout.cache_clear()
    yield path
    current_layout.cache_clear()


def three_dips(name):
    voltage_v = np.full(ROWS, 3.7)
    voltage_v[DIP_ROWS] = 3.2
    return cellwright.Log(name, np.arange(ROWS) / 1, voltage_v, np.full(ROWS, -1.0), np.full(ROWS, 25.0))


def plotted_dips(page, log_name):
    (plot,) = re.findall(rf'<h2>Dips: {log_name}</h2>.*?type="application/json">(.*?)</script>', page, re.DOTALL)
    (line,) = json.loads(plot)["data"]
    return {each for each in line["y"] if each is not None}


def test_a_new_estimator_is_trained_evaluated_generated_and_replayed(recipe, tmp_path):
    need_board("host")
    folder, page = tmp_path / "gauge", tmp_path / "page.html"

    gauge = cellwright.train(three_dips("first"), folder, recipe=recipe, report=page)
    assert "A dip is a fall below 3.50 V." in plain_text.training(gauge, None).lines
    assert "A dip is a fall below 3.50 V." in page.read_text(encoding="utf-8")

    result = cellwright.evaluate(folder, [three_dips("second"), three_dips("third").until(40)], report=page)
    assert result.scores["dips"] == plain_text.evaluation(result).data["dips"] == {"second": 3, "third": 2}
    assert "second has 3 dips." in plain_text.evaluation(result).lines
    assert plotted_dips(page.read_text(encoding="utf-8"), "third") == {0, 1, 2}

    assert "cw_dips.c" in {path.name for path in cellwright.generate(folder, tmp_path / "library")}
    assert "cw_dips.c" not in {path.name for path in cellwright.generate("panasonic", tmp_path / "other")}

    verdict = cellwright.replay(folder, three_dips("second"), resets=2, report=page)
    assert verdict.passed, verdict.failures
    assert verdict.estimates["dip_count"][-1, 0] == 3
    assert plotted_dips(page.read_text(encoding="utf-8"), "second") == {0, 1, 2, 3}
