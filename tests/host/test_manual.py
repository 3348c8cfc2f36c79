"""The README's commands, the help texts, and what the ready-made gauges promise."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
import typer

import cellwright
from cellwright import cli
from cellwright.datasets import SIMULATED_LOG
from support.circuit_cell import drive
from support.needs import need_board
from support.program import run_program

COMMANDS = typer.main.get_command(cli.app).commands


def commands_in(text):
    blocks = re.findall(r"```(?:sh|powershell)\n(.*?)```", text, re.DOTALL)
    return [
        shlex.split(line, comments=True)[1:]
        for block in blocks
        for line in block.splitlines()
        if line.startswith("cellwright ")
    ]


def parse(words):
    """Raises unless the command takes these arguments."""
    return COMMANDS[words[0]].make_context(words[0], words[1:]).params


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_that_its_command_takes(name):
    words = shlex.split(COMMANDS[name].epilog.removeprefix("Example: cellwright "))
    assert words[0] == name
    assert parse(words)["json"] is False


def test_every_command_in_the_docs_is_one_that_the_program_takes(root):
    found = [words for page in (root / "README.md", *root.glob("docs/*.md")) for words in commands_in(page.read_text())]
    assert len(found) > 25
    assert all(map(parse, found))


def test_every_link_in_the_docs_leads_somewhere(root):
    for page in (root / "README.md", *root.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles], page.name


def test_the_readmes_commands_run(root, tmp_path, monkeypatch):
    """On simulated logs, under the names that it uses."""
    need_board("stm32f405")
    for seed, name in enumerate(("logs/a", "logs/b", "logs/c", "other-logs/run")):
        cellwright.convert(drive(seed, period_s=4.0)[0], tmp_path / f"{name}.csv")
    monkeypatch.chdir(tmp_path)
    for words in commands_in((root / "README.md").read_text()):
        words = [
            each for word in words for each in ([str(path) for path in tmp_path.glob(word)] if "*" in word else [word])
        ]
        assert (result := run_program(*words)).returncode == 0, result.stderr
    assert all((tmp_path / each).exists() for each in ("gauge/gauge.json", "my_cell/src/my_cell.h", "review.html"))


def test_the_demo_ends_with_a_page_of_the_default_gauge(tmp_path):
    need_board("stm32f405")
    result = cellwright.demo(report=tmp_path / "demo.html")
    assert result.verdict.passed
    assert cellwright.DEFAULT_RECIPE in result.gauge.models
    assert "This cell is simulated" in (tmp_path / "demo.html").read_text(encoding="utf-8")


def test_ctrl_c_leaves_nothing_running_or_half_written(gauge_folder, tmp_path):
    need_board("stm32f405")
    outputs = ["-o", tmp_path / "out.csv", "--report", tmp_path / "page.html", "--junit", tmp_path / "junit.xml"]
    command = [
        sys.executable,
        "-m",
        "cellwright",
        "replay",
        gauge_folder,
        SIMULATED_LOG,
        "--board",
        "stm32f405",
        "--pace",
        "100",
        *outputs,
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        assert any("Streaming" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    time.sleep(0.1)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert not list(tmp_path.iterdir())


def test_a_second_replay_builds_nothing(gauge, simulated_log, monkeypatch):
    first = cellwright.replay(gauge, simulated_log)
    monkeypatch.setattr("cellwright_hil.project._platformio", lambda *_: pytest.fail("it built again"))
    assert cellwright.replay(gauge, simulated_log).firmware_sha256 == first.firmware_sha256


@pytest.mark.parametrize(
    ("name", "log", "credit", "most"),
    [
        ("nasa", "nasa/B0006.mat", "Goebel", 3),
        ("panasonic", "panasonic-18650pf/1hz/25degC_LA92_Pan18650PF.bdf.parquet", "Kollmeyer", 1),
    ],
)
def test_a_ready_made_gauge_has_its_credit_and_reads_a_log_that_it_never_saw(data, name, log, credit, most):
    gauge, log = cellwright.load_gauge(name), cellwright.read_log(data(log))
    assert credit in gauge.recipe.cell.name
    assert gauge.models["soc"].scores["trials"]
    assert log.digest() not in {each["sha256"] for each in gauge.data}
    assert cellwright.replay(name, log.until(100_000), max_rmse=most).passed
