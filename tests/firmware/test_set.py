"""A value that cw_gauge_set accepts takes effect, and one that could not is refused."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from cellwright_models.errors import InputError
from cellwright_models.gauge.saved_state import read_record
from scripts.replays.pinned import stored_gauge, stored_samples
from support.circuit_cell import LFP_V
from support.packs import pack_log

WARM_UP = 150


@pytest.fixture(scope="module")
def running(sanitized):
    """A board that is part of the way through its gauge's log, and the samples that are still to come."""

    @contextmanager
    def start(name, rows=WARM_UP):
        gauge, samples = stored_gauge(name), stored_samples(name)
        with sanitized(gauge).connect(gauge) as device:
            device.feed(samples.rows(slice(rows)))
            yield device, samples.rows(slice(rows, None))

    return start


def saved(device, gauge, name):
    return dict(read_record(device.save()))[gauge.layout.find_saved(name).tag]


@pytest.mark.parametrize("name", ["soc", "everything", "fleet", "qgan", "spread-arma"])
def test_each_value_is_either_kept_or_refused_with_nothing_changed(running, name):
    gauge, random, kept = stored_gauge(name), np.random.default_rng(0), 0
    with running(name) as (device, _):
        for each in gauge.layout.saved:
            near = min(max(saved(device, gauge, each.name) * 7 // 8, 0), each.high)
            for value in (each.high, int(random.integers(max(each.low, 0), each.high, endpoint=True)), near):
                before = device.save()
                try:
                    device.set(each.name, value)
                except InputError:
                    assert device.save() == before, each.name
                else:
                    assert saved(device, gauge, each.name) == value, each.name
                    kept += 1
    assert kept > 2 * len(gauge.layout.saved)


def test_a_wide_bound_lets_the_voltage_correct_a_wrong_soc_that_a_narrow_one_keeps(running):
    with running("soc") as (device, rest):
        right = saved(device, stored_gauge("soc"), "soc_centipercent")
        record, ends = device.save(), {}
        for bound in (10, 2000):
            device.reset(), device.restore(record), device.feed(rest.rows(slice(40)))
            device.set("soc_centipercent", right - 600)
            device.set("soc_bound_centipercent", bound)
            assert saved(device, stored_gauge("soc"), "soc_bound_centipercent") == bound
            ends[bound] = device.feed(rest.rows(slice(40, 60)))["soc_centipercent"][-1, 0]
    assert ends[2000] > ends[10] + 200


@pytest.mark.parametrize("name", ["soc", "fleet", "qgan"])
def test_setting_the_coulomb_count_does_not_move_soc(running, name):
    with running(name) as (device, rest):
        untouched = device.feed(rest.rows(slice(30)))["soc_centipercent"]
    with running(name) as (device, rest):
        device.set("charge_uAh", 500_000_000)
        np.testing.assert_allclose(device.feed(rest.rows(slice(30)))["soc_centipercent"], untouched, atol=20)


def test_a_windows_bias_that_was_set_survives_a_restart(running):
    with running("capacity", 1) as (device, _):
        device.set("window_bias_0", 700)
        record = device.save()
        device.reset(), device.restore(record)
        assert saved(device, stored_gauge("capacity"), "window_bias_0") == 700


def test_a_forecast_that_is_set_to_be_stale_is_unknown_at_once(running):
    with running("spread", 60) as (device, rest):
        assert device.feed(rest.rows(slice(1)))["forecast_100uV"].min() > 0
        device.set("fresh_hours", 0)
        assert (device.feed(rest.rows(slice(1)))["forecast_100uV"] == -1).all()


def test_a_pack_that_withholds_its_estimates_goes_on_doing_so_through_a_set(sanitized, pack_gauge):
    """Under UBSan, which would stop the board if the unknown display were shifted."""
    wrong_cells = pack_log(np.r_[np.zeros(30), np.full(1500, -2.0)], 0.95, curve_v=LFP_V)[0]
    with sanitized(pack_gauge).connect(pack_gauge) as device:
        assert device.feed(pack_gauge.samples(wrong_cells))["soc_centipercent"][-1, 0] == -1
        device.set("hours_since_full", 5)
        assert saved(device, pack_gauge, "soc_centipercent") == -1
        with pytest.raises(InputError, match="out of range"):
            device.set("soc_centipercent", 5000)


@pytest.mark.parametrize(
    ("name", "value", "setting"),
    [("soc", "charge_uAh", -(2**62)), ("spread", "hour_cover_s", 14_400)],
)
def test_a_value_that_runs_on_past_its_range_is_saved_so_that_it_restores(running, name, value, setting):
    with running(name) as (device, rest):
        device.feed(first := rest.rows(slice(1)))
        device.set(value, setting)
        device.feed(replace(first, time_ms=first.time_ms + 20_000, sleep_s=0 * first.sleep_s))
        assert saved(device, stored_gauge(name), value) == setting
        device.restore(device.save())
