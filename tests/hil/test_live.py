"""Live mode, in emulators."""

import subprocess
import threading

import numpy as np
import pytest
from benchmarks import live

import cellwright
from cellwright_codegen.protocol import ReportFlag
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.emulation.renode import start_renode
from cellwright_hil.ports import open_port
from cellwright_hil.project import build, project_files
from support.lines import served, through
from support.needs import need_board

FRONT_END = """
#include "cw_live.h"
void cw_live_measure(cw_sample *sample) {
    sample->voltage_uV = 3700000 - (int32_t)sample->time_ms;
    sample->current_uA = -1500000;
}
"""


def test_a_discharge_through_the_adc_is_counted_and_survives_a_reset(data, gauge):
    data("nasa/B0005.mat")
    need_board("stm32f072")
    log = live.discharge()
    log = log.rows(slice(int(np.argmax(log.time_s - log.time_s[0] > 1900))))
    story = live.run_live(gauge, log, step_s=20)
    (reset,) = (row for row, each in enumerate(story.readings) if each.after_reset)
    (saved,) = (each for each in story.readings[:reset] if each.flags & ReportFlag.SAVED)
    assert not any(each.flags & ReportFlag.SAVE_FAILED for each in story.readings)
    assert 3 < story.by_level < 100
    assert saved.outputs["charge_uAh"][0] / 1e6 == pytest.approx(
        np.interp(900, log.time_s - log.time_s[0], log.charge_ah), rel=0.04
    )
    assert story.readings[reset].outputs["charge_uAh"][0] == pytest.approx(saved.outputs["charge_uAh"][0], abs=3000)
    last = story.readings[-1].inputs
    assert (last["voltage_uV"] / 1e6, last["current_uA"] / 1e6) == pytest.approx(
        (log.voltage_v[-1], log.current_a[-1]), abs=0.02
    )


def test_a_hung_front_end_is_reset_by_the_watchdog(gauge):
    need_board("stm32f072")
    hanging = FRONT_END.replace("}", """cw_board_write('!'); for (;;) __asm__("wfi"); }""")
    image = build(project_files(gauge, live=True) | {"firmware/app/front_end.c": hanging}, live.BOARD)
    with (
        start_renode(live.BOARD.folder / "platform.repl", "usart1", image) as renode,
        open_port(str(renode.line)) as port,
    ):
        renode.do(
            "emulation SetGlobalAdvanceImmediately true", 'emulation SetGlobalQuantum "0.02"', 'emulation RunFor "12"'
        )
        port.timeout = 1
        assert port.read(3) == b"!!"


@pytest.fixture(scope="module")
def front_end(gauge):
    need_board("stm32f405")
    return build(project_files(gauge, live=True) | {"firmware/app/front_end.c": FRONT_END}, find_board("stm32f405"))


def test_the_monitor_records_a_front_ends_samples_as_a_log(gauge, front_end, tmp_path):
    command = [each.replace("{image}", str(front_end)) for each in find_board("stm32f405").start]

    done = threading.Event()

    def connect(line):
        with subprocess.Popen(command, stdin=line.fileno()) as emulator:
            done.wait(30)
            emulator.kill()

    with served(connect) as url:
        watched = cellwright.monitor(gauge, tmp_path / "field.bdf.csv", port=url, seconds=3)
        done.set()
    log = cellwright.read_log(tmp_path / "field.bdf.csv")
    assert len(log) == watched.samples > 1
    assert set(log.current_a) == {-1.5}
    assert np.diff(log.voltage_v) == pytest.approx(-np.diff(log.time_s) / 1000, abs=1e-8)
    assert watched.latest["Net Capacity / Ah"] < 0
    with pytest.raises(cellwright.InputError, match="would be lost"):
        cellwright.monitor(gauge, tmp_path / "field.bdf.csv", port=url)


def test_a_replay_passes_beside_the_live_gauge(gauge, front_end, simulated_log):
    assert Bench("stm32f405", firmware=front_end).replay(gauge, simulated_log).passed


def test_the_monitor_says_when_a_board_is_not_live(sanitized, gauge, tmp_path):
    with served(through(sanitized(gauge).firmware)) as url, pytest.raises(cellwright.InputError, match="--live"):
        cellwright.monitor(gauge, tmp_path / "field.csv", port=url, seconds=0.5)
    assert not (tmp_path / "field.csv").exists()
