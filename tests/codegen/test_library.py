import re
import subprocess

import pytest

import cellwright
from cellwright_codegen.library import generate_library
from cellwright_codegen.runtime import runtime_version
from cellwright_hil.emulation.cores import CORES
from support.needs import need_tools
from support.networks import STRICT


@pytest.fixture(scope="module")
def library(gauge, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    cellwright.generate(gauge, folder)
    return folder


def test_the_example_builds_and_counts_a_minute_at_four_and_a_half_amps(library, root, tmp_path):
    need_tools("gcc")
    sources = [root / "examples" / "firmware.c", *library.glob("src/*.c")]
    subprocess.run(["gcc", *STRICT, "-I", library / "src", *sources, "-o", tmp_path / "example"], check=True)
    assert "charge -75000 uAh" in subprocess.check_output([tmp_path / "example"], text=True)


@pytest.mark.parametrize("cpu", [cpu for cpu in CORES if cpu != "host"])
def test_the_library_is_warning_free_and_has_no_globals_floats_or_libc_beyond_string_h(library, cpu, tmp_path):
    core = CORES[cpu]
    need_tools(core.compiler)
    command = [core.compiler, *core.flags, *STRICT, "-O2", "-I", library / "src", "-c", *library.glob("src/*.c")]
    subprocess.run(command, cwd=tmp_path, check=True)
    symbols = re.findall(
        r" (\w) (\S+)$", subprocess.check_output([f"{core.prefix}nm", *tmp_path.iterdir()], text=True), re.MULTILINE
    )
    assert [name for kind, name in symbols if kind in "bBdDsSgGC"] == []
    outside = {name for kind, name in symbols if kind == "U"} - {name for kind, name in symbols if kind != "U"}
    allowed = r"mem(cpy|set)|__aeabi_(u?idiv(mod)?|lmul|lls[lr]|lasr)|__ashldi3|__gnu_thumb1_case_\w+"
    assert [name for name in outside if not re.fullmatch(allowed, name)] == []


def test_the_same_gauge_gives_the_same_bytes(gauge, gauge_folder):
    assert generate_library(gauge) == generate_library(cellwright.load_gauge(gauge_folder))


def test_a_runtime_of_another_version_does_not_compile(gauge, tmp_path):
    need_tools("gcc")
    cellwright.generate(gauge, tmp_path)
    types = tmp_path / "src" / "internal" / "cw_types.h"
    types.write_text(types.read_text().replace(runtime_version(), "0123abcd"))
    result = subprocess.run(
        ["gcc", "-fsyntax-only", "-Isrc", "src/my_cell.c"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "another version of the Cellwright runtime" in result.stderr


def test_a_cells_name_stays_a_comment(simulated_log, tmp_path):
    (tmp_path / "recipe.toml").write_text('[cell]\nname = "*/\\n#error escaped"\n')
    header = generate_library(cellwright.train(simulated_log, recipe=tmp_path / "recipe.toml"))["src/my_cell.h"]
    assert "escaped" in header
    assert "escaped" not in re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)


TWO_GAUGES = """
cmake_minimum_required(VERSION 3.16)
project(both C CXX)
add_subdirectory(first)
add_subdirectory(second)
add_executable(both main.c other.cpp)
target_link_libraries(both first second)
"""


def test_two_unlike_gauges_link_through_cmake_and_pass_their_self_tests(gauge, pack_gauge, tmp_path):
    need_tools("cmake", "gcc", "g++")
    cellwright.generate(gauge, tmp_path / "first", name="first")
    cellwright.generate(pack_gauge, tmp_path / "second", name="second")
    (tmp_path / "CMakeLists.txt").write_text(TWO_GAUGES)
    (tmp_path / "other.cpp").write_text(
        '#include "second.h"\nextern "C" bool other(void) { cw_gauge g; return second_self_test(&g); }\n'
    )
    (tmp_path / "main.c").write_text(
        '#include "first.h"\nbool other(void);\n'
        "int main(void) { cw_gauge g; return !first_self_test(&g) + 2 * !other(); }\n"
    )
    subprocess.run("cmake -B build && cmake --build build -j2 && build/both", shell=True, cwd=tmp_path, check=True)
    symbols = subprocess.check_output(
        ["nm", "-g", "--defined-only", "build/second/libsecond.a"], cwd=tmp_path, text=True
    )
    assert {name.split("_")[0] for name in re.findall(r" \w (\S+)", symbols)} == {"second"}

    (tmp_path / "mixed.c").write_text('#include "first/src/first.h"\n#include "second/src/second.h"\n')
    result = subprocess.run(["gcc", "-fsyntax-only", "mixed.c"], cwd=tmp_path, capture_output=True, text=True)
    assert "a source file of its own" in result.stderr
