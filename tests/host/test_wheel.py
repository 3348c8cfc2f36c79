"""Cellwright as it is installed: outside the checkout, with no extra, and with no make, GCC or QEMU."""

import json
import os
import pty
import shutil
import subprocess
import sys
import tty
import zipfile

import pytest

import cellwright
from cellwright.datasets import SIMULATED_LOG
from cellwright_hil import ports
from support.needs import need_board, need_tools

PACKAGES = {"host": "", "hil": "", "codegen": "", "models": "", "firmware": "cellwright_firmware/"}


@pytest.fixture(scope="module")
def source(root, tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in PACKAGES:
        shutil.copytree(root / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / file, source)
    need_tools("git")
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm test"):
        subprocess.run(["git", *command.split()], cwd=source, check=True)
    return source


@pytest.fixture(scope="module")
def installed(root, source, tmp_path_factory):
    """Runs the program from a clean environment, by default with nothing else on PATH."""
    home = tmp_path_factory.mktemp("home")
    scripts = home / "environment" / "bin"
    subprocess.run([sys.executable, "-m", "venv", scripts.parent], check=True)
    wanted = [f"git+{source.as_uri()}", "ziglang"]
    subprocess.run(
        [scripts / "python", "-I", "-m", "pip", "install", "-q", "-c", root / "requirements.lock", *wanted], check=True
    )
    shutil.copy(SIMULATED_LOG, home / "cell.csv.gz")

    def run(command, path=scripts):
        bare = {"PATH": str(path), "HOME": str(home), "CELLWRIGHT_CACHE": str(home / "cache")}
        result = subprocess.run(
            [scripts / "cellwright", *command.split(), "--json"], cwd=home, env=bare, capture_output=True
        )
        return json.loads(result.stdout or json.dumps({"error": result.stderr.decode()}))

    run.home = home
    return run


def test_the_wheel_has_every_file(source, tmp_path):
    expected = {
        prefix + path.relative_to(source / folder).as_posix()
        for folder, prefix in PACKAGES.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_the_main_job_runs_on_the_emulated_chip(installed):
    need_board("stm32f405")
    assert "gauge_hash" in installed("train cell.csv.gz --recipe ffbpn -o main")
    assert installed("replay main cell.csv.gz --board stm32f405 --report main.html", os.environ["PATH"])["passed"]
    assert not list((installed.home / "environment").rglob(".pio*"))
    assert "[train]" in installed("train cell.csv.gz -o soc")["error"]


def test_the_route_for_windows_needs_only_the_ziglang_wheel(installed):
    by_gcc = cellwright.evaluate("panasonic", SIMULATED_LOG).trials["clean"]["rmse"]
    assert installed("evaluate panasonic cell.csv.gz")["trials"]["clean"]["rmse"] == by_gcc
    assert len(installed("generate panasonic -o library")["files"]) > 20
    assert any(each["usable"] and "ziglang" in each["job"] for each in installed("doctor")["findings"])

    # The host build stands in for a board on a serial port.
    builds = [each.parent for each in (installed.home / "cache" / "builds").glob("*/src/my_cell_soc.c")]
    (image,) = builds[0].parent.glob(".pio/build/host/firmware.elf")
    board_end, port_end = pty.openpty()
    tty.setraw(port_end)
    with subprocess.Popen([image], stdin=board_end, stdout=board_end) as board:
        verdict = installed(f"replay panasonic cell.csv.gz --port {os.ttyname(port_end)} --no-flash")
        board.kill()
    assert verdict["passed"]


def test_the_host_firmware_builds_for_windows(gauge, tmp_path):
    cellwright.generate(gauge, tmp_path)
    sources = [
        each for folder in ("src", "firmware/app", "firmware/boards/host") for each in (tmp_path / folder).glob("*.c")
    ]
    command = [sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu", "-std=c99", "-O2", "-Werror"]
    subprocess.run([*command, "-Isrc", "-Ifirmware/app", *sources, "-o", "host.exe"], cwd=tmp_path, check=True)
    assert b"_setmode" in (tmp_path / "host.exe").read_bytes()


def test_a_replay_works_where_a_socket_cannot_be_a_programs_input(gauge, simulated_log, monkeypatch):
    monkeypatch.setattr(ports, "PASSES_SOCKETS", False)
    assert cellwright.replay(gauge, simulated_log).passed
