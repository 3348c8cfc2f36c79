import numpy as np

import cellwright
from cellwright_models.logs.truth import on_record_charge
from cellwright_models.settings import Cell
from support.cells import ROWS, cycles, record, write_mat


def truth(tmp_path, records, cell=None):
    return on_record_charge(cellwright.read_log(write_mat(tmp_path / "cell.mat", records)), cell or Cell()).soc


def test_soc_falls_and_rises_with_counted_charge(tmp_path):
    ramp = np.linspace(0, 1, ROWS)
    np.testing.assert_allclose(truth(tmp_path, cycles(1)), np.concatenate([1 - ramp, ramp]), atol=1e-12)


def test_a_charge_from_an_unknown_start_has_no_truth(tmp_path):
    soc = truth(tmp_path, [record("charge", 0), record("discharge", 2)])
    assert np.isnan(soc[:ROWS]).all()
    assert np.isfinite(soc[ROWS:]).all()


def test_a_discharge_that_stops_early_has_no_truth_and_nor_has_the_next_charge(tmp_path):
    records = cycles(1)
    records[0]["data"]["Voltage_measured"] = np.linspace(4.2, 3.5, ROWS)
    assert np.isnan(truth(tmp_path, records)).all()


def test_a_charge_that_returns_too_little_has_no_truth(tmp_path):
    records = cycles(1)
    records[1]["data"]["Current_measured"] /= 2
    assert np.isnan(truth(tmp_path, records)[ROWS:]).all()


def test_records_far_from_the_rated_capacity_have_no_truth(tmp_path):
    assert np.isnan(truth(tmp_path, cycles(1), Cell(capacity_ah=2000))).all()
