"""On simulated packs."""

from dataclasses import replace

import numpy as np
import pytest

from support.spreads import car, estimates, train, with_cells


@pytest.fixture(scope="module")
def gauge():
    return train(car())


def test_the_spread_is_the_highest_cell_less_the_lowest(gauge):
    log = car(2)
    expected = np.rint(1e4 * np.ptp(log.extra["cell_voltages"], axis=1))
    np.testing.assert_array_equal(estimates(gauge, log)["spread_100uV"], expected)


def test_cells_extremes_and_a_series_give_the_same_hours(gauge):
    log = car(6)
    cells_v = log.extra["cell_voltages"]
    forms = [
        {"lowest_cell": cells_v.min(axis=1), "highest_cell": cells_v.max(axis=1)},
        {"spread": np.ptp(cells_v, axis=1)},
    ]
    for extra in forms:
        found = estimates(gauge, replace(log, extra=extra))["hourly_spread_100uV"]
        np.testing.assert_array_equal(found, estimates(gauge, log)["hourly_spread_100uV"])


@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_pack_raises_nothing(gauge, seed):
    found = estimates(gauge, car(cells=96, seed=seed))
    assert not any(found[name].any() for name in ("weak_cell", "bad_sensor", "spread_warning"))


@pytest.mark.parametrize("cells", [4, 24, 300])
@pytest.mark.parametrize(("low_mV", "extra_mOhm", "cause"), [(40, 0, 1), (0, 0.6, 2), (40, 0.6, 3)])
def test_low_charge_is_told_from_high_resistance(gauge, cells, low_mV, extra_mOhm, cause):
    found = estimates(gauge, car(10, cells, 1, low_mV, extra_mOhm, cell=3))
    assert set(found["weak_cell"]) == {0, 3}
    assert found["weak_cause"][-1] == cause
    assert found["weak_offset_100uV"][-1] / 10 == pytest.approx(-low_mV, abs=6)
    assert found["weak_resistance_uOhm"][-1] / 1000 == pytest.approx(extra_mOhm, abs=0.08)


def test_with_no_current_a_cell_is_named_but_no_cause(gauge):
    log = car(6, low_mV=40)
    found = estimates(gauge, replace(log, current_a=np.full(len(log), np.nan)))
    assert (found["weak_cell"][-1], found["weak_cause"][-1]) == (7, 0)


def test_a_cell_that_is_mended_is_cleared(gauge):
    def lower_at_first(cells_v):
        cells_v[:720, 4] -= 0.04

    weak = estimates(gauge, with_cells(car(), lower_at_first))["weak_cell"]
    assert (weak[720], weak[-1]) == (5, 0)


@pytest.mark.parametrize("placeholder", [0, 1.28, 5.0, 65.535, np.nan])
def test_placeholders_raise_no_alarm_and_a_sensor_that_stays_bad_is_named(gauge, placeholder):
    def spoil(cells_v):
        cells_v[np.random.default_rng(0).random(cells_v.shape) < 0.02] = placeholder
        cells_v[1200:2400, 10] = placeholder

    found = estimates(gauge, with_cells(car(), spoil))
    assert not found["weak_cell"].any()
    assert not found["spread_warning"].any()
    assert found["bad_sensor"][[1199, 1230, 2399, 2450]].tolist() == [0, 11, 11, 0]


def test_wild_readings_beside_many_placeholders_are_not_believed(gauge):
    def break_a_harness(cells_v):
        cells_v[600:, 4:8], cells_v[600:, 3], cells_v[600:, 8] = 0, 3.0, 4.3

    found = estimates(gauge, with_cells(car(12), break_a_harness))
    assert (found["spread_100uV"][600:] == -1).all()
    assert not found["weak_cell"].any()
    assert not found["spread_warning"].any()
    assert found["bad_sensor"][-1] == 5


def test_extremes_that_stay_missing_are_a_bad_sensor_of_no_known_cell(gauge):
    log = car(2)
    lowest_v = np.where(log.time_s < 3600, 3.7, np.nan)
    found = estimates(gauge, replace(log, extra={"lowest_cell": lowest_v, "highest_cell": lowest_v + 0.01}))
    assert found["bad_sensor"][[150, -1]].tolist() == [0, -1]
