import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from benchmarks.link import slow_line

from cellwright.datasets import SIMULATED_LOG
from cellwright_hil.bench import Bench
from cellwright_models.errors import InputError
from support.lines import served, through
from support.needs import need_board
from support.program import assert_refused, cellwright_command, run_program


@pytest.fixture
def image(sanitized, gauge):
    return sanitized(gauge).firmware


def noisy(seed):
    random = np.random.default_rng(seed)

    def damage(chunk):
        passed = bytearray()
        for byte in chunk:
            fault = random.integers(4) if random.random() < 1e-3 else None
            time.sleep(0.06 * (fault == 3))
            passed += bytes({0: [], 1: [byte ^ 1 << random.integers(8)], 2: [byte, byte]}.get(fault, [byte]))
        return bytes(passed)

    return damage


def test_lost_flipped_repeated_and_late_bytes_change_no_result(image, gauge, simulated_log):
    with served(through(image, noisy(1), noisy(2))) as url:
        verdict = Bench(port=url).replay(gauge, simulated_log.rows(slice(3000)))
    assert verdict.passed
    assert verdict.retries > 10


def test_a_slow_line_with_a_small_buffer_changes_no_result(image, gauge, simulated_log):
    with slow_line(image) as url:
        assert Bench(port=url).replay(gauge, simulated_log.rows(slice(1000))).passed


def test_a_reset_midway_fails_by_name(image, gauge, simulated_log):
    with served(through(image, restart_after=5000)) as url, pytest.raises(InputError, match="it was reset"):
        Bench(port=url).replay(gauge, simulated_log)


def test_a_cable_pulled_midway_leaves_no_output(image, gauge_folder, tmp_path):
    with served(through(image, cut_after=5000)) as url:
        result = run_program("replay", gauge_folder, SIMULATED_LOG, "--port", url, "-o", tmp_path / "out.csv")
    assert_refused(result, url, "connection to the board was lost")
    assert list(tmp_path.iterdir()) == []


def test_a_silent_port_is_given_up_on(gauge_folder):
    near, far = os.openpty()
    assert_refused(run_program("replay", gauge_folder, SIMULATED_LOG, "--port", os.ttyname(far)), "no answer")
    os.close(near)
    os.close(far)


def test_a_port_that_only_echoes_or_babbles_is_given_up_on(gauge_folder):
    def babble(connection):
        while chunk := connection.recv(4096):
            connection.sendall(chunk + b"boot: hello\r\n" * 1000)

    with served(babble) as url:
        assert_refused(run_program("replay", gauge_folder, SIMULATED_LOG, "--port", url), "no answer")


def test_an_absent_port_is_named(gauge_folder, tmp_path):
    assert_refused(
        run_program("replay", gauge_folder, SIMULATED_LOG, "--port", tmp_path / "ttyUSB9"), "ttyUSB9", "cannot open"
    )


def test_a_missing_compiler_names_its_package(gauge_folder, tmp_path):
    need_board("stm32f405")
    (tmp_path / "qemu-system-arm").symlink_to(shutil.which("qemu-system-arm"))
    result = run_program("replay", gauge_folder, SIMULATED_LOG, "--board", "stm32f405", PATH=str(tmp_path))
    assert_refused(result, "arm-none-eabi-gcc is not on PATH", "gcc-arm-none-eabi")


def test_an_old_emulator_is_refused(gauge_folder, tmp_path):
    (tmp_path / "qemu-system-arm").write_text("#!/bin/sh\necho QEMU emulator version 6.2.0\n")
    (tmp_path / "qemu-system-arm").chmod(0o755)
    result = run_program("replay", gauge_folder, SIMULATED_LOG, "--board", "stm32f405", PATH=str(tmp_path))
    assert_refused(result, "older than version 7.2")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes() != b""
    except OSError:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_emulator_never_outlives_the_bench(gauge_folder, stop, tmp_path):
    need_board("stm32f405")
    qemu = tmp_path / "qemu-system-arm"
    # -S freezes the guest, so the bench is still waiting when the signal comes.
    qemu.write_text(
        f'#!/bin/sh\n[ "$1" = --version ] || echo $$ > {tmp_path}/pid\nexec {shutil.which(qemu.name)} "$@" -S\n'
    )
    qemu.chmod(0o755)
    bench = subprocess.Popen(
        cellwright_command("replay", gauge_folder, SIMULATED_LOG, "--board", "stm32f405"),
        env=os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )

    def eventually(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    eventually(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
    pid = int((tmp_path / "pid").read_text())
    eventually(lambda: is_running(pid))
    bench.send_signal(stop)
    assert b"Traceback" not in bench.communicate(timeout=60)[1]
    eventually(lambda: not is_running(pid))
