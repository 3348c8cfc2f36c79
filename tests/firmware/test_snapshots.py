"""A dump's snapshot names no place in memory, so it replays in other builds and later releases, or says why not."""

import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import cellwright
from cellwright_codegen import library
from cellwright_models import snapshots
from cellwright_models.state import Member
from scripts.replays.pinned import STORED, stored_gauge
from support.circuit_cell import drive
from support.needs import need_board, need_tools
from support.packs import build_program, pack_log

OUTSIDE_THE_STATE = ("changes", "config")
WORDS_IN_A_COMMAND = 14


def c_members(entry, path=""):
    """From the compiler's debugging information."""
    while entry.tag == "DW_TAG_typedef" and not re.fullmatch(rb"u?int\d+_t", entry.attributes["DW_AT_name"].value):
        entry = entry.get_DIE_from_attribute("DW_AT_type")
    if entry.tag == "DW_TAG_structure_type":
        for child in entry.iter_children():
            if (name := child.attributes["DW_AT_name"].value.decode()) not in OUTSIDE_THE_STATE:
                yield from c_members(child.get_DIE_from_attribute("DW_AT_type"), f"{path}.{name}".lstrip("."))
    elif entry.tag == "DW_TAG_array_type":
        length = int(np.prod([each.attributes["DW_AT_upper_bound"].value + 1 for each in entry.iter_children()]))
        element = entry.get_DIE_from_attribute("DW_AT_type")
        if (first := next(c_members(element, path))).path == path:
            yield first._replace(length=length)
        else:
            yield from (member for index in range(length) for member in c_members(element, f"{path}[{index}]"))
    else:
        yield Member(path, entry.attributes["DW_AT_name"].value.decode().replace("_Bool", "bool"))


@pytest.mark.parametrize("name", ["everything", "spread", "spread-lstm", "fleet", "qgan", "event-capacity"])
def test_the_state_that_python_declares_is_all_that_the_c_has(name, tmp_path):
    need_tools("gcc")
    cellwright.generate(gauge := stored_gauge(name), tmp_path)
    (tmp_path / "one.c").write_text('#include "my_cell.h"\ncw_gauge one;\n')
    subprocess.run(["gcc", "-g", "-Isrc", "-c", "one.c"], cwd=tmp_path, check=True)
    with (tmp_path / "one.o").open("rb") as file:
        (unit,) = ELFFile(file).get_dwarf_info().iter_CUs()
        (variable,) = (each for each in unit.iter_DIEs() if each.tag == "DW_TAG_variable")
        found = set(c_members(variable.get_DIE_from_attribute("DW_AT_type")))
    assert found == set(gauge.layout.state.members(gauge.sizes))


def test_the_present_layout_is_among_those_that_later_releases_will_know():
    name, layout = snapshots.current_layout()
    assert snapshots.stored_layouts().get(name) == layout, "run python -m cellwright_models.snapshots"


def test_the_runtimes_version_follows_its_sources(monkeypatch):
    before, sources = library.runtime_version(), library._runtime()
    monkeypatch.setattr(library, "_runtime", lambda: sources | {"cw_soc.c": sources["cw_soc.c"].replace("100", "99")})
    assert library.runtime_version() != before


@pytest.fixture(scope="module")
def dump(pack_gauge, tmp_path_factory):
    """From a ring that has gone round, so that each of its snapshots is of a gauge at work."""
    folder, fed = tmp_path_factory.mktemp("dump"), pack_gauge.samples(pack_log(drive(2, 0.6, 0.3)[0].current_a, 0.6)[0])
    program = build_program(pack_gauge, Path(__file__).with_name("pack_harness.c"), folder)
    commands = np.pad(fed.table(), ((0, 0), (1, WORDS_IN_A_COMMAND - 1 - fed.table().shape[1]))).astype("<i4")
    subprocess.run([program, "4000", folder / "field.cwd"], input=commands.tobytes(), capture_output=True, check=True)
    return cellwright.read_log(folder / "field.cwd")


def with_runtime(monkeypatch, file, old, new):
    sources = library._runtime()
    assert old in sources[file]
    monkeypatch.setattr(library, "_runtime", lambda: sources | {file: sources[file].replace(old, new)})


@pytest.mark.parametrize("format_", [1, 2])
def test_a_dump_replays_in_a_runtime_whose_structs_lie_otherwise(monkeypatch, pack_gauge, dump, format_):
    need_board("host")
    first = "    cw_soc_belief belief;\n    cw_soc_observer observer;\n"
    with_runtime(
        monkeypatch, "cw_soc.h", first, "    cw_soc_observer observer;\n    int64_t gap;\n    cw_soc_belief belief;\n"
    )
    gauge, log = (stored_gauge("pack"), STORED / "recordings/pack.cwd") if format_ == 1 else (pack_gauge, dump)
    verdict = cellwright.replay(gauge, log, state=True)
    assert verdict.passed, verdict.failures


def test_a_runtime_that_computes_otherwise_fails_and_names_both_versions(monkeypatch, pack_gauge, dump):
    need_board("host")
    recorded_by = library.runtime_version()
    with_runtime(monkeypatch, "cw_soc_kalman.c", "(hours >> 8)", "(hours >> 2)")
    failures = " ".join(cellwright.replay(pack_gauge, dump, state=True).failures)
    assert (
        f"runtime {recorded_by} recorded the dump, and this release has runtime {library.runtime_version()}" in failures
    )


def test_outputs_that_the_dump_does_not_keep_are_compared_with_the_reference(monkeypatch, pack_gauge, dump):
    need_board("host")
    with_runtime(monkeypatch, "cw_pack.c", "sum_uV / 6", "sum_uV / 7")
    (failure,) = cellwright.replay(pack_gauge, dump, state=True).failures
    assert failure.startswith("Usable Energy / Wh differs from the reference")


def as_of_another_release(monkeypatch, dump, change, added=b""):
    """The same dump, from a release in which the last estimator's state was otherwise."""
    layout = json.loads(json.dumps(snapshots.current_layout()[1]))
    change(layout["pack"]["state"])
    monkeypatch.setattr(snapshots, "stored_layouts", lambda: {"0000abcd": layout})
    states = {row: each + added for row, each in dump.dump.snapshots.items()}
    return replace(dump, dump=replace(dump.dump, state_layout="0000abcd", snapshots=states))


def test_a_member_that_this_release_no_longer_has_is_passed_over(monkeypatch, pack_gauge, dump):
    need_board("host")
    earlier = as_of_another_release(monkeypatch, dump, lambda state: state.update(old="int16_t"), b"\x12\x34")
    assert cellwright.replay(pack_gauge, earlier, state=True).passed


@pytest.mark.parametrize("change", [lambda state: state.pop("top"), lambda state: state.update(top="int32_t")])
def test_a_member_that_the_dump_lacks_or_has_wider_is_named(monkeypatch, pack_gauge, dump, change):
    with pytest.raises(cellwright.InputError, match=r"keeps pack\.top, which the recorded state lacks"):
        cellwright.replay(pack_gauge, as_of_another_release(monkeypatch, dump, change), state=True)


def test_a_dump_of_a_later_release_is_refused_as_a_state(pack_gauge, dump):
    later = replace(dump, dump=replace(dump.dump, state_layout="0000abcd"))
    with pytest.raises(cellwright.InputError, match="Upgrade Cellwright, or replay it without --state"):
        cellwright.replay(pack_gauge, later, state=True)


def test_a_state_that_would_index_past_an_array_is_refused(pack_gauge, dump):
    overwritten = replace(dump.dump, snapshots={row: b"\xff" * len(each) for row, each in dump.dump.snapshots.items()})
    with pytest.raises(cellwright.InputError, match=r"capacity\.passage\.window is 255"):
        cellwright.replay(pack_gauge, replace(dump, dump=overwritten), state=True)
