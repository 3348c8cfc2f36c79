"""The voltage model's C against the reference, on the simulated circuit cell."""

from functools import partial

import numpy as np
import pytest

import cellwright
from cellwright_hil.bench import Bench
from cellwright_models.gauge.storage import save_gauge
from cellwright_models.logs.samples import MISSING, Samples
from support.cells import spoil
from support.circuit_cell import drive
from support.needs import need_board
from support.voltage_model import rated_gauge


def hostile(gauge, seed):
    random, fed = np.random.default_rng(seed), gauge.samples(drive(seed)[0])
    rows = len(fed)
    spoiled = partial(spoil, random, rows)

    interval_ms = spoiled(
        np.repeat(random.choice([100, 999, 2000, 119_000], rows), 50)[:rows], [0, 10**6, 10**9, 2**31], 0.01
    )
    extremes = [MISSING, 2**31 - 1, 2 * 10**9, -2 * 10**9, 0, 1, 5_000_000, 1_500_000, 39_000_000, -39_000_000, 43_000]
    apart_uV = np.repeat(random.choice([0, 1], rows), 200)[:rows] * 30_000
    cells = {
        f"{end}_cell_uV": (fed.readings["voltage_uV"] + sign * apart_uV) * (apart_uV > 0)
        for end, sign in (("lowest", -1), ("highest", 1))
    }
    readings = {name: spoiled(each, extremes, 0.03) for name, each in (fed.readings | cells).items()}
    readings["voltage_uV"][: 3 * seed] = MISSING
    return Samples(np.cumsum(interval_ms) % 2**32, spoiled(0, [1, 5000, 2**32 - 1], 0.004), readings)


def test_the_c_equals_the_reference_on_any_input(sanitized, tmp_path):
    save_gauge(rated_gauge(), tmp_path / "gauge")
    gauge = cellwright.load_gauge(tmp_path / "gauge")
    with sanitized(gauge).connect(gauge) as device:
        whole = gauge.samples(drive(8)[0])
        for samples in (
            whole,
            whole.rows(slice(1500, None)),
            hostile(gauge, 0),
            hostile(gauge, 1),
            hostile(gauge, 1).rows(slice(2)),
        ):
            device.reset()
            np.testing.assert_equal(device.feed(samples), gauge.run(samples))


@pytest.mark.parametrize("board", ["stm32f405", "stm32f072", "esp32c3"])
def test_it_passes_replay(board):
    need_board(board)
    assert cellwright.replay(rated_gauge(), drive(8)[0].rows(slice(400)), board=board, max_rmse=1.5).passed


def test_soc_goes_on_from_a_saved_state():
    assert Bench().replay(rated_gauge(), drive(8)[0], max_rmse=1, resets=20).passed
