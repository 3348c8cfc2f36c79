import numpy as np
import pytest

import cellwright
from cellwright.report import plain_text
from cellwright_models.gauge.storage import save_gauge
from support.ageing_cell import Cell, life, train


@pytest.fixture(scope="module")
def nasa_gauge(data):
    return train([cellwright.read_log(data(f"nasa/{name}.mat")) for name in ("B0005", "B0007", "B0018")], life={})


def test_training_reports_its_windows_and_lives(capacity_gauge):
    text = "\n".join(plain_text.training(capacity_gauge, None).lines)
    for words in ("186 full discharges in 3 logs", "V at -2 A", "V at 1 A", "life ends at 1.4 Ah", "own capacity"):
        assert words in text
    assert all(each["holds"] <= 0.5 for each in capacity_gauge.models["capacity"].scores["windows"])


def test_a_stored_gauge_is_the_same(capacity_gauge, tmp_path):
    save_gauge(capacity_gauge, tmp_path / "gauge")
    assert cellwright.load_gauge(tmp_path / "gauge").hash == capacity_gauge.hash


def test_the_end_of_life_can_be_chosen(lives):
    def left(share):
        return cellwright.run(train(lives, life={"end_of_life": share}), life(0.012, 10)).columns[
            "Remaining Life / cycles"
        ][-1]

    assert (left(0.8), left(0.7)) == pytest.approx((24, 41), abs=4)


def test_a_cell_that_does_not_age_gives_a_gauge_that_only_counts():
    gauge = train([life(0, 25)], life={})
    assert "no voltage window" in "\n".join(plain_text.training(gauge, None).lines)
    columns = cellwright.run(gauge, life(0, 2, first_ah=1.7)).columns
    assert columns["Capacity / Ah"][-1] == pytest.approx(1.7, rel=0.01)
    assert np.isnan(columns["Remaining Life / cycles"]).all()


@pytest.mark.parametrize(
    "cell",
    [Cell(soc=0.9).to(0.2).to(0.9).to(0.2), Cell(soc=0).to(0.95).to(0).to(0.95).to(0)],
    ids=["shallow", "no taper"],
)
def test_logs_with_no_full_discharge_are_refused(cell):
    with pytest.raises(cellwright.InputError, match="true capacity is unknown"):
        train([cell.log()], capacity={})


def test_an_unseen_real_cell_stays_within_its_bound(nasa_gauge, data):
    log = cellwright.read_log(data("nasa/B0006.mat"))
    columns, discharges = cellwright.run(nasa_gauge, log).columns, [each for each in log.records if each.capacity_ah]
    ends = [each.stop - 1 for each in discharges]
    error_ah = columns["Capacity / Ah"][ends] - [each.capacity_ah for each in discharges]
    assert (np.abs(error_ah) <= columns["Capacity Bound / Ah"][ends]).all()
    assert np.abs(error_ah).mean() < 0.01

    # Its stubs and top-ups move nothing.
    slight = [each for each in log.records[2:] if np.ptp(log.charge_ah[each.rows]) < 0.2]
    assert len(slight) >= 2
    assert all(np.ptp(columns["Capacity / Ah"][each.start - 1 : each.stop]) == 0 for each in slight)


@pytest.mark.parametrize("name", ["B0029", "B0047", "B0050"])
def test_real_cells_that_are_hot_cold_or_broken_get_no_capacity(nasa_gauge, data, name):
    assert np.isnan(cellwright.run(nasa_gauge, data(f"nasa/{name}.mat")).columns["Capacity / Ah"]).all()


def test_evaluate_scores_capacity_and_life_on_another_cell(capacity_gauge):
    result = cellwright.evaluate(capacity_gauge, life(0.02, 35))
    (scores,) = result.ageing
    assert scores["one_window"]["window holds"] < 50
    assert scores["whole_log"]["RMSE"] < 1 > scores["one_window"]["RMSE"]
    assert scores["life"]["linear trend"] < 4 < scores["life"]["error"] < 20
    assert result.trials["clean"]["rmse"] < result.trials["clean"]["counter"]
    assert "Remaining life" in "\n".join(plain_text.evaluation(result).lines)
