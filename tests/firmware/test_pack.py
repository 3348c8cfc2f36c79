"""A pack's gauge in the compiled C, under sanitizers, on simulated cells."""

import zlib
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import cellwright
from cellwright_hil.bench import Bench
from cellwright_models.estimators.pack.inputs import COUNT_RESET
from cellwright_models.estimators.pack.parameters import Flag
from cellwright_models.estimators.sampler.event_log import write_event_log
from cellwright_models.estimators.soc.parameters import Flag as SocFlag
from cellwright_models.fixed.varints import encode_varints
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.recipe import parse_recipe
from support.circuit_cell import LFP_V, drive
from support.needs import need_board
from support.packs import PARALLEL, SETTINGS, hostile_pack_samples, pack_log


@pytest.fixture(scope="module")
def run(sanitized, pack_gauge):
    """Each output of a gauge that has just started. They must equal the reference's."""
    with sanitized(pack_gauge).connect(pack_gauge) as device:

        def checked(fed):
            fed = fed if hasattr(fed, "readings") else pack_gauge.samples(fed)
            device.reset()
            estimates = device.feed(fed)
            np.testing.assert_equal(estimates, pack_gauge.run(fed))
            return {name: values[:, 0] for name, values in estimates.items()}

        yield checked


def reference(table_gauge, log, **settings):
    gauge = cellwright.configure(table_gauge, SETTINGS | settings)
    return {name: values[:, 0] for name, values in gauge.run(gauge.samples(log)).items()}


def error(outputs, soc):
    return np.abs(outputs["soc_centipercent"] / 100 - 100 * soc)


def until_cut_off(log, cutoff_v=3.0):
    rows = slice(int(np.argmax(log.extra["lowest_cell"] < cutoff_v)))
    return replace(log.rows(rows), extra={name: each[rows] for name, each in log.extra.items()})


@pytest.mark.parametrize("seed", range(4))
def test_hostile_samples_give_the_references_outputs(run, seed):
    assert run(hostile_pack_samples(seed))["charge_left_uAh"].max() <= 1.3 * 2_000_000 * PARALLEL


def test_the_emulated_chip_equals_the_reference_with_every_setting(soc_gauge):
    need_board("stm32f405")
    odd = {"reserve": 0.1, "added_resistance_ohm": 0.02, "drain_a": 0.003, "voltage_gain": 1.002, "current_gain": 0.9}
    gauge = cellwright.configure(
        soc_gauge, SETTINGS | odd | {"voltage_offset_v": -0.03, "current_offset_a": 0.1, "temperature_offset_degc": 2}
    )
    with Bench("stm32f405").connect(gauge) as chip:
        for fed in (
            hostile_pack_samples(9).rows(slice(1500)),
            gauge.samples(pack_log(drive(0, 0.3)[0].current_a, 0.3)[0]),
        ):
            chip.reset()
            np.testing.assert_equal(chip.feed(fed), gauge.run(fed))


def test_soc_charge_and_empty_follow_the_lowest_cell(run):
    log, soc = pack_log(np.r_[np.zeros(60), np.full(3000, -1)], 0.8, low_by=0.1)
    log = until_cut_off(log)
    outputs = run(log)
    assert error(outputs, soc[: len(log)])[60:].max() < 4
    assert outputs["charge_left_uAh"][60] == pytest.approx(0.7 * 6_000_000, rel=0.05)
    assert np.abs(np.diff(outputs["display_centipercent"])).max() <= 110
    assert outputs["display_centipercent"][-100] > 0 == outputs["display_centipercent"][-1] == outputs["usable_mWh"][-1]


def test_full_follows_the_highest_cell(run):
    taper = 0.6 * np.exp(-np.arange(900) / 150)
    cell_a = np.r_[np.full(900, 0.6), taper, np.zeros(100), np.full(30, -1)]
    log, soc = pack_log(cell_a, 1 - cell_a[:1800].sum() / 3600, low_by=0.08)
    outputs = run(log)
    assert outputs["soc_flags"][1799] & SocFlag.FULL
    assert outputs["display_centipercent"][[1799, -1]] == pytest.approx([10_000, 9900], abs=60)
    assert error(outputs, soc)[1799] < 2


def test_a_weak_cell_that_is_never_full_or_empty_has_its_capacity_learned(run):
    charge_a = np.r_[np.full(900, 0.6), 0.6 * np.exp(-np.arange(900) / 150), np.zeros(100)]
    cell_a = np.r_[charge_a, np.full(4000, -1)]
    log = until_cut_off(pack_log(cell_a, 1 - charge_a.sum() / 3600, low_by=0.08, share=0.85)[0])
    assert log.extra["lowest_cell"].max() < 4.15
    outputs = run(log)
    assert outputs["capacity_uAh"][len(charge_a)] == -1
    assert outputs["capacity_uAh"][-1] == pytest.approx(0.85 * 2e6, rel=0.03)
    assert abs(outputs["capacity_uAh"][-1] - 0.85 * 2e6) < outputs["capacity_bound_uAh"][-1]


def test_cell_readings_are_ignored_while_balancing(run):
    log, _ = pack_log(np.zeros(400), 0.6, low_by=0.05)
    balancing = np.arange(400) % 100 > 40
    disturbed = replace(
        log, extra=log.extra | {"lowest_cell": log.extra["lowest_cell"] - 0.3 * balancing, "balancing": 1.0 * balancing}
    )
    np.testing.assert_equal(run(disturbed), run(log))


def test_the_energy_is_what_the_pack_then_delivers_and_less_under_a_heavy_load(run):
    def energy(cell_a):
        log = until_cut_off(pack_log(np.r_[np.zeros(60), np.full(9000, -cell_a)], 0.8)[0])
        return run(log)["usable_mWh"][160] / 1000, -np.trapezoid(
            (log.voltage_v * log.current_a)[160:], log.time_s[160:]
        ) / 3600

    for cell_a in (0.4, 3):
        estimate_wh, delivered_wh = energy(cell_a)
        assert estimate_wh == pytest.approx(delivered_wh, rel=0.06)


def test_calibration_and_added_resistance_undo_what_they_describe(table_gauge):
    log, _ = pack_log(drive(1, stop=0.6)[0].current_a, 1)
    readings = {
        "voltage_v": (log.voltage_v + 0.2 * log.current_a) / 1.03 + 0.5,
        "current_a": log.current_a / 0.95 - 0.3,
        "temperature_degc": log.temperature_degc + 8,
    }
    settings = {
        "voltage_gain": 1.03,
        "voltage_offset_v": 0.5,
        "current_gain": 0.95,
        "current_offset_a": -0.3,
        "temperature_offset_degc": 8,
        "added_resistance_ohm": 0.2,
    }
    clean, undone = reference(table_gauge, log), reference(table_gauge, replace(log, **readings), **settings)
    assert not undone["pack_flags"].any()
    assert np.abs(clean["soc_centipercent"] - undone["soc_centipercent"]).max() < 10


def test_a_reserve_is_held_back(table_gauge):
    log, soc = pack_log(np.r_[np.zeros(60), np.full(3400, -1)], 1)
    shown = reference(table_gauge, log, reserve=0.2)["display_centipercent"]
    assert soc[np.argmax(shown == 0)] == pytest.approx(0.22, abs=0.03)


def asleep(pack_gauge, before, after, sleep_s, count_uAh=None):
    """At rest, before and after a sleep."""
    first, second = (pack_gauge.samples(pack_log(np.zeros(100), each)[0]) for each in (before, after))
    readings = {name: np.r_[each, second.readings[name]] for name, each in first.readings.items()}
    if count_uAh:
        readings |= {"count_uAh": np.repeat(count_uAh, 100), "flags": np.full(200, 2)}
    return replace(first, time_ms=2000 * np.arange(200), sleep_s=sleep_s * (np.arange(200) == 100), readings=readings)


@pytest.mark.parametrize("first_uAh", [-900_000, 2**31 - 5])
def test_a_monitors_count_carries_soc_over_a_sleep_even_as_it_wraps(run, pack_gauge, first_uAh):
    outputs = run(asleep(pack_gauge, 0.4, 0.7, 7200, [first_uAh, (first_uAh + 1_800_000 + 2**31) % 2**32 - 2**31]))
    assert outputs["charge_uAh"][100] == pytest.approx(600_000, abs=1)
    assert not outputs["soc_flags"][100] & SocFlag.CORRECTED
    assert outputs["soc_centipercent"][100] - outputs["soc_centipercent"][99] == pytest.approx(3000, abs=50)


@pytest.mark.parametrize(
    ("count_uAh", "flag"), [([3_000_000, 0], 0), ([10**9, 50_000], 0), ([3_000_000, 900_000], COUNT_RESET)]
)
def test_a_count_that_started_again_in_a_sleep_is_not_taken_for_charge(run, pack_gauge, count_uAh, flag):
    fed = asleep(pack_gauge, 0.6, 0.6, 600, count_uAh)
    fed.readings["flags"][100] |= flag
    outputs = run(fed)
    assert (outputs["pack_flags"][100] & Flag.COUNT_RESET, outputs["charge_uAh"][-1]) == (Flag.COUNT_RESET, 0)


def test_the_count_replaces_a_current_that_misses_the_pulses_and_survives_a_reset(run):
    log, _ = pack_log(np.full(600, -0.1), 0.9)
    count_ah = -np.arange(600) * 2 * 3 / 3600
    count_ah[400:] -= count_ah[400]
    outputs = run(replace(log, extra=log.extra | {"monitor_count": count_ah}))
    assert outputs["charge_uAh"][-1] == pytest.approx(-(598 * 1 + 0.1) * 2e6 / 3600, abs=2)


def test_a_drain_is_counted_awake_and_asleep_but_not_over_an_unknown_time(table_gauge):
    gauge = cellwright.configure(table_gauge, SETTINGS | {"drain_a": 0.003})
    for sleep_s, drained_uAh in ((360_000, 100_110), (2**32 - 1, 110)):
        assert gauge.run(asleep(gauge, 0.6, 0.55, sleep_s))["charge_uAh"][-1, 0] == -drained_uAh


def test_the_event_log_keeps_what_a_monitor_counted_in_a_sleep(pack_gauge, tmp_path):
    sampler = fit_gauge(parse_recipe({"estimators": {"sampler": {}}}, "test"), ()).models
    gauge = Gauge(pack_gauge.recipe, sampler | pack_gauge.models)
    fed = asleep(gauge, 0.4, 0.7, 7200, [1000, 1_801_000])
    (tmp_path / "field.cwe").write_bytes(write_event_log(sampler["sampler"].parameters, fed, gauge.run(fed)))
    assert cellwright.read_log(tmp_path / "field.cwe").charge_ah[-1] == pytest.approx(0.6, abs=2e-6)


@pytest.mark.parametrize("series", [9, 11, 13])
def test_a_wrong_number_of_cells_gives_no_soc(run, series):
    outputs = run(pack_log(np.zeros(50), 0.5, series=series)[0])
    assert (outputs["soc_centipercent"].max(), outputs["pack_flags"].min()) == (-1, Flag.MISMATCH)


@pytest.mark.parametrize(("start", "cell_a"), [(0.2, 1), (0.85, -1)])
def test_iron_phosphate_cells_are_found_out_once_they_are_used(run, start, cell_a):
    outputs = run(pack_log(np.r_[np.zeros(60), np.full(2300, cell_a), np.zeros(300)], start, curve_v=LFP_V)[0])
    assert outputs["pack_flags"][-1] & Flag.MISMATCH
    assert outputs["soc_centipercent"][-1] == outputs["display_centipercent"][-1] == outputs["usable_mWh"][-1] == -1


def test_the_right_cells_are_not_though_aged_and_badly_measured(run):
    cell_a = np.tile(np.repeat([-1.5, 0, 1, 0], [1800, 300, 2700, 300]), 3)
    log, _ = pack_log(cell_a, 0.95, low_by=0.05)
    assert not (run(replace(log, current_a=0.8 * log.current_a + 0.15))["pack_flags"] & Flag.MISMATCH).any()


def test_no_record_with_a_good_checksum_crashes_a_restore_or_the_samples_after_it(sanitized, pack_gauge):
    random, fed, taken = np.random.default_rng(0), hostile_pack_samples(2), 0
    with sanitized(pack_gauge).connect(pack_gauge) as device:
        for start in range(400):
            pairs = [
                (each.tag, int(random.choice([each.low, each.high, random.integers(each.low, each.high)])))
                for each in pack_gauge.layout.saved
                if random.random() < 0.6
            ]
            body = bytearray(encode_varints([number for pair in pairs for number in pair]))
            if start % 2:
                body[random.integers(len(body))] = random.integers(256)
            record = bytes([1, len(body), 0]) + body
            device.reset()
            with suppress(cellwright.InputError):
                device.restore(record + zlib.crc32(record).to_bytes(4, "little"))
                taken += 1
            assert -1 <= device.feed(fed.rows(slice(start, start + 30)))["soc_centipercent"].max() <= 10_000
    assert 200 <= taken < 400
