import os
import shutil
import subprocess
import sys

import pytest
from platformio.dependencies import get_core_dependencies
from semantic_version import SimpleSpec, Version

import cellwright
from cellwright.datasets import SIMULATED_LOG
from support.lines import served, through
from support.needs import need_board
from support.program import run_program


@pytest.fixture
def openocd(tmp_path, monkeypatch):
    """Stands in for the flashing tool, and returns the file that its arguments go to."""
    tool = tmp_path / "bin" / "openocd"
    tool.parent.mkdir()
    tool.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{tmp_path}/arguments"\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tool.parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "arguments"


def pio(folder, *arguments):
    subprocess.run([sys.executable, "-m", "platformio", *arguments], cwd=folder, check=True)


def test_the_stand_in_for_scons_has_the_version_that_keeps_platformio_offline(root):
    version = (root / "firmware/platform/tool-scons/package.json").read_text().split('"version": "')[1].split('"')[0]
    assert Version(version) in SimpleSpec(get_core_dependencies()["tool-scons"])


def test_a_clone_builds_and_uploads_the_bundled_gauge(root, tmp_path, openocd, gauge, simulated_log):
    need_board("stm32f405")
    clone = tmp_path / "a clone"
    for folder in ("firmware", "examples"):
        shutil.copytree(root / folder, clone / folder)
    shutil.copy(root / "platformio.ini", clone)
    pio(clone, "run", "-t", "upload")
    assert "program {.pio/build/stm32f405/firmware.bin} 0x08000000 verify reset exit" in openocd.read_text()
    image = clone / ".pio/build/stm32f405/firmware.bin"
    assert cellwright.replay(gauge, simulated_log, board="stm32f405", firmware=image).passed


def test_a_generated_project_builds_under_its_own_name(tmp_path, gauge, simulated_log):
    need_board("host")
    cellwright.generate(gauge, tmp_path, name="board")
    pio(tmp_path, "run", "-e", "host")
    assert cellwright.replay(gauge, simulated_log, firmware=tmp_path / ".pio/build/host/firmware.elf").passed


@pytest.mark.parametrize("flash", [False, True])
def test_a_real_board_is_flashed_only_on_request(sanitized, gauge, gauge_folder, openocd, flash):
    need_board("stm32f405")
    with served(through(sanitized(gauge).firmware)) as url:
        result = run_program(
            "replay", gauge_folder, SIMULATED_LOG, "--board", "stm32f405", "--port", url, *["--flash", "--yes"] * flash
        )
    assert result.returncode == 0
    assert openocd.exists() == flash


def test_the_folder_is_a_library_in_another_project(root, tmp_path, gauge):
    need_board("host")
    cellwright.generate(gauge, tmp_path / "lib" / "my_cell")
    (tmp_path / "src").mkdir()
    shutil.copy(root / "examples" / "firmware.c", tmp_path / "src")
    platform = "symlink://lib/my_cell/firmware/platform"
    (tmp_path / "platformio.ini").write_text(
        f"[platformio]\ncore_dir = .pio-core\n[env:own]\nplatform = {platform}\n"
        f"platform_packages = platformio/tool-scons@{platform}/tool-scons\ncustom_cross =\ncustom_flags =\n"
    )
    pio(tmp_path, "run")
    assert "charge -75000 uAh" in subprocess.check_output(tmp_path / ".pio/build/own/firmware.elf", text=True)
