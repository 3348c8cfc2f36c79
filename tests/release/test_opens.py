"""All that release e76914c stored opens whole. These tests hold whatever an estimator comes to compute."""

import hashlib
import shutil
import subprocess
import tarfile

import numpy as np
import pytest

import cellwright
from cellwright_models.gauge.recipe import load_recipe
from release.stored import assert_columns_equal, is_part_of, read_columns, stored_json
from scripts.replays.pinned import LOG_OF, STORED, log_file, stored_gauge
from scripts.replays.records import decode_records
from scripts.replays.steps import Call, Case, step

RECIPES = {"capacity", "event-capacity", "ffbpn", "ffbpn-paper", "fleet", "qgan", "soc", "spread"}
STATES = sorted(path.stem for path in STORED.glob("state/*.state"))
TAGS, SOC_BOUND = set(range(1, 41)), 4
RESTORE_WIDENS_CENTIPERCENT = 100
TRIALS = 4


def stored_tags(name):
    (values,) = decode_records((STORED / "state" / f"{name}.state").read_bytes())
    return values


def assert_came_back(stored, saved_again):
    """Only the SOC bound may differ: a restore widens it, since the cell may have been used meanwhile."""
    assert {tag: saved_again[tag] for tag in stored if tag != SOC_BOUND} == {
        tag: value for tag, value in stored.items() if tag != SOC_BOUND
    }
    assert 0 <= saved_again.get(SOC_BOUND, 0) - stored.get(SOC_BOUND, 0) <= RESTORE_WIDENS_CENTIPERCENT


def test_no_stored_file_was_changed_or_left_off_the_list():
    lines = (STORED.parent / "e76914c.sha256").read_text().splitlines()
    files = [path for path in STORED.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    found = {path.relative_to(STORED).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    assert found == {name: digest for digest, name in map(str.split, lines)}


def test_there_is_a_stored_gauge_of_every_recipe():
    assert RECIPES < LOG_OF.keys() == {path.name for path in (STORED / "gauges").iterdir()}


@pytest.mark.parametrize("name", LOG_OF)
def test_a_gauge_keeps_its_hash_and_its_recipe(name):
    gauge = cellwright.load_gauge(STORED / "gauges" / name)
    assert gauge.hash == stored_json("hashes.json")[name]
    assert is_part_of(stored_json(f"gauges/{name}/gauge.json")["recipe"], gauge.recipe.to_dict())


def test_the_stored_records_have_every_tag_at_a_value_that_a_new_gauge_has_not(library):
    telling = set()
    for name in STATES:
        (new,) = library(name).play([Case("new", (step(Call.SAVE),))]).records
        telling |= {tag for tag, value in stored_tags(name).items() if value not in (0, new[tag])}
    assert telling == TAGS


@pytest.mark.parametrize("name", STATES)
def test_every_saved_value_comes_back(library, name):
    record = (STORED / "state" / f"{name}.state").read_bytes()
    outcome = library(name).play([Case(name, (step(Call.RESTORE, *record), step(Call.SAVE)))])
    assert outcome.results.tolist() == [0, 0]
    assert_came_back(stored_tags(name), *outcome.records)


def test_the_flash_journal_gives_its_newest_record(library):
    program = library("everything").link(STORED.parent / "open_journal.c")
    flash = (STORED / "recordings/everything.flash").read_bytes()
    saved_again = subprocess.run([program], input=flash, stdout=subprocess.PIPE, check=True).stdout
    newest = {int(tag): value for tag, value in stored_json("recordings/everything.flash.json").items()}
    assert_came_back(newest, *decode_records(saved_again))


@pytest.mark.parametrize("name", ["pack.cwe", "soc.cwd", "pack.cwd", "everything.cwd"])
def test_an_event_log_or_a_dump_reads_as_the_same_log(name, tmp_path):
    cellwright.convert(STORED / "recordings" / name, tmp_path / "read.bdf.csv")
    assert_columns_equal(read_columns((tmp_path / "read.bdf.csv").read_bytes()), f"recordings/{name}.csv.xz")


def test_a_search_resumes_with_no_training_and_goes_on(tmp_path):
    shutil.copytree(STORED / "search", tmp_path, dirs_exist_ok=True)
    stored, stages = stored_json("search/tuned.toml.trials.json")["trials"], []

    def tune(trials):
        recipe = STORED / "recipes/to-tune.toml"
        output = tmp_path / "tuned.toml"
        return cellwright.tune(log_file("spread"), output, recipe=recipe, trials=trials, progress=stages.append)

    result = tune(TRIALS)
    assert (result.resumed, stages) == (TRIALS, [])
    assert is_part_of(stored_json("settings.json")["search/tuned.toml"], load_recipe(tmp_path / "tuned.toml").to_dict())
    *earlier, added = tune(TRIALS + 1).trials
    assert [(each.settings, each.error) for each in earlier] == [(each["settings"], each["error"]) for each in stored]
    assert np.isfinite(added.error)


@pytest.mark.parametrize("name", stored_json("settings.json"))
def test_a_recipe_gives_the_same_settings(name):
    assert is_part_of(stored_json("settings.json")[name], load_recipe(STORED / name).to_dict())


def test_a_file_of_pack_settings_gives_the_same_settings(tmp_path):
    gauge = cellwright.configure(stored_gauge("capacity"), STORED / "pack.toml", tmp_path / "pack")
    stored = stored_json("gauges/pack/gauge.json")
    assert is_part_of(stored["recipe"], gauge.recipe.to_dict())
    assert is_part_of(stored["parameters"]["pack"]["settings"], gauge.models["pack"].parameters.settings.model_dump())


@pytest.fixture
def generated(tmp_path):
    """A folder as the release's `generate` left it."""
    with tarfile.open(STORED / "generated/files.tar.xz") as archive:
        for member in archive:
            (tmp_path / member.name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
    shutil.copy(STORED / "generated/.cellwright.json", tmp_path)
    return tmp_path


def test_generate_replaces_the_files_that_the_release_wrote_and_no_others(generated):
    (generated / "src/mine.c").write_text("int mine;")
    assert (generated / "src/cw_ffbpn.c").exists()
    cellwright.generate(stored_gauge("soc"), generated)
    assert stored_json("hashes.json")["soc"] in (generated / "src/my_cell.c").read_text()
    assert not (generated / "src/cw_ffbpn.c").exists()
    assert (generated / "src/mine.c").read_text() == "int mine;"


def test_generate_leaves_no_header_of_the_release_where_it_no_longer_belongs(generated):
    assert (generated / "src/cw_types.h").exists()
    written = cellwright.generate(stored_gauge("ffbpn"), generated)
    assert {each for each in generated.rglob("*") if each.is_file()} == {*written, generated / ".cellwright.json"}


def test_generate_keeps_a_file_of_the_release_that_was_edited(generated):
    (generated / "src/my_cell.h").write_text("/* Edited. */")
    with pytest.raises(cellwright.InputError, match=r"my_cell\.h"):
        cellwright.generate(stored_gauge("ffbpn"), generated)
    assert (generated / "src/my_cell.h").read_text() == "/* Edited. */"
