"""A verdict claims no more than its log can show."""

import json
from dataclasses import replace

import numpy as np
import pytest

import cellwright
from scripts.replays.pinned import stored_gauge
from support.circuit_cell import drive
from support.needs import need_board
from support.program import run_program


@pytest.fixture(autouse=True)
def _host():
    need_board("host")


def test_the_error_gate_fails_when_few_samples_have_a_true_soc(root):
    verdict = cellwright.replay("panasonic", root / "tests/faults/early-gap.csv", max_rmse=2)
    assert verdict.soc_error.rmse < 2
    assert not verdict.passed
    assert "only 10 of 2,000 samples" in verdict.failures[0]


def test_the_error_gate_fails_when_the_gauge_gave_a_soc_on_few_samples():
    log = drive(5)[0]
    blind = replace(log, temperature_degc=np.where(np.arange(len(log)) < 0.9 * len(log), np.nan, 25))
    (failure,) = cellwright.replay(stored_gauge("ffbpn"), blind, max_rmse=100).failures
    assert "could be scored on only" in failure


def test_the_compression_gate_fails_when_missing_readings_are_what_keeps_the_events_few(gauge, simulated_log):
    lost = np.where(np.arange(len(simulated_log)) < 100, simulated_log.voltage_v, np.nan)
    (failure,) = cellwright.replay(gauge, replace(simulated_log, voltage_v=lost), min_compression=5).failures
    assert "in only 100 of" in failure


@pytest.mark.parametrize("gate", [{"max_rmse": 50}, {"min_compression": 1}], ids=str)
@pytest.mark.parametrize(
    "time_s",
    [np.zeros(200), np.repeat([0.0, 86_400], 100), 20.0 * np.arange(5)],
    ids=["no time", "no time but a gap", "five samples"],
)
def test_a_gate_is_refused_on_a_log_that_is_too_short_to_judge(gauge, simulated_log, gate, time_s):
    log = replace(simulated_log.rows(slice(len(time_s))), time_s=time_s)
    with pytest.raises(cellwright.InputError, match="a gate needs 30 samples and 10 s"):
        cellwright.replay(gauge, log, **gate)


def test_each_form_of_the_verdict_says_that_the_gauge_never_gave_a_soc(tmp_path):
    rows = (f"{second},8.35,-0.5" for second in range(60))
    (log := tmp_path / "two-cells.csv").write_text("\n".join(["time_s,voltage_V,current_A", *rows]))
    options = ["--positive", "charge", "--junit", tmp_path / "junit.xml", "--report", tmp_path / "report.html"]
    words = "the gauge never gave an estimate of SOC"
    assert words in run_program("replay", "panasonic", log, *options).stdout.splitlines()[0]
    assert words in (tmp_path / "junit.xml").read_text()
    assert words in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert json.loads(run_program("replay", "panasonic", log, *options[:2], "--json").stdout)["never_known"] == ["SOC"]


def test_a_gauge_that_gave_its_estimates_has_no_caveat():
    verdict = cellwright.replay(stored_gauge("soc"), drive(5)[0], max_rmse=5)
    assert (verdict.passed, verdict.never_known) == (True, ())
