import json

import numpy as np

import cellwright
from cellwright.papers import event_capacity
from cellwright.report import plain_text
from cellwright_models.logs.log import Log
from support.program import assert_refused, run_program


def test_the_papers_errors_are_beaten_and_shown_not_to_last(data):
    data("nasa/B0018.mat")
    tables = json.loads(run_program("reproduce", "ffbpn", "--json").stdout)["tables"]
    for cell, paper in (("B0005", 0.0024), ("B0006", 0.0012)):
        row = tables["rmse"]["rows"][cell]
        assert max(row["float"], row["16x8"]) < row["paper"] == paper < row["linear"]
        assert tables["later_cycles"]["rows"][f"{cell}, charge 101"]["float"] > 10 * paper


def test_missing_data_names_the_download(tmp_path):
    assert_refused(run_program("reproduce", "ffbpn", CELLWRIGHT_DATA=str(tmp_path)), "cellwright download nasa")


def test_the_event_papers_errors_are_beaten_with_fewer_events(data, monkeypatch):
    data("nasa/B0005.mat")
    for name, fewer in {"SEEDS": [0], "CURVE_SEEDS": [0], "BUDGETS": [24]}.items():
        monkeypatch.setattr(event_capacity, name, fewer)
    result = cellwright.reproduce("event-capacity", board="host")
    accuracy, compression = (result.tables[name].rows for name in ("accuracy", "compression"))
    assert accuracy["ANN"]["rae"] < accuracy["paper, ANN"]["rae"] < accuracy["tree"]["rae"]
    assert compression["ours"]["most events"] <= 48
    assert "10 bits, 10 mV noise, budget 24" in "\n".join(plain_text.reproduction(result).lines)


def test_upsampling_lets_nothing_of_the_switch_off_into_the_discharge():
    def upsampled(rested_v):
        voltage_v, current_a = np.r_[np.linspace(4, 2.7, 8) ** 0.9, [rested_v] * 5], np.repeat([-2.0, 0], [8, 5])
        return event_capacity.upsample(Log("", np.arange(13.0), voltage_v, current_a, 0 * current_a)).voltage_v

    assert len(upsampled(3)) == 1201
    np.testing.assert_equal(upsampled(3)[:701], upsampled(3.5)[:701])
