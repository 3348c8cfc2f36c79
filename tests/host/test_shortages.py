"""A full disk or too little memory gives one line, and leaves everything as it was."""

import errno
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest

import cellwright
from cellwright import InputError, monitoring, shelf, tuning
from cellwright.datasets import SIMULATED_LOG
from cellwright_hil.boards import find_board
from cellwright_hil.project import build, project_files
from cellwright_hil.tools import run_tool
from cellwright_hil.watching import Reading
from cellwright_models.shortages import ShortageError
from cellwright_models.workers import workers_at
from support import packs
from support.cells import cycles, write_mat
from support.circuit_cell import drive
from support.disks import files_of_at_most, snapshot
from support.needs import need_board
from support.program import assert_refused, cellwright_command, run_program
from support.spreads import daily, series

LOG, SPREAD = drive(0, period_s=10.0)[0], series(daily(150))
IMPOSSIBLE = 2**57
"""More values than any computer has addresses for."""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@contextmanager
def leaves_all_as_it_was(words):
    before = snapshot(Path())
    with pytest.raises(ShortageError, match=words):
        yield
    assert snapshot(Path()) == before


WRITERS = {
    "run": lambda folder: cellwright.run("panasonic", LOG, folder / "out.csv"),
    "convert to CSV": lambda folder: cellwright.convert(LOG, folder / "out.csv", force=True),
    "convert to gzip": lambda folder: cellwright.convert(LOG, folder / "out.gz", force=True),
    "convert to Parquet": lambda folder: cellwright.convert(LOG, folder / "out.parquet", force=True),
    "diagnose": lambda folder: cellwright.diagnose(SPREAD, folder / "out.png", force=True),
    "train": lambda folder: cellwright.train(SPREAD, folder / "out", recipe="spread"),
    "tune": lambda folder: cellwright.tune(SPREAD, folder / "out.toml", recipe="spread", trials=1),
    "configure": lambda folder: cellwright.configure("panasonic", packs.SETTINGS, folder / "out"),
    "generate": lambda folder: cellwright.generate("panasonic", folder / "out"),
    "export": lambda folder: cellwright.export("panasonic", folder / "out"),
}


@pytest.mark.parametrize("command", WRITERS)
def test_a_full_disk_names_the_output_keeps_older_results_and_leaves_no_new_folder(command):
    WRITERS[command](Path("older"))
    for folder in ("older", "new/deeper"):
        with leaves_all_as_it_was(f"^{folder}/out.*Make room"), files_of_at_most(64):
            WRITERS[command](Path(folder))


def test_a_gauge_is_not_saved_without_its_report():
    cellwright.train(SPREAD, recipe="spread", report="older.html")
    with leaves_all_as_it_was("^older.html"), files_of_at_most(2**20):
        cellwright.train(SPREAD, "gauge", recipe="spread", report="older.html")


@pytest.mark.parametrize("failing", ["out.csv", "junit.xml", "page.html"])
def test_a_move_that_fails_undoes_those_before_it(gauge, failing, monkeypatch):
    need_board("host")
    cellwright.run(gauge, LOG.until(20), "out.csv")

    def full_at(move):
        def moved(path, target):
            if path.name.startswith("new") and target.name == failing:
                raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))
            return move(path, target)

        return moved

    monkeypatch.setattr(Path, "rename", full_at(Path.rename))
    monkeypatch.setattr(Path, "replace", full_at(Path.replace))
    with leaves_all_as_it_was(f"{failing}.*quota"):
        cellwright.replay(gauge, LOG, "out.csv", junit="a/junit.xml", report="b/page.html")


def test_a_full_temporary_folder_is_named_and_is_not_taken_for_a_damaged_log(monkeypatch):
    monkeypatch.setattr(shelf, "MEMORY_BYTES", 0)
    for logs in (SIMULATED_LOG, [LOG, LOG]):
        with pytest.raises(ShortageError, match=r"copy .*set TMPDIR"), files_of_at_most(64):
            cellwright.inspect(logs)


@pytest.mark.parametrize("while_compiling", [False, True])
def test_a_build_that_runs_out_of_room_is_removed(gauge, while_compiling, monkeypatch):
    need_board("host")
    monkeypatch.setenv("CELLWRIGHT_CACHE", "cache")
    files = project_files(gauge) | {"src/large.c": "const char large[1 << 22] = {1};\n"}
    with pytest.raises(ShortageError, match="CELLWRIGHT_CACHE"), files_of_at_most(2**20 if while_compiling else 64):
        build(files, find_board("host"))
    assert not Path("cache").exists()


def test_a_tool_that_is_killed_is_taken_to_lack_memory():
    with pytest.raises(ShortageError, match=r"linking was killed.*memory"):
        run_tool([sys.executable, "-c", f"import os; os.kill(os.getpid(), {signal.SIGKILL:d})"], "linking")


def test_a_recording_keeps_its_whole_rows(gauge, monkeypatch):
    inputs = {"voltage_uV": 3_700_000, "current_uA": -1_500_000}
    readings = [Reading(second, inputs, {}, flags=0, lost=0, after_reset=False) for second in range(99)]
    monkeypatch.setattr(monitoring, "open_port", lambda *_: nullcontext())
    monkeypatch.setattr(monitoring, "Link", lambda *_: None)
    monkeypatch.setattr(monitoring, "watch", lambda *_: readings)
    with leaves_all_as_it_was("^field.csv"), files_of_at_most(10):
        cellwright.monitor(gauge, "field.csv", port="none")
    with pytest.raises(ShortageError, match=r"^field\.csv"), files_of_at_most(75):
        cellwright.monitor(gauge, "field.csv", port="none")
    assert Path("field.csv").read_text().split("\n")[1:] == ["0,3.7,-1.5", "1,3.7,-1.5", "2,3.7,-1.5", ""]


def in_torch():
    import torch

    torch.zeros(IMPOSSIBLE)


def in_xgboost():
    from xgboost.core import XGBoostError

    raise XGBoostError("std::bad_alloc")


def in_a_worker():
    with workers_at(None) as workers:
        list(workers.map(np.zeros, [(IMPOSSIBLE,)]))


@pytest.mark.parametrize("allocate", [lambda: np.zeros(IMPOSSIBLE), in_torch, in_xgboost, in_a_worker])
def test_too_little_memory_is_told_in_any_library(allocate, monkeypatch):
    monkeypatch.setattr("cellwright.training.fit_gauge", lambda *_: allocate())
    with leaves_all_as_it_was("too little memory"):
        cellwright.train(LOG, "new/gauge", report="page.html")


def test_too_little_memory_is_not_taken_for_a_damaged_log_or_a_failed_replay(gauge, monkeypatch):
    write_mat(Path("cell.mat"), cycles(1))
    monkeypatch.setattr("scipy.io.loadmat", lambda *_, **__: np.zeros(IMPOSSIBLE))
    with leaves_all_as_it_was("too little memory"):
        cellwright.replay(gauge, "cell.mat", junit="junit.xml")


def test_words_in_a_log_or_an_error_of_the_callers_are_no_shortage():
    Path("out of memory.csv").write_text("time_s,voltage_V,current_A\n" + "1,out of memory,0\n2,4,0\n" * 9)
    try:
        raise MemoryError
    except MemoryError:
        with pytest.raises(InputError, match="no plain number"):
            cellwright.read_log("out of memory.csv")


def test_a_trial_that_lacked_memory_is_tried_again(monkeypatch):
    search = {"recipe": "spread", "vary": {"spread.ar_order": (1, 3)}}
    cellwright.tune(SPREAD, "tuned.toml", trials=1, **search)
    with monkeypatch.context() as patch, leaves_all_as_it_was("too little memory"):
        patch.setattr(tuning, "fit_gauge", lambda *_, **__: np.zeros(IMPOSSIBLE))
        cellwright.tune(SPREAD, "tuned.toml", trials=2, **search)
    assert cellwright.tune(SPREAD, "tuned.toml", trials=2, **search).trials[1].error is not None


def test_a_dask_worker_that_dies_is_one_line():
    import dask
    from distributed import LocalCluster

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(ShortageError, match="a worker died"),
        workers_at(cluster.scheduler_address) as workers,
    ):
        list(workers.map(os._exit, [(1,)]))


def test_a_process_that_is_killed_at_its_work_leaves_nothing():
    program = (
        "import os, sys, cellwright; "
        "cellwright.train(sys.argv[1], 'new/gauge', report='page.html', progress=lambda _: os.kill(os.getpid(), 9))"
    )
    assert subprocess.run([sys.executable, "-c", program, SIMULATED_LOG]).returncode == -signal.SIGKILL
    assert snapshot(Path()) == {}


def test_a_panic_in_polars_for_want_of_memory_ends_in_our_line():
    cellwright.convert(LOG, "log.csv")
    result = run_program("inspect", "log.csv", RUST_MIN_STACK=str(IMPOSSIBLE))
    assert (result.returncode, "too little memory" in result.stderr.splitlines()[-1]) == (2, True)


def test_the_program_gives_status_2_one_line_and_json():
    cellwright.convert(LOG, "log.csv")
    with files_of_at_most(2000):
        command = cellwright_command("convert", "log.csv", "-o", "new/out.csv", "--json")
        result = subprocess.run(command, capture_output=True, text=True)
    assert_refused(result, "new/out.csv", "Make room")
    assert json.loads(result.stdout) == {"passed": False, "error": result.stderr.removeprefix("cellwright: ").strip()}
    assert not Path("new").exists()


def test_a_full_standard_output_is_one_line():
    with Path("findings.json").open("w") as output, files_of_at_most(64):
        result = subprocess.run(
            cellwright_command("doctor", "--json"), stdout=output, stderr=subprocess.PIPE, text=True
        )
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "standard output" in result.stderr
