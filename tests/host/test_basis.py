"""Every score of SOC names the basis of its truth."""

import html
import json

import pytest

import cellwright
from cellwright.report import plain_text
from cellwright_models.logs.truth import Basis
from scripts.replays.pinned import STORED
from support.circuit_cell import drive
from support.needs import need_board
from support.program import run_program


@pytest.mark.parametrize(
    ("name", "bases"),
    [
        ("soc", [Basis.RATED_CAPACITY]),
        ("capacity", [Basis.CYCLE_CAPACITY]),
        ("qgan", [Basis.RATED_CAPACITY]),
        ("ffbpn", [Basis.RECORD_CHARGE]),
        ("fleet", [Basis.REPORTED]),
        ("spread", []),
    ],
)
def test_training_names_the_basis_of_its_scores(name, bases):
    report = plain_text.training(cellwright.load_gauge(STORED / "gauges" / name), None)
    assert report.data["bases"] == bases
    assert [line for line in report.lines if "basis" in line] == [f"The truth's basis is {each}." for each in bases]


def test_evaluate_names_the_basis_in_json_and_on_its_page(tmp_path):
    need_board("host")
    gauge, log, page = STORED / "gauges/fleet", STORED / "logs/car.bdf.csv.gz", tmp_path / "page.html"
    answer = json.loads(run_program("evaluate", gauge, log, "--report", page, "--json").stdout)
    assert answer["bases"] == ["the SOC that the vehicle reported"]
    assert [answer[key] for key in ("trials", "ageing", "packs", "voltage")] == [{}, [], [], {}]
    header = html.unescape(page.read_text(encoding="utf-8")).partition("</header>")[0]
    assert "The truth's basis is the SOC that the vehicle reported." in header


def test_logs_that_are_scored_on_different_bases_name_both():
    need_board("host")
    cycles, half_a_discharge = STORED / "logs/ageing.bdf.csv.gz", drive(0)[0].until(600)
    result = cellwright.evaluate(STORED / "gauges/capacity", [cycles, half_a_discharge])
    assert result.bases == [Basis.CYCLE_CAPACITY, Basis.RATED_CAPACITY]
    assert any("on some logs, and on others" in line for line in plain_text.evaluation(result).lines)
