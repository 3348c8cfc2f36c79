"""A C program and a Python script that were written from the manual of release e76914c still build and run."""

import subprocess
import sys

import pytest

from scripts.replays.pinned import LOG_OF, STORED
from support.needs import need_cpu


def assert_it_runs(*command, folder=None):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "The manual holds.\n"), result.stderr


@pytest.mark.parametrize("name", LOG_OF)
def test_the_c_program_builds_and_runs_with_each_gauge(library, name):
    assert_it_runs(library(name).link(STORED / "manual/program.c"))


def test_the_python_script_runs(tmp_path):
    need_cpu("cortex-m4")
    assert_it_runs(sys.executable, STORED / "manual/script.py", folder=tmp_path)


def test_a_test_with_the_bench_fixture_passes(pytester):
    result = pytester.runpytest_subprocess(
        STORED / "manual/bench_check.py", "--board=host", "-p", "no:cacheprovider", "--noconftest"
    )
    result.assert_outcomes(passed=1)
