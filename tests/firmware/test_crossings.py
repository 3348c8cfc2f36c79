"""The paper's three predictors in the compiled C, on a simulated cell."""

import numpy as np
import pytest

from cellwright_hil.bench import Bench
from cellwright_models.crossings.features import STATE, Ladder, Layout, crossing_times
from cellwright_models.crossings.fitting import accuracy
from cellwright_models.errors import InputError
from support.ageing_cell import Cell, life, train
from support.cells import hostile_samples, samples
from support.circuit_cell import as_samples
from support.needs import need_board


def warming(log):
    log.temperature_degc[log.current_a < 0] += 10 * (4.2 - log.voltage_v[log.current_a < 0])
    return log


@pytest.fixture(scope="module")
def crossings_gauge():
    return train([warming(life(0.012, 50))], crossings={"events": 40})


@pytest.mark.parametrize("board", ["sanitized host", "stm32f405"])
def test_each_predictor_finds_the_capacity_as_the_reference_does(crossings_gauge, sanitized, board):
    if board == "stm32f405":
        need_board(board)
    with (Bench(board) if board == "stm32f405" else sanitized(crossings_gauge)).connect(crossings_gauge) as device:
        for fed in (hostile_samples(0), as_samples(warming(life(0.1, 5, 1.95)), first_tick_ms=2**32 - 10**7)):
            device.reset()
            estimates = device.feed(fed)
            np.testing.assert_equal(estimates, crossings_gauge.run(fed))
    predicted_ah = estimates["predicted_uAh"][estimates["crossing_flags"][:, 0] == 1] / 1e6
    np.testing.assert_allclose(predicted_ah, np.tile(1.95 - 0.1 * np.arange(5), (3, 1)).T, atol=0.025)


def test_a_discharge_stays_within_the_budget_of_events(crossings_gauge):
    log = warming(Cell(1.8).rest().to(0).rest().log())
    assert 4 < crossings_gauge.run(as_samples(log))["event_count"][-1, 0] <= 40


@pytest.mark.parametrize(
    "cell",
    [Cell(soc=0.6).rest().to(0), Cell().rest().to(0.5).rest().to(0), Cell(0.3).rest().to(0)],
    ids=["not from full", "interrupted", "unlike training"],
)
def test_a_discharge_that_cannot_be_read_gives_nothing(crossings_gauge, cell):
    assert crossings_gauge.run(as_samples(cell.log()))["capacity_uAh"].max() == -1


def test_times_are_counted_from_the_load_and_an_unreached_level_takes_the_end(gauge):
    ladders = (
        Ladder(first=4_000_000, step=-500_000, count=2),
        Ladder(first=0, step=-1, count=0),
        Ladder(first=26_000, step=4000, count=2),
    )
    fed = samples(
        1000 * np.arange(5),
        [4_200_000, 4_200_000, 4_000_000, 3_500_000, 3_000_000],
        [0, *[-(10**6)] * 4],
        [25_000, 25_000, 25_000, 26_000, 27_000],
    )
    rows, features = crossing_times(
        Layout(ladders=ladders, full_uV=4_100_000, load_uA=-500_000, time_shift=0), STATE.new(), gauge.run(fed)
    )
    assert (rows.tolist(), features.tolist()) == ([3], [[1000, 2000, 2000, 2000]])


def test_a_budget_that_no_levels_meet_is_refused():
    with pytest.raises(InputError, match="within 4 events"):
        train([life(0.012, 25)], crossings={"events": 4})


def test_the_papers_measures_of_accuracy():
    figures = accuracy(np.array([1000, 2000, 4000]), np.array([1000.0, 2000, 3000]))
    assert figures == pytest.approx({"r": 0.98198, "rae": 50, "rrse": 100 / np.sqrt(2)}, rel=1e-4)
