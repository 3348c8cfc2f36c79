import gzip
import json

import numpy as np
import pytest

import cellwright
from cellwright.datasets import SIMULATED_LOG
from support.program import assert_refused, run_program
from support.tables import CURRENT_A, HEADER, TIME_S, VOLTAGE_V, assert_is_the_recording, text


@pytest.mark.parametrize("name", ["out.bdf.csv", "out.bdf.parquet"])
def test_batterydf_accepts_what_is_written_and_it_reads_back_the_same(tmp_path, name):
    bdf = pytest.importorskip("bdf")
    (tmp_path / "in.csv").write_text(text())
    cellwright.convert(tmp_path / "in.csv", tmp_path / name)
    report = bdf.validate(tmp_path / name, raise_on_error=True)
    assert (report["ok"], report["extras"]) == (True, [])
    assert_is_the_recording(cellwright.read_log(tmp_path / name))


def test_gzip_is_written_by_name(tmp_path):
    cellwright.convert(SIMULATED_LOG, tmp_path / "out.bdf.gz")
    assert gzip.decompress((tmp_path / "out.bdf.gz").read_bytes()).startswith(b"Test Time / s,")


@pytest.mark.parametrize("name", ["packs-baticm/car4_processed.zip", "exports/cellpy/maccor_002.txt", "nasa/B0047.mat"])
def test_a_real_log_keeps_its_columns_gaps_and_charge(data, tmp_path, name):
    bdf = pytest.importorskip("bdf")
    before = cellwright.convert(data(name), tmp_path / "out.bdf.csv")
    after = cellwright.read_log(tmp_path / "out.bdf.csv")
    assert bdf.validate(tmp_path / "out.bdf.csv")["ok"]
    np.testing.assert_allclose(after.charge_ah, before.charge_ah, atol=1e-9)
    assert after.extra.keys() == before.extra.keys()
    for key, values in before.extra.items():
        np.testing.assert_allclose(after.extra[key], values, atol=1e-9)


def test_no_text_of_the_log_reaches_the_csv_or_steers_the_terminal(tmp_path):
    formula, escape = "=cmd|' /C calc'!A0", "Strom\x1b[2J [A]"
    (tmp_path / "in.csv").write_text(text([*HEADER[:2], escape, formula], (TIME_S, VOLTAGE_V, CURRENT_A, formula)))
    assert run_program("convert", tmp_path / "in.csv", "-o", tmp_path / "out.bdf.csv").returncode == 0
    assert "=" not in (tmp_path / "out.bdf.csv").read_text()
    printed = run_program("inspect", tmp_path / "in.csv").stdout
    assert "Strom" in printed
    assert "\x1b" not in printed


def test_an_existing_file_is_kept(tmp_path):
    (tmp_path / "in.csv").write_text(text())
    (tmp_path / "out.csv").write_text("mine")
    assert_refused(run_program("convert", tmp_path / "in.csv", "-o", tmp_path / "out.csv"), "--force")
    assert (tmp_path / "out.csv").read_text() == "mine"


def test_inspect_takes_options_and_tells_cycles_and_recipes(tmp_path):
    (tmp_path / "in.csv").write_text(text([*HEADER[:2], "Strom"], (TIME_S, VOLTAGE_V, 1000 * CURRENT_A)))
    options = ["--column", "current=Strom", "--unit", "current=mA", "--json"]
    (short,) = json.loads(run_program("inspect", tmp_path / "in.csv", *options).stdout)["logs"]
    assert [(each["kind"], round(each["charge_ah"], 2)) for each in short["cycles"]] == [
        ("discharge", -0.25),
        ("charge", 0.2),
    ]
    assert short["recipes"]["ffbpn"]
    (whole,) = cellwright.inspect(SIMULATED_LOG)
    assert (len(whole.cycles), whole.recipes["ffbpn"]) == (16, None)
