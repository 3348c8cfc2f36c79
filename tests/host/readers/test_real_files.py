"""Files as their makers saved them. The expected figures are from the data sets' own notes and counters."""

import numpy as np
import pytest

import cellwright
from cellwright.commands.inspect import counter_mismatch

# Where our count cannot be within 0.5 % of the instrument's: the reason, and the mismatch that remains.
EXPLAINED = {
    # Its 13 rows hold 1.2 s of current, and a discharge pulse falls between two of them.
    "sample_data_arbin.csv": 0.5,
    # Each pulse ends with its logging slowed from 0.1 s to 1 s, so a trapezoid adds half a second to a 10 s pulse.
    # The discharges between sets of pulses were not logged at all, and are gaps.
    "HPPC": 0.02,
}


def test_our_charge_agrees_with_each_instruments_counter(data):
    logs = [
        log
        for folder in ("exports", "calce-inr18650-20r", "panasonic-18650pf")
        for log in cellwright.read_logs(data(folder))
    ]
    assert len(logs) == 12 + 6 + 52
    for log in logs:
        if allowed := next((share for name, share in EXPLAINED.items() if name in log.name), None):
            assert 0.005 < counter_mismatch(log) < allowed
        else:
            error_ah = log.charge_ah - (log.extra["net_capacity"] - log.extra["net_capacity"][0])
            assert np.abs(error_ah).max() < 0.005 * np.abs(np.diff(log.charge_ah)).sum(), log.name


def test_maccors_time_is_in_minutes_and_ignores_daylight_saving(data):
    assert cellwright.read_log(data("exports/cellpy/maccor_002.txt")).time_s[-1] == pytest.approx(3809.841833 * 60)
    shifted = cellwright.read_log(data("exports/beep/PredictionDiagnostics_000109_tztest.010"))
    assert (shifted.time_s[-1] - shifted.time_s[0], len(shifted.gaps)) == (pytest.approx(32_976.56), 0)


@pytest.mark.parametrize(
    "name",
    [
        "fleet-scut/vehicle#1.zip",
        "fleet-scut/vehicle#10.zip",
        "packs-baticm/car2_processed.zip",
        "packs-baticm/car4_processed.zip",
    ],
)
def test_a_vehicle_on_the_road_has_negative_current_and_no_placeholders(data, name):
    log = cellwright.read_log(data(name))
    assert log.current_a[log.extra["speed"] > 30].mean() < 0
    assert np.median(np.diff(log.time_s)) == (10 if "fleet" in name else 30)
    assert 1.5 < np.nanmin(log.extra["lowest_cell"]) < np.nanmax(log.extra["highest_cell"]) < 4.9
    assert -30 < np.nanmin(log.temperature_degc) < np.nanmax(log.temperature_degc) < 80


def test_cell_82_is_car_2s_lowest(data):
    cells = cellwright.read_log(data("packs-baticm/car2_processed.zip")).extra["cell_voltages"]
    assert np.mean(np.nan_to_num(cells, nan=9).argmin(axis=1) + 1 == 82) == pytest.approx(0.86, abs=0.02)


def test_the_lfp_extracts_hold_the_cells_capacity(data):
    for log in cellwright.read_logs(data("calce-a123")):
        assert np.ptp(log.charge_ah) == pytest.approx(1.1, rel=0.1)
