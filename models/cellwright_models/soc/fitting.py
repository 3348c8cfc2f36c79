"""Fits the SOC gauge twice: without the held-out runs, to tune and score it, and then on all of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cellwright_models import clock
from cellwright_models.errors import missing_extra
from cellwright_models.estimator import Model, Training
from cellwright_models.input_scaling import InputScaling, normalise
from cellwright_models.network.balancing import balance
from cellwright_models.network.layers import step_graph
from cellwright_models.network.quantizer import quantize
from cellwright_models.soc import observer
from cellwright_models.soc.baselines import baselines_of, fit_ffbpn, score_baseline, tune_ekf
from cellwright_models.soc.circuit import Circuit, fit_circuit
from cellwright_models.soc.episodes import draw_episodes
from cellwright_models.soc.parameters import NETWORK, CellLimits, Parameters
from cellwright_models.soc.runs import Run, trials
from cellwright_models.soc.survey import Settings, survey
from cellwright_models.soc.tuning import FIRST_GUESS, tune

OFFSET_RATE = 0.017
"""The current offset that training validates under: 50 mA for a 2.9 Ah cell."""
STEPS_AN_EPISODE = 2
MOST_EPISODES = 10_000
MOST_HELD_OUT_ROWS = 100_000
CALIBRATION_ROWS = 100_000
LARGEST_INPUT = 32_767


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    found, random = survey(settings, training), np.random.default_rng(training.seed)
    capacity_ah = found.cell.capacity_uAh / 1e6
    conditions = trials(float(f"{OFFSET_RATE * capacity_ah:.2g}"))
    held_out = _some(found.held_out)
    with threadpool_limits(limits=1):
        circuit = fit_circuit(found.fitted, capacity_ah, random)
        trial_model = _fit_observer(found.fitted, circuit, found.cell, settings, random, training, "Training, 1 of 2")
        training.progress("Tuning the filter on the held-out runs")
        tuning, validation = tune(trial_model, clock.fit(clock.Settings(), training), held_out, conditions)
        training.progress("Tuning the baselines")
        noise = tune_ekf(circuit, capacity_ah, held_out, conditions)

        def stored_baselines(runs: Sequence[Run], fitted: Circuit) -> dict[str, Any]:
            return {"circuit": fitted.to_dict(), "ekf_noise": noise, "ffbpn": fit_ffbpn(runs, random)}

        for name, baseline in baselines_of(stored_baselines(found.fitted, circuit), capacity_ah).items():
            for key, trial in conditions.items():
                runs = trial.apply(held_out)
                validation[key][name] = score_baseline(baseline, trial, runs)

        every = found.fitted + found.held_out
        circuit = fit_circuit(every, capacity_ah, random)
        model = _fit_observer(every, circuit, found.cell, settings, random, training, "Training, 2 of 2")
        baselines = stored_baselines(every, circuit)
    scores = {
        "notes": found.notes,
        "held_out": list(dict.fromkeys(run.log.name for run in held_out)),
        "trials": {key: {"title": trial.title, **known_only(validation[key])} for key, trial in conditions.items()},
    }
    return replace(
        model, parameters=model.parameters.model_copy(update={"tuning": tuning}), scores=scores, baselines=baselines
    )


def known_only(figures: dict[str, float]) -> dict[str, float | None]:
    """JSON has no NaN."""
    return {name: None if np.isnan(figure) else figure for name, figure in figures.items()}


def _some(runs: list[Run]) -> list[Run]:
    """Enough to tune on, spread over all of them."""
    runs = [run.rows(slice(MOST_HELD_OUT_ROWS)) for run in runs]
    return runs[:: -(-sum(len(run.soc) for run in runs) // MOST_HELD_OUT_ROWS)]


def _fit_observer(
    runs: Sequence[Run],
    circuit: Circuit,
    cell: CellLimits,
    settings: Settings,
    random: np.random.Generator,
    training: Training,
    stage: str,
) -> Model[Parameters]:
    with missing_extra("training the soc recipe"):
        from cellwright_models.soc.learning import learn

    training.progress(f"{stage}: drawing episodes")
    episodes = draw_episodes(runs, circuit, cell, min(settings.steps // STEPS_AN_EPISODE, MOST_EPISODES), random)
    features = np.concatenate([each.frames[:, observer.FIRST_FEATURE :] for each in episodes])
    temperatures = features[features[:, observer.HAS_TEMPERATURE] > 0, observer.TEMPERATURE]
    scalings = [InputScaling.spanning(column, LARGEST_INPUT) for column in features.T]
    if len(temperatures):
        scalings[observer.TEMPERATURE] = InputScaling.spanning(temperatures, LARGEST_INPUT)
    inputs = [
        normalise(scalings, observer.features_of(each.frames, scalings[observer.TEMPERATURE].middle))
        for each in episodes
    ]

    layers = learn(episodes, inputs, settings.steps, random, lambda share: training.progress(f"{stage}: {share:.0%}"))
    rows = np.concatenate(inputs)[:: len(features) // CALIBRATION_ROWS + 1]
    layers, factors = balance(layers, rows)
    network = quantize(step_graph(layers), (rows * factors)[:, None], "16x8", 1 / LARGEST_INPUT)
    scalings = [each.times(factor) for each, factor in zip(scalings, factors, strict=True)]
    parameters = Parameters(
        cell=cell, tuning=FIRST_GUESS, inputs=tuple(scalings), output_gain=round(network.outputs[0].scale * 2**32)
    )
    return Model(parameters, {NETWORK: network})
