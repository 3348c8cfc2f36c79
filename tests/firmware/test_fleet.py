"""The fleet gauge's C against the reference, on simulated cars."""

from functools import partial

import numpy as np
import pytest

import cellwright
from cellwright_hil.bench import Bench
from cellwright_models.gauge.storage import save_gauge
from cellwright_models.logs.samples import MISSING, Samples
from support.cells import spoil
from support.needs import need_board, need_cpu
from support.vehicles import train, vehicle


@pytest.fixture(scope="module")
def gauge(tmp_path_factory):
    log = vehicle(flat=True)
    log.voltage_v[:] = log.voltage_v.round()
    log.extra["speed"][::5] = np.nan
    save_gauge(
        train(log, current_a=(-2000, 2000), voltage_v=(0, 2000), flash_kb=10),
        folder := tmp_path_factory.mktemp("fleet"),
    )
    return cellwright.load_gauge(folder)


def hostile(gauge, seed):
    random, fed = np.random.default_rng(seed), gauge.samples(vehicle(seed, flat=True))
    rows = len(fed)
    spoiled = partial(spoil, random, rows)

    pace_ms = np.repeat(random.choice([100, 999, 10_000, 119_000], rows), 50)[:rows]
    interval_ms = spoiled(pace_ms, [0, 130_000, 600_001, 10**9, 2**31], 0.02)
    extremes = [MISSING, 2**31 - 1, 2 * 10**9, -2 * 10**9, 0, 1]
    readings = {name: spoiled(each, extremes, 0.05) for name, each in fed.readings.items()}
    return Samples(np.cumsum(interval_ms) % 2**32, spoiled(0, [1, 5000, 2**32 - 1], 0.004), readings)


def test_the_c_equals_the_reference_on_any_input(gauge, sanitized):
    for each in (gauge, train(vehicle())):
        with sanitized(each).connect(each) as device:
            for samples in (each.samples(vehicle(1)), hostile(each, 0), hostile(each, 1)):
                device.reset()
                np.testing.assert_equal(device.feed(samples), each.run(samples))


@pytest.mark.parametrize("board", ["stm32f405", "stm32f072", "esp32c3"])
def test_it_passes_replay(gauge, board):
    need_board(board)
    assert cellwright.replay(gauge, vehicle(1, trips=3, flat=True), board=board).passed


def test_the_charge_since_charging_survives_resets(gauge):
    log = vehicle(1, flat=True)
    steady, reset = (Bench().replay(gauge, log, resets=count).estimates["soc_centipercent"] / 100 for count in (0, 7))
    assert np.abs(reset - steady).mean() < 0.7
    assert np.abs(reset - steady).max() < 12, "a reset while charging is not taken for a full charge"


def test_it_keeps_to_its_flash_budget(gauge):
    for cpu in ("cortex-m4", "cortex-m0"):
        need_cpu(cpu)
        trees_bytes = 2 * len(gauge.models["fleet"].parameters.trees.code)
        assert trees_bytes <= 2504
        assert cellwright.profile(gauge, cpu, log=vehicle().until(20)).flash_bytes - trees_bytes <= 7500
