"""On simulated cars."""

from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

import cellwright
from cellwright import InputError
from cellwright.readers import shelf
from cellwright.report import plain_text
from cellwright_models.estimators.fleet import segments, telemetry
from cellwright_models.estimators.fleet.reference import Flag
from cellwright_models.estimators.fleet.telemetry import NAMES
from support.vehicles import error, train, vehicle, without


@pytest.fixture(scope="module")
def gauge():
    return train(vehicle(), stack=True, rounds=150)


def rows_of(gauge, log):
    return telemetry.rows_of(log, gauge.models["fleet"].parameters.reading, gauge.longest_gap_ms)


def test_another_car_is_read_nearly_to_the_labels_rounding(gauge):
    assert error(gauge, vehicle(1)) < 0.4
    result = cellwright.evaluate(gauge, vehicle(1))
    scores = result.vehicles["vehicle 1"]
    assert scores["gauge"]["MAE"] == pytest.approx(error(gauge, vehicle(1)))
    assert scores["Voltage alone"]["MAE"] > 2
    assert "vehicle's own SOC" in "".join(plain_text.evaluation(result).lines)


def test_the_stack_is_no_worse_than_the_models_under_it(gauge):
    scores = {name: each["MAE"] for name, each in gauge.models["fleet"].scores["validation"].items()}
    assert {f"Model {i}" for i in range(8)} < scores.keys()
    assert scores["Model 7"] <= min(scores.values()) + 1e-3


def test_a_flat_voltage_curve_is_bridged_by_the_charge_since_charging():
    assert error(train(vehicle(flat=True)), vehicle(1, flat=True)) < 0.6


def test_the_resistance_is_found_without_the_label(gauge):
    assert gauge.models["fleet"].parameters.reading.resistances[0] / 2**16 == pytest.approx(1.0, abs=0.1)


@given(st.integers(1, 1500))
def test_no_feature_depends_on_later_rows(gauge, stop):
    log = vehicle(2, trips=6)
    np.testing.assert_array_equal(rows_of(gauge, log.until(stop)).values, rows_of(gauge, log).values[:stop])


def test_no_feature_depends_on_the_label(gauge):
    log = vehicle()
    other = replace(log, extra=log.extra | {"reported_soc": log.extra["reported_soc"][::-1]})
    assert train(other).models["fleet"].parameters.reading == gauge.models["fleet"].parameters.reading
    np.testing.assert_array_equal(rows_of(gauge, other).values, rows_of(gauge, log).values)


def test_a_segment_is_described_once_it_is_over():
    speed = np.array([0, 0, 36, 72, 72, 36, 0, 0, 18, 0, 9.0])
    starts = np.arange(11) == 0
    described = segments.behaviour(10.0 * np.arange(11), speed, -speed, starts, starts)
    first = dict(zip(segments.NAMES, described[6], strict=True))
    expected = {
        "segment time": 50,
        "segment distance": 600,
        "top speed": 72,
        "mean moving speed": 54,
        "accelerating time": 20,
    }
    assert np.isnan(described[:6]).all()
    assert {name: first[name] for name in expected} == pytest.approx(expected)
    assert (first["hardest braking"], first["share at 70 to inf km/h"]) == pytest.approx((-1, 0.4))
    assert described[9, segments.NAMES.index("top speed")] == 18


def test_folds_are_whole_trips(gauge):
    rows = telemetry.joined([rows_of(gauge, vehicle()), rows_of(gauge, vehicle(1))])
    folds = telemetry.folds_of(rows, 4)
    assert rows.trip.max() + 1 == len(set(zip(rows.trip, folds, strict=True))) == 48
    assert np.bincount(folds).min() > 0.2 * len(rows)


def test_placeholders_never_become_numbers(gauge):
    log = vehicle(3)
    spoiled = replace(
        log,
        current_a=log.current_a.copy(),
        voltage_v=log.voltage_v.copy(),
        extra={name: each.copy() for name, each in log.extra.items()},
    )
    spoiled.current_a[50::97], spoiled.voltage_v[20::89], spoiled.extra["lowest_cell"][::7] = -1000, 0, 0
    spoiled.extra["reported_soc"][30::101] = 0
    clean, rows = rows_of(gauge, log), rows_of(gauge, spoiled)
    assert rows.soc.min() == clean.soc.min()
    for name in ("current", "voltage", "lowest cell", "trip charge", "charge below full"):
        column = NAMES.index(name)
        assert np.nanmin(rows.values[:, column]) >= np.nanmin(clean.values[:, column]) - 1000
    assert error(gauge, replace(spoiled, extra=spoiled.extra | {"reported_soc": log.extra["reported_soc"]})) < 0.5


def test_missing_columns_reduce_the_features_and_the_output_says_so():
    bare = ("speed", "odometer", "lowest_cell", "highest_cell")
    gauge = train(without(vehicle(), *bare, "charging"), stack=True, rounds=30)
    (note,) = (line for line in plain_text.training(gauge, None).lines if "left out" in line)
    assert all(name in note for name in ("speed", "driving behaviour", "lowest cell", "odometer"))
    assert error(gauge, without(vehicle(1), *bare)) < 0.45


@pytest.mark.parametrize(("pack", "widened_v"), [(0.94, 0), (1.06, 0), (1, 0.3)])
def test_voltages_that_contradict_each_other_are_flagged(gauge, pack, widened_v):
    log = vehicle(1)
    before = gauge.run(gauge.samples(log))["soc_flags"][:, 0] & Flag.OUT_OF_RANGE
    log.voltage_v[500:503] *= pack
    log.extra["lowest_cell"][500:503] -= widened_v
    log.extra["highest_cell"][500:503] += widened_v
    after = gauge.run(gauge.samples(log))["soc_flags"][:, 0] & Flag.OUT_OF_RANGE
    assert np.flatnonzero(after != before).tolist() == [500, 501, 502]


def test_a_gauge_flags_a_reading_that_it_was_trained_with_and_lacks(gauge):
    log = without(vehicle(1), "speed", "lowest_cell")
    assert (gauge.run(gauge.samples(log))["soc_flags"] & 4).all()
    assert error(gauge, log) < 0.5


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ([without(vehicle(), "reported_soc")], "--column reported_soc"),
        ([vehicle(trips=3)], "in 3 trips"),
        ([vehicle(), replace(vehicle(1), voltage_v=2 * vehicle(1).voltage_v)], "each kind of pack"),
        ([replace(vehicle(), extra={"reported_soc": vehicle().extra["reported_soc"] / 100})], "in percent"),
    ],
)
def test_logs_that_cannot_train_it_are_refused(logs, message):
    with pytest.raises(InputError, match=message):
        train(*logs)


def test_a_dask_cluster_gives_the_same_gauge():
    logs, settings = (vehicle(trips=10), vehicle(1, trips=10)), {"stack": True, "rounds": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        shared_out = train(*logs, cluster=cluster.scheduler_address, **settings)
        assert cluster.scheduler.n_tasks > 30
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        with pytest.raises(InputError, match="no workers"):
            train(*logs, cluster=cluster.scheduler_address)
    assert shared_out.hash == train(*logs, **settings).hash


def test_logs_that_do_not_fit_in_memory_give_the_same_gauge(monkeypatch, tmp_path):
    (recipe := tmp_path / "fleet.toml").write_text("[estimators.fleet]\nstack = false\nfolds = 2\nmost_rows = 3000\n")
    logs = [vehicle(seed, trips=8) for seed in range(3)]
    in_memory = cellwright.train(logs, recipe=recipe)
    monkeypatch.setattr(shelf, "MEMORY_BYTES", 0)
    assert shelf.Shelf(logs)[2] is not logs[2]
    assert cellwright.train(logs, recipe=recipe).hash == in_memory.hash
    assert "one in 3" in in_memory.models["fleet"].scores["notes"][1]


def test_the_reproduction_has_each_model_beside_the_papers_for_both_splits():
    tables = cellwright.reproduce("stacking", vehicle(trips=9)).tables
    assert len(tables) == 2
    for each in tables.values():
        assert each.rows["Model 7"]["paper's MAE"] == 0.39
        assert (
            max(each.rows[name]["MAE"] for name in ("Model 7", "On the chip"))
            < each.rows["Model 0"]["MAE"]
            < each.rows["Voltage alone"]["MAE"]
        )
