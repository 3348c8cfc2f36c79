"""The SOC gauge's compiled C, under sanitizers, on a simulated cell. Most tests are faults seen in fielded gauges."""

from dataclasses import replace

import numpy as np
import pytest

from cellwright_hil.bench import Bench
from cellwright_models.errors import InputError
from cellwright_models.estimators.soc.parameters import Flag
from cellwright_models.logs.samples import MISSING
from support.cells import hostile_samples, samples
from support.circuit_cell import LFP_V, as_samples, drive, simulate
from support.needs import need_board


@pytest.fixture(scope="module")
def connected(sanitized, soc_gauge):
    with sanitized(soc_gauge).connect(soc_gauge) as device:
        yield device


@pytest.fixture
def device(connected):
    connected.reset()
    return connected


@pytest.fixture
def run(device, soc_gauge):
    """Each output of a gauge that has just started. They must equal the reference's."""

    def checked(fed):
        device.reset()
        estimates = device.feed(fed)
        np.testing.assert_equal(estimates, soc_gauge.run(fed))
        return {name: values[:, 0] for name, values in estimates.items()}

    return checked


def error(outputs, soc):
    return np.abs(np.ravel(outputs["soc_centipercent"]) / 100 - 100 * soc)


def rest(soc, rows=50):
    return as_samples(simulate(np.zeros(rows), soc)[0])


@pytest.mark.parametrize("seed", range(4))
def test_hostile_samples_stay_in_range(run, seed):
    outputs = run(hostile_samples(seed))
    assert outputs["soc_centipercent"][-1] >= 0
    assert outputs["soc_centipercent"].max() <= 10_000
    assert outputs["charge_left_uAh"].max() <= 2_000_000


def test_the_emulated_chip_equals_the_reference(soc_gauge):
    need_board("stm32f405")
    with Bench("stm32f405").connect(soc_gauge) as chip:
        for fed in (hostile_samples(9, 1500), as_samples(drive(10, stop=0.6)[0])):
            chip.reset()
            np.testing.assert_equal(chip.feed(fed), soc_gauge.run(fed))


@pytest.mark.parametrize("period_s", [0.01, 2, 20])
def test_a_cold_boot_under_load_finds_soc_at_any_period(run, period_s):
    log, soc = drive(11, 0.6, 0.55 if period_s < 1 else 0.1, period_s)
    assert error(run(as_samples(log)), soc)[len(soc) // 2 :].max() < 2.5


def test_soc_is_unknown_until_a_usable_sample(run):
    outputs = run(samples([0, 1000, 2000], [MISSING, 0, 3_720_000]))
    assert list(outputs["soc_centipercent"][:2]) == [-1, -1]
    assert 4000 < outputs["soc_centipercent"][2] < 6000


def test_a_restore_continues_where_the_save_was(device):
    before = device.feed(as_samples(drive(12, stop=0.83)[0], offset_a=0.05))
    record = device.save()
    device.reset()
    device.restore(record)
    after = device.feed(rest(0.83))
    assert abs(after["soc_centipercent"][0, 0] - before["soc_centipercent"][-1, 0]) < 100
    assert after["display_centipercent"][0, 0] == before["display_centipercent"][-1, 0]
    assert after["current_offset_uA"][0, 0] == pytest.approx(before["current_offset_uA"][-1, 0], abs=200)


def test_a_restored_soc_that_the_voltage_rules_out_is_dropped(device):
    device.feed(rest(0.17))
    record = device.save()
    device.reset()
    device.restore(record)
    after = device.feed(rest(0.83))
    assert after["soc_flags"][0, 0] & Flag.CORRECTED
    assert error(after, 0.83).max() < 5


def test_a_retrained_gauge_restores_soc_and_the_offset(device, sanitized, train_soc):
    before = device.feed(as_samples(drive(12, stop=0.6)[0], offset_a=0.1))
    retrained = train_soc(300)
    with sanitized(retrained).connect(retrained) as other:
        other.restore(device.save())
        after = other.feed(samples([0], MISSING))
    assert before["current_offset_uA"][-1, 0] > 10_000
    for name in ("soc_centipercent", "display_centipercent", "current_offset_uA"):
        assert after[name][0, 0] == before[name][-1, 0]


def test_the_application_can_set_soc(device):
    shown = device.feed(rest(0.5))["soc_centipercent"][-1, 0]
    device.set("soc_centipercent", shown + 200)
    assert device.feed(samples([98_001], 3_720_000))["soc_centipercent"][0, 0] == pytest.approx(shown + 200, abs=20)


@pytest.mark.parametrize("offset_a", [0.12, -0.12])
def test_ninety_days_with_an_offset_and_no_full_charge(soc_gauge, offset_a):
    day = np.repeat([-0.2, 0, 0.2, 0], 360)
    log, soc = simulate(np.tile(day, 90), 0.85, 60)
    outputs = soc_gauge.run(as_samples(log, offset_a))
    assert error(outputs, soc)[1440:].max() < 3
    assert outputs["current_offset_uA"][-1440:].mean() == pytest.approx(1e6 * offset_a, rel=0.1)


def test_a_drain_that_the_sensor_cannot_see_is_found_from_the_voltage(run):
    log, soc = simulate(np.full(5000, -0.01), 0.8, 60)
    assert error(run(as_samples(replace(log, current_a=0 * log.current_a))), soc)[-1000:].max() < 3


def test_a_tapering_charge_ends_full(run):
    taper = 0.6 * np.exp(-np.arange(900) / 150)
    current_a = np.r_[np.full(600, 0.6), taper]
    log, _ = simulate(current_a, 1 - current_a.sum() / 3600)
    outputs = run(as_samples(log))
    assert not (outputs["soc_flags"][:600] & Flag.FULL).any()
    assert outputs["time_to_full_s"][300] > 0 > outputs["time_to_empty_s"][300]
    assert outputs["soc_flags"][-1] & Flag.FULL
    assert outputs["display_centipercent"][-1] == 10_000


def test_the_bound_covers_what_a_slow_taper_has_still_to_add(run):
    current_a = 0.2 * np.exp(-np.arange(4000) / 900)
    log, soc = simulate(current_a, 1 - current_a.sum() / 3600)
    outputs = run(as_samples(replace(log, voltage_v=np.full(len(soc), 4.2))))
    full = outputs["soc_flags"] & Flag.FULL > 0
    assert full.mean() > 0.8
    assert np.mean(error(outputs, soc)[full] <= outputs["soc_bound_centipercent"][full] / 100) > 0.95


def test_the_display_falls_smoothly_to_zero_at_the_cut_off(run):
    current_a = np.r_[np.zeros(200), -1 + 0.01 * np.sin(np.arange(3640))]
    outputs = run(as_samples(simulate(current_a, 1)[0]))
    assert outputs["soc_flags"][199] & Flag.REST
    assert outputs["time_to_empty_s"][2000] == pytest.approx(3600, rel=0.1)
    assert np.abs(np.diff(outputs["display_centipercent"])).max() <= 110
    assert outputs["display_centipercent"][3400] > 0 == outputs["display_centipercent"][-1]
    assert outputs["soc_flags"][-1] & Flag.EMPTY


def test_soc_does_not_sag_under_a_load(run):
    log, soc = simulate(np.repeat([0.0, -3, 0], [600, 30, 100]), 0.6)
    assert np.ptp(error(run(as_samples(log)), soc)[599:]) < 1


def test_a_flat_curve_gives_a_wide_bound(train_soc):
    log, soc = drive(13, 0.65, 0.35, curve_v=LFP_V)
    outputs = train_soc(1000, curve_v=LFP_V).run(as_samples(log))
    assert outputs["soc_bound_centipercent"][10, 0] > 1000
    assert np.mean(error(outputs, soc) <= outputs["soc_bound_centipercent"][:, 0] / 100) > 0.95


def test_the_ticks_wrap_changes_nothing(run):
    log, _ = drive(14, stop=0.7)
    wrapped, plain = run(as_samples(log, first_tick_ms=2**32 - 500_000)), run(as_samples(log))
    for name in ("soc_centipercent", "soc_bound_centipercent", "soc_flags"):
        np.testing.assert_equal(wrapped[name], plain[name])


@pytest.mark.parametrize("amps", [1000, -1000, 30, -30])
def test_ten_years_of_current_overflow_nothing(run, amps):
    ticks = np.cumsum(np.tile([60_000, 86_340_000], 3653))
    outputs = run(samples(ticks, current_uA=np.r_[0, np.full(len(ticks) - 1, amps * 10**6)]))
    assert 0 <= outputs["charge_left_uAh"].min() <= outputs["charge_left_uAh"].max() <= 2_000_000


@pytest.mark.parametrize(
    ("name", "value", "flag"),
    [
        ("voltage_uV", MISSING, Flag.BAD_READING),
        ("voltage_uV", 0, Flag.BAD_READING),
        ("voltage_uV", 3_900_000, Flag.STUCK),
        ("current_uA", -1_200_000, Flag.STUCK),
        ("current_uA", 1_500_000_000, Flag.BAD_READING),
        ("temperature_mdegC", MISSING, Flag.BAD_READING),
        ("temperature_mdegC", 90_000, Flag.OUT_OF_RANGE),
    ],
)
def test_bad_readings_are_flagged_and_leave_no_harm(run, name, value, flag):
    log, soc = drive(15, stop=0.3)
    fed = as_samples(log)
    clean = run(fed)
    fed.readings[name][1000:1060] = value
    outputs = run(fed)
    assert outputs["soc_flags"][1059] & flag
    assert outputs["soc_bound_centipercent"][1059] > clean["soc_bound_centipercent"][1059]
    assert error(outputs, soc)[-300:].max() < 1.5


def test_a_clock_that_steps_back_is_flagged(run):
    log, soc = drive(16, stop=0.5)
    fed = as_samples(log)
    fed.time_ms[700:] -= 600_000
    outputs = run(fed)
    assert outputs["soc_flags"][700] & Flag.TIME_BREAK
    assert outputs["soc_bound_centipercent"][700] > outputs["soc_bound_centipercent"][699]
    assert error(outputs, soc)[700:].max() < 1.5


def test_a_gauge_without_the_sampler_replays_and_has_no_compression_to_gate(soc_gauge, sanitized):
    log = drive(17, stop=0.8)[0]
    verdict = sanitized(soc_gauge).replay(soc_gauge, log)
    assert (verdict.passed, verdict.events, verdict.compression_ratio) == (True, 0, 1)
    with pytest.raises(InputError, match=r"\[estimators.sampler\]"):
        Bench().replay(soc_gauge, log, min_compression=2)
