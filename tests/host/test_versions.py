"""Files with no version are of format 1, and a newer format asks for an upgrade."""

import json
from dataclasses import replace

import pytest

import cellwright
from cellwright import InputError
from cellwright_models.registry import ESTIMATORS
from support.disks import snapshot
from support.spreads import daily, series

PACK = "series = 13\ncharge_voltage_v = 4.15\ncutoff_voltage_v = 3.0\n"
SPREAD = series(daily(150))
UPGRADE = r"format 2 is newer than 1\. Upgrade Cellwright"


def test_the_version_of_pack_settings_does_not_reach_the_gauge(tmp_path):
    for name, text in {"without": PACK, "with": f"format = 1\n{PACK}"}.items():
        (tmp_path / "pack.toml").write_text(text)
        cellwright.configure("panasonic", tmp_path / "pack.toml", tmp_path / name)
    assert (tmp_path / "with/gauge.json").read_bytes() == (tmp_path / "without/gauge.json").read_bytes()


@pytest.mark.parametrize(("version", "words"), [("2", UPGRADE), ("0", "is no"), ("'1'", "is no"), ("[1]", "is no")])
def test_pack_settings_and_recipes_of_another_format_are_refused_for_that_alone(version, words, tmp_path):
    (path := tmp_path / "mine.toml").write_text(f"new_setting = 1\nformat = {version}\n")
    with pytest.raises(InputError, match=f"mine.toml.*{words}"):
        cellwright.configure("panasonic", path)
    with pytest.raises(InputError, match=f"mine.toml.*{words}"):
        cellwright.train(SPREAD, recipe=path)


def test_a_ledger_with_no_version_still_tells_our_files_and_gains_one(gauge, tmp_path):
    cellwright.generate(gauge, tmp_path, name="old")
    ledger = tmp_path / ".cellwright.json"
    ledger.write_text(json.dumps({"gauge": json.loads(ledger.read_text())["gauge"]}))
    cellwright.generate("panasonic", tmp_path, name="new")
    assert not (tmp_path / "src" / "old.c").exists()
    assert json.loads(ledger.read_text())["format"] == 1


def test_a_newer_ledger_is_refused_even_by_force(gauge, tmp_path):
    (tmp_path / ".cellwright.json").write_text('{"format": 2, "jobs": []}')
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=UPGRADE):
        cellwright.generate(gauge, tmp_path, force=True)
    assert snapshot(tmp_path) == before


def test_newer_trials_are_refused(tmp_path):
    (tmp_path / "tuned.toml.trials.json").write_text('{"format": 2, "rounds": []}')
    with pytest.raises(InputError, match=f"trials.json.*{UPGRADE}"):
        cellwright.tune(SPREAD, tmp_path / "tuned.toml", recipe="spread")


def test_a_search_resumes_after_a_setting_is_added_unless_that_is_changed(tmp_path, monkeypatch):
    cellwright.tune(SPREAD, output := tmp_path / "tuned.toml", recipe="spread", trials=1)

    class LaterSettings(ESTIMATORS["spread"].settings):
        added: int = 5

    later = replace(ESTIMATORS["spread"], settings=LaterSettings)
    monkeypatch.setitem(ESTIMATORS, "spread", later)
    monkeypatch.setattr("cellwright_models.registry._REGISTERED", tuple(ESTIMATORS.values()))
    result = cellwright.tune(SPREAD, output, recipe="spread", trials=1)
    assert (result.resumed, result.recipe.settings["spread"].added) == (1, 5)
    changed = replace(result.recipe, settings=result.recipe.settings | {"spread": LaterSettings(added=6)})
    with pytest.raises(InputError, match="another 'recipe'"):
        cellwright.tune(SPREAD, output, recipe=changed, trials=1)
