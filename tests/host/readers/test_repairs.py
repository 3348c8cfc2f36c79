import re

import numpy as np
import pytest

from cellwright import InputError
from cellwright_models.log import Log
from support.tables import CURRENT_A, ROWS, TEMPERATURE_DEGC, TIME_S, VOLTAGE_V, text

CLEAN = (TIME_S, VOLTAGE_V, CURRENT_A, TEMPERATURE_DEGC)
DISCHARGED_AH = 1.5 * 600 / 3600


def changed(column, values):
    columns = [list(each) for each in CLEAN]
    for row, value in values.items():
        columns[column][row] = value
    return text(columns=columns)


@pytest.mark.parametrize(
    ("column", "value", "counted"),
    [
        (1, "", "1 empty voltage"),
        (1, "#DIV/0!", "1 empty voltage"),
        (1, "3.7\ufffd1", "1 cell of 'Voltage (V)' with text"),
        (1, 0, "1 impossible voltage reading, such as 0"),
        (1, 65.535, "1 impossible voltage"),
        (2, "NaN", "1 empty current"),
        (2, "inf", "1 impossible current"),
        (2, -999, "1 impossible current"),
        (3, -127, "1 impossible temperature"),
        (3, 255, "1 impossible temperature"),
    ],
)
def test_a_placeholder_keeps_its_row_is_counted_and_loses_no_charge(read_text, column, value, counted):
    log = read_text(changed(column, {80: value}))
    readings = np.array([log.voltage_v, log.current_a, log.temperature_degc])
    assert np.argwhere(np.isnan(readings)).tolist() == [[column - 1, 80]]
    assert any(each.startswith(counted) for each in log.repairs)
    assert log.charge_ah.min() == pytest.approx(-DISCHARGED_AH)


def test_a_real_current_of_999_milliamps_is_no_placeholder(read_text):
    log = read_text(
        text(["time_s", "voltage_v", "current_ma"], (TIME_S, VOLTAGE_V, np.where(CURRENT_A > 0, 999, 500 * CURRENT_A)))
    )
    assert log.current_a.max() == pytest.approx(0.999)


@pytest.mark.parametrize("value", ["", 5, 1e9])
def test_a_row_with_no_time_or_a_stray_one_is_missing_and_moves_nothing(read_text, value):
    log = read_text(changed(0, {80: value}))
    assert np.flatnonzero(np.isnan(log.voltage_v)).tolist() == [80]
    np.testing.assert_equal(np.delete(log.time_s, 80), np.delete(TIME_S, 80))


def test_a_clock_that_starts_again_leaves_a_gap(read_text):
    log = read_text(changed(0, dict(enumerate(TIME_S[: ROWS - 90], 90))))
    assert log.gaps.tolist() == [90]
    assert log.charge_ah.min() == pytest.approx(-DISCHARGED_AH + 1.5 * 10 / 3600)
    assert "time steps back 1 time" in log.repairs[0]


def test_rows_that_were_written_twice_are_counted_once(read_text):
    lines = text().splitlines(True)
    log = read_text("".join(lines[:101] + lines[71:]))
    assert log.charge_ah.min() == pytest.approx(-DISCHARGED_AH)
    assert log.repairs[0].startswith("30 rows that repeat")


def constant_current(intervals_s, current_a=3.6):
    time_s = np.cumsum([0, *intervals_s], dtype=float)
    return Log("steady", time_s, time_s * 0 + 3.7, time_s * 0 + current_a, time_s * 0)


@pytest.mark.parametrize(
    ("intervals_s", "gaps"),
    [
        ([1, 1, 1, 60, 1, 1], []),
        ([10, 10, 10, 61, 10, 10], [4]),
        ([10, 10, 500, 500, 10, 10], [3, 4]),
        ([300] * 5, []),
        ([30, 40, 65, 100, 150, 230, 310, 480, 10], []),
        ([1801] * 3, [1, 2, 3]),
    ],
)
def test_a_gap_is_a_long_interval_that_is_not_the_loggers_pace_and_counts_no_charge(intervals_s, gaps):
    log = constant_current(intervals_s)
    assert log.gaps.tolist() == gaps
    assert log.charge_ah[-1] == pytest.approx((sum(intervals_s) - sum(intervals_s[gap - 1] for gap in gaps)) / 1000)


def test_a_long_run_of_missing_currents_is_not_bridged():
    log = constant_current([10] * 30)
    log.current_a[10:20] = np.nan
    assert log.charge_ah[-1] == pytest.approx(0.3 - 0.11)


def test_braking_starts_no_record_and_drift_hides_none():
    def kinds(current_a):
        return [each.kind for each in constant_current(np.ones(len(current_a) - 1), current_a).records]

    assert kinds(np.concatenate([np.tile([-3.0, -3, -3, 1, 1], 100), np.full(400, 1.75)])) == ["discharge", "charge"]
    assert kinds(np.tile(np.repeat([-1, 1.05], 50), 500)) == ["discharge", "charge"] * 500


@pytest.mark.parametrize(
    ("header", "time"),
    [("timestamp", "1.70000E+12"), ("time", "0"), ("Time (s)", "5"), ("Date Time", "2024-03-01 10:00:00")],
)
@pytest.mark.parametrize("rows", [2, 60])
def test_a_log_whose_time_never_advances_is_refused_by_its_column(read_text, header, time, rows):
    with pytest.raises(InputError, match=f"never advances: column '{re.escape(header)}'.*spreadsheet"):
        read_text(f"{header},voltage_V,current_A\n" + f"{time},4.151,-0.5\n" * rows, positive="charge")


def test_a_log_of_one_row_is_read(read_text):
    assert len(read_text("time_s,voltage_V,current_A\n5,4.151,-0.5\n", positive="charge")) == 1
