from dataclasses import replace

import numpy as np
import pytest

import cellwright
from cellwright_models.logs.samples import MISSING
from cellwright_models.network import marquardt
from cellwright_models.network.quantizer import weight_steps
from cellwright_models.papers.ffbpn.reference import Flag
from cellwright_models.papers.ffbpn.splits import split_second_charge, split_whole_life
from cellwright_models.settings import Cell
from support.cells import samples


def test_the_jacobian_matches_finite_differences():
    random = np.random.default_rng(0)
    parameters, inputs = random.normal(size=marquardt.parameter_count(3)), random.normal(size=(7, 3))
    nudges = 1e-6 * np.eye(marquardt.parameter_count(3))
    slopes = [
        (marquardt.predict(parameters + d, inputs) - marquardt.predict(parameters - d, inputs)) / 2e-6 for d in nudges
    ]
    np.testing.assert_allclose(marquardt.linearise(parameters, inputs)[1], slopes, atol=1e-7)


def test_refitting_recovers_most_of_what_rounding_the_weights_loses():
    random = np.random.default_rng(0)
    teacher, inputs = random.normal(size=marquardt.parameter_count(3)), random.uniform(-1, 1, (300, 3))
    problem = marquardt.Problem(inputs, marquardt.predict(teacher, inputs), 0)
    refitted, rounded = marquardt.round_weights(problem, teacher, by_row=False), teacher.copy()
    for weights, _ in marquardt.places(len(teacher)):
        step = weight_steps(teacher[weights], by_row=False)
        rounded[weights] = np.rint(teacher[weights] / step) * step
        np.testing.assert_allclose(refitted[weights] / step, np.rint(refitted[weights] / step), atol=1e-9)
    assert problem.cost(refitted) < problem.cost(rounded) / 10


@pytest.mark.parametrize("protocol", ["whole life", "second charge"])
def test_no_row_is_in_two_parts_of_a_split(simulated_log, protocol):
    numbered = replace(simulated_log, temperature_degc=np.arange(len(simulated_log)) / 1000)
    if protocol == "whole life":
        split = split_whole_life([numbered], Cell())
        assert split.test.readings[:, 2].min() > max(
            part.readings[:, 2].max() for part in (split.train, split.validation)
        )
    else:
        split = split_second_charge([numbered], Cell(), np.random.default_rng(0))
        assert len(split.train) == pytest.approx(8 * len(split.test), rel=0.05)
    rows = np.concatenate([part.readings[:, 2] for part in (split.train, split.validation, split.test)])
    assert len(np.unique(rows)) == len(rows)


def test_soc_is_unknown_until_all_readings_arrive_and_held_when_one_is_lost(gauge):
    fed = samples([0, 1000, 2000, 3000], [MISSING, 3_700_000, MISSING, 9_000_000], temperature_mdegC=30_000)
    estimates = gauge.run(fed)
    soc = estimates["soc_centipercent"][:, 0]
    assert soc[0] == -1
    assert 0 < soc[1] == soc[2] < 10_000
    assert estimates["soc_flags"][:, 0].tolist() == [Flag.HELD, 0, Flag.HELD, Flag.OUT_OF_RANGE]


def test_training_beats_the_baseline_and_repeats_for_a_seed(simulated_log):
    first, again = (cellwright.train(simulated_log, recipe="ffbpn", seed=3) for _ in range(2))
    scores = first.models["ffbpn"].scores
    assert first.hash == again.hash
    assert scores["test"][scores["precision"]]["rmse"] < min(1, scores["test"]["linear"]["rmse"] / 5)


def test_the_held_out_log_has_no_say_in_the_gauge(simulated_log):
    warm, warmer = (replace(simulated_log, temperature_degc=simulated_log.temperature_degc + rise) for rise in (1, 9))
    first, second = (cellwright.train([simulated_log, each], recipe="ffbpn") for each in (warm, warmer))
    assert first.hash == second.hash
