"""No command writes over an input, or over another of its outputs."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import cellwright
from cellwright import InputError
from support import packs
from support.circuit_cell import drive
from support.disks import snapshot
from support.program import assert_refused, run_program
from support.spreads import daily, series
from support.tables import zipped

MERGED = "time_s,voltage_V,current_A,SOC / %,Clock Flags / 1\n" + "".join(
    f"{30 * row},{4.1 - 0.002 * row - 0.03 * (row % 2):.3f},{-0.5 - row % 2},50,0\n" for row in range(40)
)
"""A log into which two columns of estimates were pasted."""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    cellwright.convert(drive(0, period_s=10.0)[0], "logs/a.csv")
    return tmp_path


def refused(words, command, *arguments, **options):
    before = snapshot(Path())
    with pytest.raises(InputError, match=words):
        command(*arguments, **options)
    assert snapshot(Path()) == before


def alias(kind, target):
    if kind == "spelling":
        return Path("logs/../logs") / Path(target).name
    (Path("alias.csv").symlink_to if kind == "symlink" else Path("alias.csv").hardlink_to)(target)
    return Path("alias.csv")


@pytest.mark.parametrize("kind", ["spelling", "symlink", "hard link"])
def test_an_input_is_known_under_any_name_and_force_does_not_reach_it(kind):
    refused("also an input", cellwright.convert, "logs/a.csv", alias(kind, "logs/a.csv"), force=True)


WRITERS = {
    "run": lambda log, out: cellwright.run("panasonic", log, out),
    "replay": lambda log, out: cellwright.replay("panasonic", log, out),
    "replay --junit": lambda log, out: cellwright.replay("panasonic", log, junit=out),
    "replay --report": lambda log, out: cellwright.replay("panasonic", log, report=out),
    "evaluate": lambda log, out: cellwright.evaluate("panasonic", [log], report=out),
    "train": lambda log, out: cellwright.train([log], out),
    "train --report": lambda log, out: cellwright.train([log], report=out),
    "tune": lambda log, out: cellwright.tune([log], out),
    "convert": lambda log, out: cellwright.convert(log, out, force=True),
    "diagnose": lambda log, out: cellwright.diagnose(log, out, force=True),
    "demo": lambda log, out: cellwright.demo(log, report=out),
    "reproduce": lambda log, out: cellwright.reproduce("spread", log, report=out),
}


@pytest.mark.parametrize("form", ["path", "loaded", "part of an archive"])
@pytest.mark.parametrize("command", WRITERS)
def test_no_command_writes_over_its_log(command, form):
    path = Path("log.png" if command == "diagnose" else "log.csv")
    content = Path("logs/a.csv").read_bytes()
    path.write_bytes(zipped({"a.csv": content}) if form == "part of an archive" else content)
    log = {"path": path, "loaded": cellwright.read_log(path).until(100), "part of an archive": f"{path}:a"}[form]
    refused("also an input", WRITERS[command], log, path)


def test_a_loaded_log_is_known_after_a_change_of_folder(monkeypatch):
    log = cellwright.read_log("logs/a.csv")
    monkeypatch.chdir("logs")
    refused("also an input", cellwright.convert, log, "a.csv", force=True)


def test_a_log_with_pasted_estimates_is_not_older_estimates():
    Path("merged.csv").write_text(MERGED)
    assert_refused(run_program("run", "panasonic", "merged.csv", "-o", "merged.csv"), "merged.csv", "also an input")
    refused("other than estimates", cellwright.run, "panasonic", "logs/a.csv", "merged.csv")
    assert Path("merged.csv").read_text() == MERGED


def test_the_estimates_of_another_gauge_are_replaced(gauge):
    cellwright.run(gauge, "logs/a.csv", "out.csv")
    Path("out.csv").write_bytes(b"\xef\xbb\xbf" + Path("out.csv").read_bytes().replace(b"\n", b"\r\n"))
    cellwright.run("panasonic", "logs/a.csv", "out.csv")
    assert "Display SOC / %" in Path("out.csv").read_text()


def test_the_junit_file_of_another_program_is_kept():
    Path("other.xml").write_text('<testsuite tests="1" failures="0" name="mine"></testsuite>')
    refused("would be lost", cellwright.replay, "panasonic", "logs/a.csv", junit="other.xml")


def test_a_result_can_be_written_and_rewritten_beside_the_logs_of_a_folder():
    for _ in range(2):
        assert cellwright.replay("panasonic", "logs", junit="logs/junit.xml").passed
    cellwright.convert("logs", "logs/all.csv")
    assert {path.name for path in Path("logs").iterdir()} == {"a.csv", "all.csv", "junit.xml"}


def test_force_replaces_nothing_in_an_input_folder():
    Path("logs/notes.csv").write_text("what,when\nbought,May\n")
    for name in ("a.csv", "notes.csv"):
        refused("input folder", cellwright.convert, "logs", f"logs/{name}", force=True)


def test_a_file_that_an_input_folder_links_to_is_an_input():
    Path("logs/a.csv").rename("elsewhere.csv")
    Path("logs/a.csv").symlink_to("../elsewhere.csv")
    refused("also an input", cellwright.convert, "logs", "elsewhere.csv", force=True)


@pytest.mark.parametrize(("first", "second"), [("output", "report"), ("output", "junit"), ("junit", "report")])
@pytest.mark.parametrize("other", ["out", "new/../OUT", "out/inside"])
def test_two_paths_of_a_replay_cannot_meet(first, second, other):
    refused("this one file|inside the output", cellwright.replay, "panasonic", "logs", **{first: "out", second: other})


def test_a_replay_keeps_the_firmware_that_it_is_given():
    Path("image").touch()
    refused("also an input", cellwright.replay, "panasonic", "logs", "image", firmware="image")


@pytest.mark.parametrize("kind", ["symlink", "hard link"])
def test_two_outputs_cannot_be_links_to_one_file(kind):
    Path("out").touch()
    refused("this one file", cellwright.replay, "panasonic", "logs/a.csv", "out", report=alias(kind, "out"))


@pytest.mark.parametrize(("output", "report"), [("gauge", "gauge"), ("gauge", "gauge/a.html"), ("a/gauge", "a")])
def test_a_gauge_and_its_report_cannot_meet(output, report):
    refused("this one file|inside the output", cellwright.train, "logs", output, report=report)


def test_tune_keeps_the_recipe_that_it_starts_from_and_a_log_named_like_its_trials():
    cellwright.tune(log := series(daily(150)), "tuned.toml", recipe="spread", trials=1)
    Path("tuned.toml.trials.json").unlink()
    refused("also an input", cellwright.tune, log, "tuned.toml", recipe="tuned.toml")
    shutil.copy("logs/a.csv", "tuned.toml.trials.json")
    refused("also an input", cellwright.tune, "tuned.toml.trials.json", "tuned.toml")


def test_configure_replaces_an_older_gauge_but_not_the_one_that_it_reads():
    cellwright.configure("panasonic", packs.SETTINGS, "pack")
    newer = cellwright.configure("panasonic", packs.SETTINGS | {"parallel": 7}, "pack")
    assert cellwright.load_gauge("pack").hash == newer.hash
    for source in ("pack", cellwright.load_gauge("pack")):
        refused("holds the input", cellwright.configure, source, packs.SETTINGS, "logs/../pack")


def test_a_gauges_folder_takes_new_files_but_its_own_cannot_be_forced(gauge_folder):
    shutil.copytree(gauge_folder, "gauge")
    for _ in range(2):
        cellwright.generate("gauge", "gauge")
    Path("gauge/platformio.ini").unlink()
    Path("gauge/platformio.ini").symlink_to("gauge.json")
    refused("also an input", cellwright.generate, "gauge", "gauge", force=True)


def test_export_keeps_a_network_that_has_the_name_of_its_output(gauge_folder):
    shutil.copy(gauge_folder / "ffbpn.tflite", "net.onnx")
    refused("also an input", cellwright.export, "net.onnx", ".", force=True)


@pytest.mark.parametrize("name", ["net.c", "net.tflite", "cw_net.h"])
def test_compile_keeps_a_calibration_file_that_sits_where_an_output_goes(name):
    import torch

    np.savetxt(name, np.random.default_rng(0).normal(size=(300, 2)), delimiter=",", header="a,b")
    model = torch.nn.Sequential(torch.nn.Linear(2, 1))
    refused("also an input", cellwright.compile_network, model, ".", cpu="host", calibration=name, force=True)


def test_compiling_the_tflite_of_an_earlier_compile_does_not_remove_it():
    import torch

    model, rows = torch.nn.Sequential(torch.nn.Linear(2, 1)), np.random.default_rng(0).normal(size=(300, 2))
    cellwright.compile_network(model, "net", cpu="host", calibration=rows)
    before = Path("net/net.tflite").read_bytes()
    cellwright.compile_network("net/net.tflite", "net", cpu="cortex-m4")
    assert Path("net/net.tflite").read_bytes() == before


def test_a_file_that_appears_during_the_work_is_kept():
    with pytest.raises(InputError, match="would be lost"):
        cellwright.replay("panasonic", "logs", "out.csv", progress=lambda _: Path("out.csv").write_text("mine"))
    assert Path("out.csv").read_text() == "mine"
