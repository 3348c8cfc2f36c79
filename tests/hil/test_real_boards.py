"""What the bench does around a real board, with stand-ins for its port."""

import io
import os
import threading
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import cellwright
from cellwright.consent import may_flash
from cellwright_hil import ports
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.faults import FAULTS
from support.circuit_cell import drive
from support.lines import served, through


def plug_in(monkeypatch, **vendors):
    found = [SimpleNamespace(device=name, vid=vendor) for name, vendor in vendors.items()]
    monkeypatch.setattr(ports, "comports", lambda: found)


def test_the_port_is_found_by_its_vendor_and_never_guessed(monkeypatch):
    plug_in(monkeypatch, COM1=None, COM4=0x0483, COM7=0x10C4, COM9=0x1A86)
    assert ports.find_port(find_board("nucleo_f446re")) == "COM4"
    with pytest.raises(cellwright.InputError, match="COM7 or COM9"):
        ports.find_port(find_board("esp32_devkit"))
    plug_in(monkeypatch, COM1=None)
    with pytest.raises(cellwright.InputError, match="--port"):
        ports.find_port(None)


@pytest.mark.parametrize(("board", "asserted"), [("esp32c3_devkit", False), ("nucleo_g071rb", True)])
def test_dtr_and_rts_do_not_hold_a_board_in_reset(board, asserted):
    with ports.open_port("loop://", find_board(board)) as port:
        assert port.dsr == port.cts == asserted


def test_a_port_that_returns_late_is_waited_for(tmp_path):
    ours, theirs = os.openpty()
    threading.Timer(0.3, (tmp_path / "port").symlink_to, [os.ttyname(theirs)]).start()
    with ports.open_port(str(tmp_path / "port"), patience_s=20) as port:
        port.write(b"x")
        assert os.read(ours, 1) == b"x"


@pytest.mark.parametrize(
    ("board", "port", "flash", "expected"),
    [
        ("stm32f405", None, None, False),
        ("stm32f405", "socket://127.0.0.1:1", None, False),
        ("stm32f405", "COM3", False, False),
        ("host", "COM3", None, False),
        ("esp32_devkit", "COM3", None, False),
        ("stm32f405", "COM3", None, True),
        ("bluepill", None, None, True),
    ],
)
def test_a_real_board_is_flashed_only_with_consent(monkeypatch, board, port, flash, expected):
    assert may_flash(board, port, flash, yes=True) == expected
    for answer, is_terminal in (("y\n", True), ("\n", True), ("y\n", False)):
        monkeypatch.setattr("sys.stdin", keys := io.StringIO(answer))
        keys.isatty = lambda is_terminal=is_terminal: is_terminal
        if expected and (answer, is_terminal) != ("y\n", True):
            with pytest.raises(cellwright.InputError, match="--no-flash"):
                may_flash(board, port, flash, yes=False)
        else:
            assert may_flash(board, port, flash, yes=False) == expected


def test_boot_text_is_passed_over(sanitized, gauge, simulated_log):
    text = [b"ESP-ROM:esp32c3\r\nrst:0x1 (POWERON)\r\n\xff\0\x07" * 200]
    with served(through(sanitized(gauge).firmware, to_host=lambda chunk: (text.pop() if text else b"") + chunk)) as url:
        assert Bench(port=url).replay(gauge, simulated_log.rows(slice(200))).passed


def test_faults_reach_the_board_and_the_reference_alike(sanitized, soc_gauge):
    log = drive(5)[0]
    verdict = sanitized(soc_gauge).replay(soc_gauge, log, faults=[f"current:{each}" for each in FAULTS])
    assert verdict.passed
    assert (verdict.estimates["soc_flags"] & 1).any()
    assert not (soc_gauge.run(soc_gauge.samples(log))["soc_flags"] & 1).any()
    with pytest.raises(cellwright.InputError, match="--fault"):
        Bench().replay(soc_gauge, log, faults=["speed:stuck"])


def test_resets_keep_the_charge_and_are_checked_against_the_reference(sanitized, gauge, simulated_log):
    verdict = sanitized(gauge).replay(gauge, simulated_log, resets=3)
    assert (verdict.passed, verdict.against) == (True, "the reference")
    starts = np.flatnonzero(verdict.estimates["clock_flags"] == 1)
    assert len(starts) == 4
    assert verdict.events == np.count_nonzero(verdict.estimates["event_kind"]) > verdict.estimates["event_count"][-1, 0]
    np.testing.assert_equal(*(verdict.estimates["charge_uAh"][starts[1:] - back] for back in (0, 1)))


def test_a_paced_replay_waits_for_each_samples_time(sanitized, gauge, simulated_log, monkeypatch):
    log, waits = simulated_log.rows(slice(30)), []
    bench = sanitized(gauge)
    monkeypatch.setattr("cellwright_hil.device.time", SimpleNamespace(monotonic=lambda: 0, sleep=waits.append))
    assert bench.replay(gauge, log, pace=4).passed
    assert waits == pytest.approx((log.time_s - log.time_s[0]) / 4, abs=1e-3)


def test_junit_tells_a_pass_a_failure_and_an_error_apart(gauge, simulated_log, tmp_path):
    def counts():
        suite = ElementTree.parse(report).getroot()
        return suite.get("failures"), suite.get("errors"), [each.tag for each in suite[0]]

    report = tmp_path / "report.xml"
    cellwright.replay(gauge, simulated_log, junit=report)
    assert counts() == ("0", "0", [])
    cellwright.replay(gauge, simulated_log, junit=report, max_rmse=0)
    assert counts() == ("1", "0", ["failure"])
    with pytest.raises(cellwright.InputError):
        cellwright.replay(gauge, tmp_path / "<a\x1b>.csv", junit=report)
    assert counts() == ("0", "1", ["error"])
    report.write_text("notes")
    with pytest.raises(cellwright.InputError, match="would be lost"):
        cellwright.replay(gauge, simulated_log, junit=report)
