"""Finds and runs outside programs."""

import ctypes
import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from cellwright_models.errors import InputError
from cellwright_models.shortages import ShortageError, check_for_shortage

PR_SET_PDEATHSIG = 1
DEBIAN_PACKAGES = {
    "gcc": "gcc, or anywhere: pip install ziglang",
    "arm-none-eabi-gcc": "gcc-arm-none-eabi libnewlib-arm-none-eabi",
    "riscv64-unknown-elf-gcc": "gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf",
    "qemu-system-arm": "qemu-system-arm",
    "openocd": "openocd",
}


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


die_with_parent = _die_with_parent if sys.platform == "linux" else None
"""A `preexec_fn` that ends the child even if the bench is killed outright."""


def find_tool(program: str, oldest_version: str | None = None) -> str:
    if (path := shutil.which(program)) is None:
        hint = (
            f"; on Debian or Ubuntu: apt-get install {DEBIAN_PACKAGES[program]}" if program in DEBIAN_PACKAGES else ""
        )
        raise InputError(f"{program} is not on PATH. Install it{hint}.")
    if oldest_version is not None:
        said = run_tool([path, "--version"], f"asking {program} for its version")
        found, wanted = ([int(part) for part in re.findall(r"\d+", text)[:2]] for text in (said, oldest_version))
        if found < wanted:
            raise InputError(f"{program} is older than version {oldest_version}. Upgrade it.")
    return path


def zig_compiler() -> list[str] | None:
    """The ziglang wheel's C compiler, if it is installed and this computer has no GCC to build for itself with."""
    is_needed = os.name == "nt" or not shutil.which("gcc")
    return [sys.executable, "-m", "ziglang", "cc"] if is_needed and importlib.util.find_spec("ziglang") else None


def run_tool(
    command: Sequence[str | Path],
    job: str,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    log: Path | None = None,
) -> str:
    """Run to the end and return the output. A failure is told by its first error line, with the rest in `log`."""
    result = subprocess.run(
        [find_tool(str(command[0])), *command[1:]],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode:
        _check_room(result, job, folder)
    if log:
        log.write_text(result.stdout, encoding="utf-8")
    if result.returncode:
        lines = result.stdout.strip().splitlines() or [f"exit status {result.returncode}"]
        cause = next((line for line in lines if "error:" in line.lower() or "undefined" in line), lines[-1])
        raise InputError(f"{job} failed: {cause.strip()}" + (f". The full output is in {log}." if log else ""))
    return result.stdout


def _check_room(result: "subprocess.CompletedProcess[str]", job: str, folder: Path | None) -> None:
    ended_by = signal.strsignal(-result.returncode) if result.returncode < 0 else None
    # A compiler writes both in its folder and in the temporary one, and seldom says which was full.
    place = f"{job} failed: a file in {folder or 'the cache'} or in the temporary folder"
    check_for_shortage(f"{result.stdout} {ended_by}", place, "CELLWRIGHT_CACHE or TMPDIR")
    if ended_by and ended_by.startswith("Killed"):
        raise ShortageError(f"{job} was killed, most likely for too little memory. Close other programs.")
