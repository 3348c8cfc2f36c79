"""On the simulated circuit cell."""

from dataclasses import replace

import numpy as np
import pytest

import cellwright
from cellwright import CheckError, InputError
from cellwright.report import plain_text
from cellwright_models.gauge import fit_gauge
from cellwright_models.papers.qgan.parameters import Flag
from support.circuit_cell import SERIES_OHM, drive, simulate
from support.voltage_model import RATINGS, logs, rated_gauge, recipe


def run(log, gauge=None):
    gauge = gauge or rated_gauge()
    return {name: each[:, 0] for name, each in gauge.run(gauge.samples(log)).items()}


def softer(log, times):
    return replace(log, voltage_v=log.voltage_v + (times - 1) * SERIES_OHM * log.current_a)


def test_evaluate_scores_the_voltage_the_soc_and_the_limits():
    result = cellwright.evaluate(rated_gauge(), drive(9)[0])
    (voltage,) = result.voltage["runs"].values()
    assert voltage["generator"] < 12
    assert voltage["two_rc"] < 12
    assert voltage["ahead"] > 0.97
    assert result.voltage["cold_boot"] < 1.5
    assert result.voltage["limits"]["did both"] == 0 < result.voltage["limits"]["left the voltage limits"]
    assert "two RC" in "".join(plain_text.evaluation(result).lines)


@pytest.mark.parametrize("start", [0.3, 0.6, 0.9])
def test_soc_is_found_from_a_start_at_rest(start):
    log, soc = drive(7, start)
    found = run(log)
    assert np.abs(found["soc_centipercent"] / 100 - 100 * soc).max() < 2.5
    assert found["soc_flags"][[0, 200]].tolist() == [Flag.SETTLING, 0]


@pytest.mark.parametrize("times", [1, 3])
@pytest.mark.parametrize("row", [900, 1700, 2300, 2500])
def test_ten_seconds_at_either_limit_keep_the_voltage_within_its_own(times, row):
    log = drive(5)[0]
    found = run(softer(log, times))
    for sign, way in ((1, "charge"), (-1, "discharge")):
        current_a = np.append(log.current_a[: row + 1], [limit_a := sign * found[f"{way}_limit_uA"][row] / 1e6] * 5)
        voltage_v = softer(simulate(current_a, 1.0)[0], times).voltage_v[-5:]
        assert abs(limit_a) <= RATINGS[f"{way}_a"]
        assert limit_a == 0 or (voltage_v.max() <= 4.15 if sign > 0 else voltage_v.min() >= 3.4)


def test_the_limit_is_not_needlessly_low():
    log, soc = drive(5)
    limit_a = run(log)["discharge_limit_uA"] / 1e6
    assert (limit_a[(soc < 0.9) & (soc > 0.5)] == 2.5).all()
    assert 0.3 < np.median(limit_a[(soc < 0.16) & (soc > 0.14)]) < 2.5


def test_the_limits_follow_the_temperature_table_and_the_worst_cell():
    log = simulate(np.zeros(300), 0.6)[0]
    degc = np.repeat([25, 42.5, 50, 61, 5, np.nan], 50)
    found = run(replace(log, temperature_degc=degc))
    assert (found["charge_limit_uA"][99::50] / 1e6).tolist() == [1, 0, 0, 0, 0]
    assert (found["discharge_limit_uA"][99::50] / 1e6).tolist() == [2.5, 2.5, 0, 0, 0]

    lowest_v = np.repeat([3.8, 3.8, 3.8, 3.45, 3.39, 0.2], 50)
    found = run(replace(log, extra={"lowest_cell": lowest_v, "highest_cell": np.full(300, 3.85)}))
    full, reduced, empty, impossible = found["discharge_limit_uA"][149::50] / 1e6
    assert full == 2.5 > 1.5 > reduced > empty == impossible == found["charge_limit_uA"][-1] == 0


@pytest.mark.parametrize("column", ["voltage_v", "current_a"])
def test_an_invalid_reading_holds_soc_and_stops_all_current(column):
    log = drive(5)[0]
    getattr(log, column)[1000:1003] = np.nan, 900, -900
    found = run(log)
    assert found["discharge_limit_uA"][999:1004].astype(bool).tolist() == [True, False, False, False, True]
    assert not found["charge_limit_uA"][1000:1003].any()
    assert len(set(found["soc_centipercent"][999:1003])) == 1


def test_a_cell_whose_resistance_has_trebled_is_flagged():
    log = drive(5, stop=0.2)[0]
    changed = replace(log, voltage_v=np.where(log.time_s < 2000, log.voltage_v, softer(log, 3).voltage_v))
    flagged = run(changed)["soc_flags"] & Flag.MODEL_MISMATCH
    assert not (run(log)["soc_flags"] & Flag.MODEL_MISMATCH).any()
    assert not flagged[:1000].any()
    assert flagged[1400:].all()


def test_the_papers_layers_and_loss_train_and_with_no_ratings_allow_no_current():
    gauge = fit_gauge(recipe(layers="quaternion", adversarial=0.1, steps=400), logs())
    found = run(drive(5)[0], gauge)
    assert gauge.models["qgan"].scores["error_mv"] < 20
    assert not (found["charge_limit_uA"] | found["discharge_limit_uA"]).any()


@pytest.mark.parametrize(("rate", "message"), [(1e6, "diverged"), (1e-9, "collapsed")])
def test_a_failed_training_is_reported_and_never_saved(rate, message, tmp_path):
    (path := tmp_path / "recipe.toml").write_text(f"[estimators.qgan]\nsteps = 50\nlearning_rate = {rate}\n")
    with pytest.raises(CheckError, match=message):
        cellwright.train(logs(), tmp_path / "gauge", recipe=path, capacity_ah=2)
    assert not (tmp_path / "gauge").exists()


def test_steady_loads_and_senseless_ratings_are_refused():
    with pytest.raises(InputError, match="varying load"):
        fit_gauge(recipe(), [simulate(np.full(3000, -1.0 - each / 10), 1.0)[0] for each in range(2)])
    with pytest.raises(InputError, match="lowest_v must be below"):
        recipe(ratings=RATINGS | {"lowest_v": 4.5})
