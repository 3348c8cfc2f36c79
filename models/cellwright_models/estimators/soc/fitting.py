"""Fits the SOC gauge: to the logs where they are enough, and to simulated cells where they are not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cellwright_models.cell.coverage import ROOM_DEGC, Coverage
from cellwright_models.cell.ecm import fit_ecm
from cellwright_models.cell.priors import FITTED_CURVE_SIGMA, MEASURED_SIGMA, sparse_prior
from cellwright_models.cell.simulation import COLDEST_DEGC, HOTTEST_DEGC, Prior, simulate_run
from cellwright_models.errors import missing_extra
from cellwright_models.estimators import clock
from cellwright_models.estimators.capacity.fitting import rest_points_on
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.baselines import baselines_of, fit_ffbpn, score_baseline, tune_ekf
from cellwright_models.estimators.soc.episodes import Episode, Lack, draw_episodes
from cellwright_models.estimators.soc.parameters import NETWORK, CellLimits, Parameters, Tuning
from cellwright_models.estimators.soc.survey import Settings, Survey, survey
from cellwright_models.estimators.soc.tuning import FIRST_GUESS, tune
from cellwright_models.fixed.input_scaling import InputScaling, normalise
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.accuracy import known_only
from cellwright_models.logs.runs import Run, trials
from cellwright_models.network.balancing import balance
from cellwright_models.network.layers import step_graph
from cellwright_models.network.quantizer import quantize

STEPS_AN_EPISODE = 2
MOST_EPISODES = 10_000
MOST_HELD_OUT_ROWS = 100_000
MOST_EKF_RUNS, REST_POINTS = 8, 26
SIMULATED_GAIN = 5
"""A real cell is less like the simulated ones than they are like each other, so its bound needs at least this."""
CALIBRATION_ROWS = 100_000
LARGEST_INPUT = 32_767
LACKING_SHARE, NEAR_SHARE, SIMULATED_RUNS = 0.2, 0.35, 75


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    found, random = survey(settings, training), np.random.default_rng(training.seed)
    with threadpool_limits(limits=1):
        fitter = _Fitter(settings, training, found, random)
        return fitter.from_logs() if found.held_out else fitter.from_little()


@dataclass(frozen=True)
class _Fitter:
    settings: Settings
    training: Training
    found: Survey
    random: np.random.Generator

    def from_logs(self) -> Model[Parameters]:
        """Twice: without the held-out runs, to tune and score it, and then on all of them."""
        found, held_out, lacks = self.found, _some(self.found.held_out), _lacks(self.found.coverage)
        prior = self._prior(found.fitted)
        trial_model = self._observer(found.fitted, prior, lacks, "Training, 1 of 2")
        tuning, noise, scores = self._validate(trial_model, prior, found.fitted, held_out)
        if self.training.is_trial:
            return replace(trial_model, scores=scores)
        every = found.fitted + found.held_out
        prior = self._prior(every)
        model = _tuned(self._observer(every, prior, lacks, "Training, 2 of 2"), tuning)
        scores |= {"notes": found.notes, "held_out": list(dict.fromkeys(run.log.name for run in held_out))}
        return replace(model, scores=scores, baselines=self._baselines(every, prior, noise))

    def from_little(self) -> Model[Parameters]:
        """On simulated cells alone, which the logs or the table shape. Other simulated cells tune it."""
        found, random = self.found, self.random
        prior, source = sparse_prior(self.training.logs, found.fitted, self.training.cell, found.ratings, random)
        near = Lack(NEAR_SHARE, (prior.degc - 12, prior.degc + 12))
        model = self._observer([], prior, [near, Lack(1, (COLDEST_DEGC, HOTTEST_DEGC))], "Training")
        simulated = (
            simulate_run(prior, degc, 9000, random) for degc in np.linspace(COLDEST_DEGC, HOTTEST_DEGC, SIMULATED_RUNS)
        )
        runs = [run for run in simulated if np.ptp(run.log.time_s) > 1000]
        tuning, noise, scores = self._validate(model, prior, runs[::3], [*runs[1::3], *runs[2::3]])
        notes = [*found.notes, f"there is little data, so it learned from simulated cells: {source}"]
        scores |= {"notes": notes, "held_out": []}
        chosen = {}
        if (ageing := self.training.earlier.get("capacity")) and not ageing.parameters.rest_points:
            ecm = prior.ecm
            socs = np.linspace(ecm.socs[0], ecm.socs[-1], REST_POINTS)
            scatter_v = np.hypot(ecm.hysteresis_v[0], prior.ocv_sigma * prior.charge_v)
            points = rest_points_on(socs, np.interp(socs, ecm.socs, ecm.ocv_v), scatter_v)
            chosen["capacity"] = ageing.parameters.model_copy(update={"rest_points": points})
            notes.append("capacity is also counted between long rests, by that voltage")
        return replace(
            _tuned(model, tuning), scores=scores, baselines=self._baselines(runs[::3], prior, noise), chosen=chosen
        )

    def _prior(self, runs: Sequence[Run]) -> Prior:
        ecm = fit_ecm(runs, self.found.ratings[0], self.random)
        return Prior(ecm, *self.found.ratings, float(ecm.temperatures_degc[0]), MEASURED_SIGMA, FITTED_CURVE_SIGMA)

    def _baselines(self, runs: Sequence[Run], prior: Prior, noise: list[float]) -> dict[str, Any]:
        return {"circuit": prior.ecm.to_dict(), "ekf_noise": noise, "ffbpn": fit_ffbpn(runs, self.random)}

    def _validate(
        self, model: Model[Parameters], prior: Prior, fitted: Sequence[Run], held_out: Sequence[Run]
    ) -> tuple[Tuning, list[float], dict[str, Any]]:
        """The filter's constants, the EKF's, and the scores of both."""
        conditions = trials(float(f"{self.settings.offset_rate * prior.capacity_ah:.2g}"))
        least_gain = 0 if self.found.held_out else SIMULATED_GAIN
        self.training.progress("Tuning the filter on the held-out runs")
        tuning, validation = tune(
            model,
            clock.fit(clock.Settings(), self.training),
            held_out,
            conditions,
            self.settings.offset_rate,
            least_gain,
        )
        self.training.progress("Tuning the baselines")
        noise = tune_ekf(prior.ecm, prior.capacity_ah, held_out[:: len(held_out) // MOST_EKF_RUNS + 1], conditions)
        for name, baseline in baselines_of(self._baselines(fitted, prior, noise), prior.capacity_ah).items():
            for key, trial in conditions.items():
                validation[key][name] = score_baseline(baseline, trial, trial.apply(held_out))
        return (
            tuning,
            noise,
            {
                "trials": {
                    key: {"title": trial.title, **known_only(validation[key])} for key, trial in conditions.items()
                }
            },
        )

    def _observer(self, runs: Sequence[Run], prior: Prior, lacks: Sequence[Lack], stage: str) -> Model[Parameters]:
        steps, progress = self.settings.steps, self.training.progress
        progress(f"{stage}: drawing episodes")
        count = min(steps // (STEPS_AN_EPISODE if runs else 1), MOST_EPISODES)
        episodes = draw_episodes(runs, prior, lacks, self.found.cell, self.settings.offset_rate, count, self.random)
        return _fit_observer(
            episodes, self.found.cell, self.settings, self.random, lambda share: progress(f"{stage}: {share:.0%}")
        )


def _lacks(coverage: Coverage) -> list[Lack]:
    coldest, hottest = coverage.degc or (ROOM_DEGC, ROOM_DEGC)
    lacks = [] if coverage.varying else [Lack(LACKING_SHARE, (coldest, hottest))]
    if coverage.degc and coldest > COLDEST_DEGC + 10:
        lacks.append(Lack(LACKING_SHARE, (COLDEST_DEGC, coldest - 5)))
    return lacks


def _tuned(model: Model[Parameters], tuning: Tuning) -> Model[Parameters]:
    return replace(model, parameters=model.parameters.model_copy(update={"tuning": tuning}))


def _some(runs: list[Run]) -> list[Run]:
    """Enough to tune on, spread over all of them."""
    runs = [run.rows(slice(MOST_HELD_OUT_ROWS)) for run in runs]
    return runs[:: -(-sum(len(run.soc) for run in runs) // MOST_HELD_OUT_ROWS)]


def _fit_observer(
    episodes: Sequence[Episode],
    cell: CellLimits,
    settings: Settings,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> Model[Parameters]:
    with missing_extra("training the soc recipe"):
        from cellwright_models.estimators.soc.learning import learn

    features = np.concatenate([each.frames[:, observer.FIRST_FEATURE :] for each in episodes])
    temperatures = features[features[:, observer.HAS_TEMPERATURE] > 0, observer.TEMPERATURE]
    scalings = [InputScaling.spanning(column, LARGEST_INPUT) for column in features.T]
    if len(temperatures):
        scalings[observer.TEMPERATURE] = InputScaling.spanning(temperatures, LARGEST_INPUT)
    inputs = [
        normalise(scalings, observer.features_of(each.frames, scalings[observer.TEMPERATURE].middle))
        for each in episodes
    ]

    layers = learn(episodes, inputs, settings.steps, settings.offset_rate, random, progress)
    rows = np.concatenate(inputs)[:: len(features) // CALIBRATION_ROWS + 1]
    layers, factors = balance(layers, rows)
    network = quantize(step_graph(layers), (rows * factors)[:, None], "16x8", 1 / LARGEST_INPUT)
    scalings = [each.times(factor) for each, factor in zip(scalings, factors, strict=True)]
    parameters = Parameters(
        cell=cell, tuning=FIRST_GUESS, inputs=tuple(scalings), output_gain=round(network.outputs[0].scale * 2**32)
    )
    return Model(parameters, {NETWORK: network})
