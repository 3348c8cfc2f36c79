"""The spread recipe, from users' files to what is printed."""

from dataclasses import replace

import numpy as np
import pytest

import cellwright
from cellwright import InputError
from cellwright.datasets import VEHICLES
from cellwright.papers.spread import filled
from cellwright.report import plain_text
from cellwright_models.estimators.spread.fitting import hours_of
from cellwright_models.estimators.spread.scoring import alarms, hourly_log
from support.needs import need_oracle
from support.spreads import car, daily, series, train

VALUES = daily(200).round(2)
LINES = "\n".join(map(str, VALUES)) + "\n"
FILES = {
    "no header": LINES,
    "a header": "Voltage difference (mV)\n" + LINES,
    "a title and a row of units": "Station 3, module 7\n\nSpread\n(mV)\n" + LINES,
    "in volts": "spread_V\n" + "\n".join(f"{each / 1000:.5f}" for each in VALUES),
    "from a spreadsheet": ('\ufeff"Spread"\n' + LINES.replace(".", ",")).replace("\n", ";\r\n"),
    "with a time": "Time (h),Spread (mV)\n" + "\n".join(f"{i},{each}" for i, each in enumerate(VALUES)),
}


@pytest.mark.parametrize("form", FILES)
def test_a_series_reads_the_same_however_it_is_saved(form, tmp_path):
    (path := tmp_path / "series.csv").write_bytes(FILES[form].encode())
    log = cellwright.read_log(path)
    np.testing.assert_allclose(log.extra["spread"], VALUES / 1000)
    np.testing.assert_allclose(log.time_s, 3600 * np.arange(200))


def test_an_empty_line_of_a_series_is_a_missing_hour(tmp_path):
    (path := tmp_path / "series.csv").write_text("spread\n4\n\n6\nNaN\n8\n")
    np.testing.assert_allclose(cellwright.read_log(path).extra["spread"], [0.004, np.nan, 0.006, np.nan, 0.008])


def test_other_lone_columns_are_not_taken_for_a_spread(tmp_path):
    (tmp_path / "voltage.csv").write_text("Voltage (V)\n" + LINES)
    (tmp_path / "numbers.csv").write_text(LINES)
    for path in (tmp_path / "voltage.csv", tmp_path):
        with pytest.raises(InputError, match="no table"):
            cellwright.read_log(path)


def test_two_series_of_one_length_are_not_taken_for_the_same_log():
    assert series(daily(50)).digest() != series(daily(50, seed=1)).digest()


def test_the_log_of_one_cell_is_refused(simulated_log):
    for job in (lambda: cellwright.train(simulated_log, recipe="spread"), lambda: cellwright.diagnose(simulated_log)):
        with pytest.raises(InputError, match="no cell voltages"):
            job()


def test_the_hourly_log_gives_back_its_hours():
    log = car(12)
    log.time_s[600:] += 5 * 3600
    hours = hours_of(replace(log, time_s=log.time_s))
    assert (hours.spread < 0).sum() >= 4
    np.testing.assert_equal(hours_of(hourly_log("", hours))[:3], hours[:3])


def test_gaps_are_filled_with_the_mean_of_their_two_neighbours():
    assert filled(hours_of(series([1, np.nan, np.nan, 3, 4]))).spread.tolist() == [10, 20, 20, 30, 40]


def test_diagnose_plots_and_keeps_a_file_that_is_there(tmp_path):
    log = replace(series(VALUES), name="$\\nonsense$ <b>")
    found = cellwright.diagnose(log, tmp_path / "plots.png")
    assert found.acf[24] > 0.8 > -0.8 > found.acf[12]
    assert (tmp_path / "plots.png").read_bytes().startswith(b"\x89PNG")
    assert "Durbin-Watson" in "".join(plain_text.diagnosed(found, None).lines)
    with pytest.raises(InputError, match="would be lost"):
        cellwright.diagnose(log, tmp_path / "plots.png")


def test_evaluate_scores_the_forecast_and_lists_the_alarms():
    gauge = train(car())
    assert "Suggests" in "".join(plain_text.training(gauge, None).lines)
    result = cellwright.evaluate(gauge, [series(daily(300)), car(low_mV=120)])
    rmse = {name: each["rmse"][11] for name, each in result.packs[0]["figures"].items()}
    assert rmse["persistence"] == pytest.approx(2 * 12 / 2**0.5, rel=0.05)
    text = "\n".join(plain_text.evaluation(result).lines)
    assert "cell 7 is weak (low charge)" in text
    assert "over its limit" in text


def test_a_supplied_series_is_reproduced_and_its_holes_are_not_scored():
    values = daily(120)
    values[[30, 100]] = np.nan
    rows = cellwright.reproduce("spread", series(values)).tables["series mae"].rows
    assert {"AR(4)", "MA(4)", "ARMA(4,4)", "default", "persistence", "mean", "yesterday"} <= rows.keys()
    yesterday = np.nanmean(np.abs(values.round(1)[83:] - values.round(1)[59:-24]))
    assert rows["yesterday"]["1 h"] == pytest.approx(yesterday, rel=0.05)


@pytest.mark.parametrize("shuffled", [False, True])
def test_on_real_cars_it_names_the_weak_cell_and_warns_and_leaves_the_healthy_car_alone(data, shuffled):
    found = {}
    for name in ("car 2", "car 4"):
        log = cellwright.read_log(data(VEHICLES[name]))
        cells_v = log.extra["cell_voltages"]
        order = np.random.default_rng(1).permutation(cells_v.shape[1]) if shuffled else np.arange(cells_v.shape[1])
        log = replace(log, extra={**log.extra, "cell_voltages": cells_v[:, order]})
        verdict = cellwright.replay(cellwright.train(log.until(len(log) // 2), recipe="spread"), log)
        assert verdict.passed
        found[name] = log, order, verdict.estimates
    log, order, estimates = found["car 2"]
    (weak,) = (each for each in alarms(log, estimates) if each["kind"] == "weak_cell")
    assert order[weak["value"] - 1] + 1 == 82
    assert weak["day"] < 14
    assert estimates["spread_warning"][np.searchsorted(log.time_s, 87 * 86_400)] == 1
    assert {each["kind"] for each in alarms(*found["car 4"][::2])} == {"bad_sensor"}


@pytest.mark.parametrize(("model", "precision"), [("gru", "int8"), ("gru", "16x8"), ("lstm", "16x8")])
def test_a_trained_network_agrees_with_tflite_micro_and_can_be_exported(model, precision, tmp_path):
    need_oracle()
    (recipe := tmp_path / "recipe.toml").write_text(
        f'[estimators.spread]\nmodel = "{model}"\nprecision = "{precision}"\nsteps = 40\n'
    )
    gauge = cellwright.train(series(VALUES), recipe=recipe)
    assert [each.name for each in cellwright.export(gauge, tmp_path / "onnx")] == ["forecaster.onnx"]
