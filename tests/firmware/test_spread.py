"""The C of the cells and the forecaster, against the reference. All packs are simulated."""

import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import cellwright
from cellwright.papers.station import Fault, simulate_station
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.project import build, project_files
from cellwright_models.gauge.estimator import join_estimates
from cellwright_models.gauge.saved_state import write_record
from cellwright_models.gauge.storage import save_gauge
from cellwright_models.logs.samples import MISSING, Samples
from support.cells import spoil
from support.needs import need_board, need_cpu
from support.spreads import car, train

MODELS = [("blend", "auto"), ("arma", "auto"), ("gru", "int8"), ("gru", "16x8"), ("lstm", "int8"), ("lstm", "16x8")]


@pytest.fixture(scope="module")
def station():
    return simulate_station(20, 300, chemistry="nmc", scatter=3, fault=Fault("leak", 5, 100, 0.2))


def hostile(seed, rows=4000, cells=20):
    """Stretches of any pace, with gaps, sleeps, steps back, and readings at and beyond every limit."""
    random = np.random.default_rng(seed)

    def held(values):
        return np.repeat(random.choice(values, rows // 100), 100)

    spoiled = partial(spoil, random, rows)
    extremes = [MISSING, 2**31 - 1, 2 * 10**9, -2 * 10**9, 0, 1, -1]
    interval_ms = spoiled(held([300, 1000, 30_000, 600_000, 3_600_000]), [0, 10**7, 2 * 10**8, 2**31 - 1, 2**31], 0.02)
    voltages = 36_000 + held([0, 30, 3000])[:, None] * (
        random.normal(size=(rows, cells)) + 3 * (np.arange(cells) == 2) * held([-4, 0, 2])[:, None]
    )
    low_uV = random.integers(1_400_000, 4_000_000, rows)
    readings = {
        "current_uA": spoiled(random.normal(size=rows) * held([0, 1e4, 1e8, 5e8]), extremes).clip(MISSING, 2**31 - 1),
        "lowest_cell_uV": spoiled(low_uV, extremes),
        "highest_cell_uV": spoiled(low_uV + held([0, 200, 20_000, 1_490_000]), extremes),
        "spread_uV": spoiled(held([0, 0, 1, 1_500_000]), extremes),
        "cell_count": spoiled(held([0, 2, 3, cells, cells, cells]), [*extremes, cells + 1], 0.02),
        "cell_100uV": spoiled(voltages.clip(0, 65_535), [0, 15_000, 15_001, 48_999, 49_000, 65_535], 0.01),
    }
    return Samples(np.cumsum(interval_ms) % 2**32, spoiled(np.zeros(rows), [1, 10**5, 2**32 - 1], 0.005), readings)


@pytest.mark.parametrize(("model", "precision"), MODELS)
def test_the_c_equals_the_reference_on_any_input(model, precision, station, sanitized, tmp_path):
    save_gauge(train(station, model=model, precision=precision, units=5 + (model == "gru") * 3), tmp_path / "gauge")
    gauge = cellwright.load_gauge(tmp_path / "gauge")
    with sanitized(gauge).connect(gauge) as device:
        for samples in (gauge.samples(station), hostile(0), hostile(1)):
            device.reset()
            np.testing.assert_equal(device.feed(samples), gauge.run(samples))


@pytest.mark.parametrize("board", ["stm32f405", "stm32f100", "esp32c3"])
def test_a_gru_for_256_cells_passes_replay(board):
    need_board(board)
    log = simulate_station(256, 110, chemistry="nmc", fault=Fault("resistance", 256, 0, 20))
    verdict = cellwright.replay(train(log, model="gru"), log.until(300), board=board)
    assert verdict.passed
    assert verdict.estimates["weak_cell"][-1] == 256


def switched_off_between(trips, gauge, bench, off_s=0):
    parts = []
    with bench.connect(gauge) as device:
        for trip in trips:
            record = device.save()
            device.reset()
            device.restore(record)
            parts.append(device.feed(replace(trip, sleep_s=off_s * (np.arange(len(trip)) == 0))))
    return join_estimates(parts)


@pytest.mark.parametrize("off_s", [0, 4 * 3600], ids=["unknown time off", "known"])
def test_a_gauge_that_is_off_between_short_trips_names_the_weak_cell_forecasts_and_warns(off_s, sanitized):
    gauge = train(car(), limit_mv=50)
    samples = gauge.samples(car(12, low_mV=40))
    trips = [samples.rows(slice(start, start + 30)) for start in range(0, 1440, 30)]
    estimates = switched_off_between(trips, gauge, sanitized(gauge), off_s)
    weak, warning = estimates["weak_cell"][:, 0], estimates["spread_warning"][:, 0]
    assert set(weak[np.argmax(weak) :]) == {7}
    assert warning[150:].all()
    assert estimates["forecast_100uV"][150:] == pytest.approx(np.median(estimates["spread_100uV"]), rel=0.1)
    assert estimates["warm_up_hours"][-1] == 0


def test_days_switched_off_make_a_restored_forecast_warm_up_again():
    gauge = train(car())
    trips = [gauge.samples(car(8)), gauge.samples(car(8)).rows(slice(5))]
    estimates = switched_off_between(trips, gauge, Bench(), 3 * 86_400)
    assert estimates["warm_up_hours"][[-6, -1], 0].tolist() == [0, 6]
    assert (estimates["forecast_100uV"][-1] == -1).all()


@pytest.mark.parametrize("end", ["low", "high"])
def test_saved_values_at_their_limits_crash_nothing(end, station, sanitized):
    gauge = train(station, model="gru")
    with sanitized(gauge).connect(gauge) as device:
        device.restore(write_record((saved.tag, getattr(saved, end)) for saved in gauge.layout.saved))
        assert device.feed(hostile(2))["forecast_100uV"].min() >= -1


def test_a_larger_pack_gets_room_on_the_bench_and_is_refused_by_firmware_that_has_none():
    gauge, log = train(car(cells=8)), car(4, cells=9, low_mV=40, cell=9)
    verdict = cellwright.replay(gauge, log)
    assert verdict.passed
    assert verdict.estimates["weak_cell"][-1] == 9
    assert any("room for 9 cells" in note for note in verdict.repairs)
    with pytest.raises(cellwright.InputError, match="cells = 9"):
        Bench().replay(gauge, log)


def test_beside_soc_and_a_pack_the_cells_are_seen_as_fed(pack_gauge, sanitized):
    log, alone = car(5, cells=13, low_mV=40), train(car(cells=13))
    parts = {name: alone.models[name] for name in ("cells", "spread")}
    gauge = replace(pack_gauge, models=pack_gauge.models | parts)
    verdict = sanitized(gauge).replay(gauge, log)
    assert verdict.passed
    np.testing.assert_equal(verdict.estimates["weak_offset_100uV"], alone.run(alone.samples(log))["weak_offset_100uV"])


def test_the_forecaster_fits_its_memory(station):
    need_cpu("cortex-m4")
    found = cellwright.profile(train(station, model="gru", precision="int8"), "cortex-m4", log=station.until(100))
    assert found.flash_bytes <= 12_000
    assert found.ram_bytes <= 1024 + 8 * 20


def test_a_gauge_that_takes_no_voltage_builds_live_and_its_sketch_names_only_its_inputs():
    need_board("stm32f405")
    files = project_files(train(car()), live=True)
    assert build(files, find_board("stm32f405")).stat().st_size > 0
    named = re.findall(r"sample\.(\w+)\S* =", files["examples/Gauge/Gauge.ino"])
    assert named == [
        "time_ms",
        "current_uA",
        "lowest_cell_uV",
        "highest_cell_uV",
        "spread_uV",
        "cell_count",
        "cell_100uV",
    ]
