"""A generated library as its user meets it: the headers in src/, and the README."""

import re
import subprocess
from dataclasses import replace

import pytest

import cellwright
from cellwright_codegen import runtime
from cellwright_codegen.library import generate_library
from cellwright_models.gauge.registry import lay_out, registered
from scripts.replays.pinned import STORED, stored_gauge
from support.needs import need_tools
from support.networks import STRICT

GAUGES = ["soc", "everything", "fleet", "qgan", "spread", "ffbpn", "event-capacity"]
"""Between them, these have every estimator."""
C_NAME = re.compile(r"\b(?:cw|CW)_\w+\b(?!\.[ch]\b)")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Each gauge's src/."""
    folder = tmp_path_factory.mktemp("libraries")
    for name in GAUGES:
        cellwright.generate(stored_gauge(name), folder / name)
    return {name: folder / name / "src" for name in GAUGES}


def public_text(folder):
    return "".join(each.read_text() for each in folder.glob("*.h"))


def without_comments(text):
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def test_a_plain_soc_gauge_shows_only_the_headers_of_what_can_be_called(sources):
    parts = ["bench", "can", "gauge", "soc_inverter", "soc_recorder", "store", "values"]
    assert {each.stem for each in sources["soc"].glob("*.h")} == {"my_cell", *(f"cw_{each}" for each in parts)}


def test_a_gauge_gets_only_the_tree_table_that_it_uses(sources):
    having = {
        table: [name for name, folder in sources.items() if list(folder.rglob(table))]
        for table in ("cw_trees.h", "cw_boosted.h")
    }
    assert having == {"cw_trees.h": ["event-capacity"], "cw_boosted.h": ["fleet"]}


def test_a_build_that_takes_src_recursively_finds_no_more_sources(sources):
    assert {each.suffix for each in (sources["everything"] / "internal").iterdir()} == {".h"}


def test_all_that_a_program_from_the_released_manual_uses_is_declared_in_a_public_header(sources):
    used = set(C_NAME.findall(without_comments((STORED / "manual" / "program.c").read_text())))
    declared = set(C_NAME.findall(without_comments("".join(map(public_text, sources.values())))))
    assert {"cw_gauge_configure", "cw_qgan_ahead_uV", "CW_SOC_FULL"} <= used
    assert used - declared == set()
    assert "} cw_pack_settings;" in public_text(sources["everything"])


@pytest.mark.parametrize("name", GAUGES)
def test_each_name_that_the_comments_on_values_mention_is_public(sources, name):
    """A name that ends in an underscore stands for the flags that start with it."""
    declared = set(C_NAME.findall(without_comments(public_text(sources[name]))))
    mentioned = set(C_NAME.findall((sources[name] / "cw_values.h").read_text())) - declared
    prefixes = {each for each in mentioned if each.endswith("_") and any(one.startswith(each) for one in declared)}
    assert mentioned == prefixes


@pytest.mark.parametrize("name", GAUGES)
def test_every_member_of_a_sample_and_an_estimate_has_a_comment_that_says_how_unknown_shows(sources, name):
    layout, text = stored_gauge(name).layout, (sources[name] / "cw_values.h").read_text()
    members = re.findall(r"/\* ((?:(?!\*/).)+) \*/\n +\w+ (\w+)(?:\[\w+\])?;", text, re.DOTALL)
    comments = {member: comment for comment, member in reversed(members)}
    assert {"time_ms", *(each.name for each in (*layout.inputs, *layout.outputs))} <= comments.keys()
    silent = [each.name for each in layout.outputs if each.unknown and str(each.unknown) not in comments[each.name]]
    assert silent == []


@pytest.mark.parametrize("language", [["gcc", "-xc", *STRICT], ["g++", "-xc++", "-Wall", "-Wextra", "-Werror"]])
@pytest.mark.parametrize("name", ["everything", "qgan"])
def test_each_public_header_compiles_alone(sources, name, language):
    need_tools(language[0])
    subprocess.run([*language, "-fsyntax-only", *sources[name].glob("*.h")], check=True)


@pytest.mark.parametrize("name", ["soc", "everything", "spread"])
def test_the_readmes_example_builds_and_gives_an_estimate(sources, name, tmp_path):
    need_tools("gcc")
    (example,) = re.findall(r"```c\n(.*?)```", (sources[name] / "README.md").read_text(), re.DOTALL)
    main = "int main(void) { at_start_up(); int shown = at_each_sample(0); before_shutdown(); return shown < 0; }\n"
    (tmp_path / "main.c").write_text(example + main)
    subprocess.run(
        ["gcc", *STRICT, "-I", sources[name], "main.c", *sources[name].glob("*.c")], cwd=tmp_path, check=True
    )
    assert subprocess.run([tmp_path / "a.out"]).returncode == 0


def test_a_cells_name_stays_text_in_the_readme():
    gauge = stored_gauge("ffbpn")
    cell = gauge.recipe.cell.model_copy(update={"name": "a`\n# <b>[escaped](x)"})
    readme = generate_library(replace(gauge, recipe=replace(gauge.recipe, cell=cell)))["src/README.md"]
    assert "escaped" in readme
    assert "escaped" not in re.sub(r"`[^`\n]*`", "", readme)


def test_a_projects_own_readme_survives_even_a_forced_generation(tmp_path):
    (tmp_path / "README.md").write_text("Mine.")
    cellwright.generate(stored_gauge("ffbpn"), tmp_path, force=True)
    assert (tmp_path / "README.md").read_text() == "Mine."


@pytest.fixture
def toy(monkeypatch, tmp_path):
    """An estimator whose C lies outside the runtime."""
    estimator = replace(registered()["counter"], name="toy", c_folder=tmp_path, io_parts=("cw_sampler_log",))
    monkeypatch.setattr(runtime, "registered", lambda: {**registered(), "toy": estimator})
    (tmp_path / "cw_toy.h").write_text('#include "cw_trees.h"\n')
    return estimator


def test_an_estimator_brings_its_folder_its_parts_and_what_they_include(toy):
    (toy.c_folder / "any_name.c").write_text("")
    plain = lay_out([])
    added = runtime.runtime_files(replace(plain, estimators=(*plain.estimators, toy))).keys()
    expected = {"cw_toy.h", "any_name.c", "cw_trees.h", "cw_trees_config.h", "cw_sampler_log.h", "cw_sampler_log.c"}
    assert added - runtime.runtime_files(plain).keys() == expected


def test_an_estimators_file_may_not_take_the_name_of_another(toy):
    (toy.c_folder / "cw_store.c").write_text("")
    with pytest.raises(ValueError, match=r"cw_store\.c would be one file"):
        runtime.read_sources()
