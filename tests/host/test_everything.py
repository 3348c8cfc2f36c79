"""One gauge with every estimator of a pack, from one recipe. The cells and the pack are simulated."""

from dataclasses import replace

import numpy as np
import pytest

import cellwright
from support import ageing_cell
from support.needs import need_board


@pytest.fixture(scope="module")
def pack_log():
    cell = ageing_cell.life(0.011, 14)
    cells_v = cell.voltage_v[:, None] + np.random.default_rng(0).normal(0, 0.001, 13) - 0.03 * (np.arange(13) == 4)
    return replace(
        cell, name="pack", voltage_v=cells_v.sum(axis=1), current_a=4 * cell.current_a, extra={"cell_voltages": cells_v}
    )


@pytest.fixture(scope="module")
def everything(root, lives, pack_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("everything")
    text = (root / "examples" / "packs" / "everything.toml").read_text()
    (folder / "recipe.toml").write_text(text.replace("[estimators.soc]", "[estimators.soc]\nsteps = 1000"))
    cellwright.train(
        [*lives, pack_log], folder / "gauge", recipe=folder / "recipe.toml", capacity_ah=2, report=folder / "train.html"
    )
    return folder / "gauge"


def test_each_part_reads_the_pack(everything, pack_log, tmp_path):
    verdict = cellwright.replay(everything, pack_log, max_rmse=8, resets=2, report=tmp_path / "replay.html")
    last = {name: each[-1, 0] for name, each in verdict.estimates.items()}
    assert verdict.passed
    assert (last["weak_cell"], last["forecast_100uV"] / 10) == (5, pytest.approx(32, abs=3))
    assert last["capacity_uAh"] / 1e6 == pytest.approx(2 - 14 * 0.011, abs=0.15)
    assert 20 < last["cycles_left"] < 60
    page = (tmp_path / "replay.html").read_text(encoding="utf-8")
    assert all(f"<h2>{title}: pack" in page for title in ("SOC", "Capacity fade", "Spread", "Waveform"))
    assert cellwright.evaluate(everything, pack_log).packs[0]["alarms"][0]["value"] == 5


@pytest.mark.parametrize("board", ["stm32f405", "stm32f100", "stm32f072", "esp32c3"])
def test_it_passes_replay_on_every_emulated_board(everything, pack_log, board):
    need_board(board)
    assert cellwright.replay(everything, pack_log.until(400), board=board).passed
