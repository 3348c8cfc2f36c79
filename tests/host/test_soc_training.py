from dataclasses import replace

import numpy as np
import pytest

import cellwright
from cellwright.report import plain_text
from cellwright_models.estimators.soc.baselines import baselines_of
from cellwright_models.estimators.soc.survey import Settings, survey
from cellwright_models.estimators.soc.tuning import first_to_cover
from cellwright_models.gauge.estimator import Training
from cellwright_models.logs.runs import Condition, Run, rmse_points
from cellwright_models.settings import Cell
from support.circuit_cell import CAPACITY_AH, as_samples, drive, simulate


def test_the_same_seed_gives_the_same_gauge(train_soc):
    assert train_soc(100).hash == train_soc(100).hash


def test_training_reports_its_labels_and_validation(soc_gauge):
    text = "\n".join(plain_text.training(soc_gauge, None).lines)
    assert "labelled from a start near full" in text
    assert "Cold boot" in text


def test_logs_without_temperature_train(tmp_path):
    logs = [replace(log, temperature_degc=np.nan * soc) for log, soc in map(drive, range(4))]
    (tmp_path / "short.toml").write_text("[estimators.soc]\nsteps = 300\n")
    cellwright.train(logs[:3], tmp_path / "gauge", recipe=tmp_path / "short.toml", capacity_ah=CAPACITY_AH)
    result = cellwright.run(tmp_path / "gauge", logs[3])
    assert result.soc_error.rmse < 3
    assert not (result.columns["SOC Flags / 1"].astype(int) & 1).any()


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ([replace(log, current_a=-log.current_a) for log, _ in map(drive, range(3))], "sign"),
        ([drive(seed, start=0.7)[0] for seed in range(3)], "true SOC is unknown"),
    ],
)
def test_unusable_logs_are_refused(logs, message):
    with pytest.raises(cellwright.InputError, match=message):
        cellwright.train(logs, recipe="soc", capacity_ah=CAPACITY_AH)


def test_evaluate_scores_the_compiled_gauge_beside_the_baselines(soc_gauge):
    log, soc = drive(20)
    result = cellwright.evaluate(soc_gauge, [log, drive(21, start=0.5)[0]])
    error = soc_gauge.run(as_samples(log))["soc_centipercent"][:, 0] / 100 - 100 * soc
    assert result.trials["clean"]["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)), abs=0.05)
    assert result.trials["offset"]["rmse"] < result.trials["offset"]["counter"]
    assert "left out" in "\n".join(plain_text.evaluation(result).lines)


def test_evaluate_refuses_another_recipe(gauge, simulated_log):
    with pytest.raises(cellwright.InputError, match="no protocol"):
        cellwright.evaluate(gauge, simulated_log)


def test_the_counter_baseline_is_exact_on_a_log_that_starts_below_empty(soc_gauge):
    log, soc = simulate(np.full(2000, 1.0), -0.05)
    run = Condition().apply(Run(log, soc))
    assert rmse_points(baselines_of(soc_gauge.models["soc"].baselines, CAPACITY_AH)["counter"](run), run) < 0.01


def test_a_voltage_dropout_is_not_taken_for_the_cut_off():
    def limits(dropout):
        logs = [drive(seed)[0] for seed in range(3)]
        for log in logs:
            log.voltage_v[500 : 500 + dropout] = 0.003
        return survey(Settings(), Training(logs, Cell(), 0, print)).cell

    assert limits(3) == limits(0)


def test_the_bound_is_not_widened_where_that_does_not_help():
    coverages = {1: [0.9, 0.71], 2: [0.98, 0.71], 20: [1, 0.72]}
    assert first_to_cover(list(coverages), coverages.get) == 2
