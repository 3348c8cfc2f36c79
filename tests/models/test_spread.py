"""On simulated series."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from cellwright import InputError
from cellwright_models.estimators.spread.diagnostics import diagnose
from cellwright_models.estimators.spread.fitting import hours_of
from cellwright_models.estimators.spread.scores import figures, later, naive_forecasts
from support.spreads import daily, estimates, series, train


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.fixture(scope="module")
def gauge():
    return train(series(daily(600)))


@given(st.sampled_from([1, 10, 30, 600]), st.integers(0, 99))
def test_an_hour_is_its_median_whatever_the_pace_and_despite_spikes(period_s, seed):
    values_mV = 20 + noise(7200 // period_s, seed).clip(-1, 1)
    values_mV[4::7] = 900
    assert hours_of(series(values_mV, period_s)).spread.tolist() == pytest.approx([200, 200], abs=10)


def test_an_hourly_series_with_jitter_and_holes_keeps_each_value_in_its_hour():
    values_mV = np.arange(10.0, 40)
    values_mV[[5, 11, 12]] = np.nan
    log = series(values_mV)
    log = replace(log, time_s=log.time_s + np.insert(20 * noise(30), 0, 0))
    assert hours_of(log).spread.tolist() == np.nan_to_num(10 * values_mV, nan=-1).tolist()


def test_a_lone_reading_after_a_gap_is_no_hour():
    log = series([20] * 121, 30)
    log.time_s[-1] += 7200
    assert (hours_of(replace(log, time_s=log.time_s)).spread >= 0).sum() == 1


@pytest.mark.parametrize(("model", "order"), [("ar", (4, 0, 0)), ("ma", (0, 0, 4)), ("arma", (2, 0, 1))])
def test_the_classic_models_forecast_as_statsmodels_does(model, order):
    values_mV = (40 + 3 * lfilter([1, 0.4], [1, -0.7, 0.1], noise(1500))).round(1)
    expected = ARIMA(values_mV - values_mV.mean(), order=order, trend="n").fit().forecast(24) + values_mV.mean()
    found = (
        estimates(
            train(series(values_mV), model=model, ar_order=order[0] or 1, ma_order=order[2] or 1), series(values_mV)
        )["forecast_100uV"][-1]
        / 10
    )
    np.testing.assert_allclose(found, expected, atol=0.25)


@pytest.mark.parametrize("model", ["blend", "gru", "lstm"])
def test_a_daily_rhythm_is_forecast_on_another_pack_with_hours_missing(model):
    wanted = daily(800, seed=1)
    seen = np.where(np.random.default_rng(2).random(1600) < 0.2, np.nan, np.append(daily(800), wanted))
    found = estimates(train(series(seen[:800]), model=model, steps=300), series(seen[800:]))["forecast_100uV"][1:] / 10
    assert np.sqrt(np.nanmean((found - later(wanted))[300:] ** 2)) < 0.3 * wanted.std()


def test_the_intervals_cover_nine_tenths_on_a_pack_of_another_level_and_noise(gauge):
    wanted = daily(2000, seed=1, level_mV=55, noise_mV=4)
    found, later_mV = estimates(gauge, series(wanted)), 10 * later(wanted)[500:-24]
    low, high = (found[f"forecast_{end}_100uV"][501:-24] for end in ("low", "high"))
    assert 0.85 < np.mean((low <= later_mV) & (later_mV <= high)) < 0.95


@given(st.integers(2, 199))
def test_no_output_depends_on_later_samples(gauge, stop):
    log = series(daily(200, seed=3), 1500)
    whole, part = estimates(gauge, log), estimates(gauge, log.until(stop))
    np.testing.assert_equal(part, {name: each[:stop] for name, each in whole.items()})


def test_a_growing_spread_is_warned_of_a_day_before_it_passes_the_limit(gauge):
    values_mV = daily(1500) * np.linspace(1, 3, 1500)
    found, first_over = estimates(gauge, series(values_mV)), np.argmax(values_mV >= 100) + 1
    assert not found["spread_warning"][:500].any()
    assert set(found["spread_warning"][first_over - 24 : first_over]) == {1}
    assert (found["spread_warning"][first_over], found["hours_left"][first_over]) == (2, 0)
    left_h = found["hours_left"][1400:]
    assert abs(left_h - [np.argmax(values_mV[row - 1 :] >= 100) for row in range(1400, 1501)])[:70].mean() < 1.5


def test_a_warning_ends_once_the_spread_has_stayed_low(gauge):
    warning = estimates(gauge, series([30] * 300 + [110] + [30] * 200))["spread_warning"]
    assert warning[[300, 301, 350, -1]].tolist() == [0, 2, 1, 0]


def test_after_a_gap_of_days_it_is_warming_up(gauge):
    log = series(daily(60 * 24)[: 20 * 60], 60)
    log.time_s[600:] += 3 * 86_400
    found = estimates(gauge, replace(log, time_s=log.time_s))
    assert found["warm_up_hours"][[0, 599, 600, 661, -1]].tolist() == [6, 0, 6, 5, 0]
    assert (found["forecast_100uV"][600] == -1).all()
    assert (found["forecast_100uV"][661] > 0).all()


@pytest.mark.parametrize("model", ["blend", "ar", "arma", "gru"])
@pytest.mark.parametrize("value_mV", [0, 12])
def test_a_constant_series_is_forecast_as_that_constant(model, value_mV):
    log = series([value_mV] * 150)
    assert set(estimates(train(log, model=model), log)["forecast_100uV"][-1]) == {10 * value_mV}


@pytest.mark.parametrize("model", ["blend", "ar"])
def test_a_wandering_series_is_forecast_from_where_it_is(model):
    values_mV = 40 + np.linspace(0, 30, 900) + np.cumsum(0.4 * noise(900))
    found = estimates(train(series(values_mV[:600]), model=model), series(values_mV))["forecast_100uV"][-1] / 10
    assert np.abs(found - values_mV[-1]).max() < 0.2 * abs(values_mV[-1] - values_mV[:600].mean())


@pytest.mark.parametrize(("model", "hours", "needed"), [("blend", 20, 24), ("gru", 60, 100)])
def test_a_short_series_is_refused(model, hours, needed):
    with pytest.raises(InputError, match=f"known for {hours} hours, and this forecaster needs {needed}"):
        train(series(daily(hours)), model=model)


def test_several_logs_train_one_gauge():
    fitted = train(series(daily(200)), series(daily(150, seed=1, level_mV=60))).models["spread"]
    assert "350 observed hours" in fitted.scores["notes"][0]
    rmse = {name: each["rmse"][11] for name, each in fitted.scores["validation"].items()}
    assert rmse["gauge"] < 0.3 * rmse["persistence"]


@pytest.mark.parametrize(
    ("numerator", "denominator", "suggestion"),
    [
        ([1], [1, -0.5, -0.3], "AR(2)"),
        ([1, 0.8], [1], "MA(1)"),
        ([1], [1], "no correlation"),
        ([1], [1, -1], "not stationary"),
    ],
)
def test_the_diagnostics_find_the_process_that_made_a_series(numerator, denominator, suggestion):
    found = diagnose(lfilter(numerator, denominator, noise(4000)))
    assert found.suggestion.startswith(suggestion)
    assert found.durbin_watson == pytest.approx(2 * (1 - found.acf[1]), abs=0.01)


def test_the_figures_and_the_naive_forecasts_follow_their_definitions():
    values = np.arange(60.0)
    values[30] = np.nan
    naive, wanted = naive_forecasts(values, 7), later(values)
    assert [each[30, 3] for each in (wanted, *naive.values())] == [34, 29, 7, 10]
    assert naive["yesterday"][50, 3] == 50
    found = figures(
        np.array([[1.0], [2], [7], [0]]), np.array([[0.0], [3], [3], [9]]), np.array([[1], [1], [1], [0]], bool)
    )
    assert {key: each[0] for key, each in found.items()} == pytest.approx(
        {"mae": 2, "rmse": 6**0.5, "medae": 1, "r2": -2}
    )


def test_hours_of_use_do_not_show_as_a_correlation():
    values = lfilter([1], [1, -0.9], noise(20_000))
    found = diagnose(np.where(np.arange(20_000) % 24 < 14, values, np.nan))
    np.testing.assert_allclose(found.acf[:10], 0.9 ** np.arange(10), atol=0.06)


def test_many_logs_of_a_few_hours_each_train_a_gauge():
    fitted = train(*(series(daily(4, seed)) for seed in range(10))).models["spread"]
    assert fitted.scores["diagnostics"]["hours"] == 40
