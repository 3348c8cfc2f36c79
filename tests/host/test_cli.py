import csv
import json
import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import cellwright
from cellwright.datasets import SIMULATED_LOG
from support.cells import ROWS, cycles, write_mat
from support.needs import need_board
from support.program import assert_refused, run_program


def test_help_imports_no_heavy_library():
    code = "import sys, cellwright.cli; print(*{'numpy', 'pydantic', 'numba', 'polars', 'rich'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_the_program_and_the_package_give_the_projects_version(root):
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    result = run_program("--version")
    assert (result.returncode, result.stdout, cellwright.__version__) == (0, f"cellwright {version}\n", version)


def test_the_package_exports_the_types_that_its_functions_give(gauge_folder):
    need_board("host")
    gauge, log = cellwright.load_gauge(gauge_folder), cellwright.read_log(SIMULATED_LOG)
    given = [gauge, gauge.recipe, log, cellwright.replay(gauge, log.until(50))]
    assert list(map(type, given)) == [cellwright.Gauge, cellwright.Recipe, cellwright.Log, cellwright.Verdict]


def test_run_and_replay_write_the_same_row_for_every_row_of_the_log(gauge_folder, tmp_path):
    need_board("host")
    records = cycles(1)
    records[0]["data"]["Voltage_measured"][0] = np.nan
    log = write_mat(tmp_path / "cell.mat", records)
    assert run_program("run", gauge_folder, log, "-o", tmp_path / "python.csv").returncode == 0
    verdict = json.loads(run_program("replay", gauge_folder, log, "-o", tmp_path / "board.csv", "--json").stdout)
    assert (verdict["passed"], verdict["samples"]) == (True, 2 * ROWS)
    assert {"events", "compression_ratio", "samples_per_second"} < verdict.keys()

    text = (tmp_path / "board.csv").read_text()
    assert text == (tmp_path / "python.csv").read_text()
    rows = list(csv.DictReader(text.splitlines()))
    assert text.startswith("Test Time / s,SOC / %,")
    assert (len(rows), rows[0]["SOC / %"], rows[ROWS - 1]["Net Capacity / Ah"]) == (2 * ROWS, "", "-2.0")


def test_a_missed_gate_gives_exit_status_1(gauge_folder):
    need_board("host")
    result = run_program("replay", gauge_folder, SIMULATED_LOG, "--min-compression", 1000)
    assert result.returncode == 1
    assert "at least 1000 is required" in result.stdout


@pytest.mark.parametrize("command", ["train", "run", "replay"])
@pytest.mark.parametrize(
    ("fault", "named"), [("cut", "truncated"), ("empty", "empty"), ("no samples", "empty"), ("absent", "no such")]
)
def test_a_bad_log_is_one_line_and_writes_nothing(gauge_folder, tmp_path, command, fault, named):
    log = write_mat(tmp_path / "cell.mat", [] if fault == "no samples" else cycles(3))
    if fault == "absent":
        log.unlink()
    elif fault != "no samples":
        log.write_bytes(log.read_bytes()[: 5000 * (fault == "cut")])
    result = run_program(command, *[gauge_folder] * (command != "train"), log, "-o", tmp_path / "new" / "out", "--json")
    assert_refused(result, named)
    assert named in json.loads(result.stdout)["error"]
    assert not (tmp_path / "new").exists()


def test_a_corrupt_gauge_is_one_line(gauge_folder, tmp_path):
    broken = shutil.copytree(gauge_folder, tmp_path / "gauge")
    (broken / "ffbpn.tflite").unlink()
    assert_refused(run_program("generate", broken, "-o", tmp_path / "out"), "ffbpn.tflite", "corrupt")
    assert not (tmp_path / "out").exists()


def test_estimates_never_overwrite_a_log(gauge, tmp_path):
    log = write_mat(tmp_path / "cell.mat", cycles(1))
    before = log.read_bytes()
    with pytest.raises(cellwright.InputError, match="would be lost"):
        cellwright.run(gauge, log, log)
    assert log.read_bytes() == before


def test_generating_again_keeps_the_users_edits_and_drops_stale_files(gauge, int8_gauge, tmp_path):
    cellwright.generate(gauge, tmp_path, name="old")
    (tmp_path / "src" / "mine.c").write_text("/* mine */")
    cellwright.generate(int8_gauge, tmp_path, name="new")
    assert {path.name for path in tmp_path.glob("src/[mno]*.c")} == {"mine.c", "new.c", "new_ffbpn.c"}
    (tmp_path / "platformio.ini").write_text("; mine")
    with pytest.raises(cellwright.InputError, match=r"platformio\.ini.*--force"):
        cellwright.generate(gauge, tmp_path, name="new")
    assert int8_gauge.hash in (tmp_path / "src" / "new.c").read_text()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda data: data.update(Current_measured=-data["Current_measured"]), "the voltage shows the opposite"),
        (lambda data: data["Temperature_measured"].fill(np.nan), "no temperature"),
    ],
)
def test_a_log_that_cannot_train_says_why(tmp_path, change, named):
    records = cycles(4)
    for each in records:
        change(each["data"])
    with pytest.raises(cellwright.InputError, match=named):
        cellwright.train(write_mat(tmp_path / "cell.mat", records), recipe="ffbpn")


def test_a_log_given_twice_is_refused(simulated_log):
    with pytest.raises(cellwright.InputError, match="twice"):
        cellwright.train([simulated_log, simulated_log])


def test_a_files_name_cannot_steer_the_terminal(gauge_folder, tmp_path):
    result = run_program("run", gauge_folder, "a\x1b[2J\nb.csv", "-o", tmp_path / "out.csv")
    assert_refused(result, r"a\x1b[2J\nb.csv")


def test_doctor_names_what_is_missing(tmp_path):
    findings = json.loads(run_program("doctor", "--json", PATH=str(tmp_path)).stdout)["findings"]
    (emulated,) = (each for each in findings if each["job"].startswith("replay on stm32f405"))
    assert not emulated["usable"]
    assert "apt-get install gcc-arm-none-eabi" in emulated["advice"]
