"""Fits the voltage model: without the held-out runs to check and score it, and then on all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from cellwright_models.arrays import Floats
from cellwright_models.errors import CheckError, InputError, missing_extra
from cellwright_models.estimators.soc.survey import Settings as Labelling
from cellwright_models.estimators.soc.survey import Survey, survey
from cellwright_models.gauge.estimator import Model, Training
from cellwright_models.logs.runs import Run, rmse_points, trials
from cellwright_models.network.balancing import balance
from cellwright_models.network.layers import step_graph
from cellwright_models.network.quantizer import quantize
from cellwright_models.papers.qgan import scores
from cellwright_models.papers.qgan.generator import network_inputs, terms
from cellwright_models.papers.qgan.parameters import (
    C_RATE_BITS,
    INPUT_GAIN_BITS,
    INPUTS,
    KNOTS,
    MISMATCH_BITS,
    NETWORK,
    NO_LIMITS,
    OUTPUT_GAIN_BITS,
    VOLTS_PER_OUTPUT,
    Allowed,
    Limits,
    Parameters,
    Ratings,
    Settings,
)
from cellwright_models.papers.qgan.state import FULL
from cellwright_models.papers.qgan.two_rc import fit_two_rc

MOST_SECONDS, CALIBRATION_ROWS = 2_000_000, 50_000
LEAST_MISMATCH, MISMATCH_MARGIN = 3, 1.5


def find_runs(settings: Settings, training: Training) -> Survey:
    if not training.logs:
        raise InputError("the qgan recipe needs logs.")
    found = survey(Labelling(), replace(training, earlier={}))
    if not (found.held_out and found.coverage.varying):
        raise InputError(
            f"{training.logs[0].name}: a voltage model needs two discharges from full, under a varying load."
        )
    return found


def seconds_of(runs: Sequence[Run]) -> list[Run]:
    """Of a very long campaign, runs from all over it."""
    stride = (
        int(sum(np.minimum(np.diff(run.log.time_s), scores.LONGEST_REST_S).sum() for run in runs)) // MOST_SECONDS + 1
    )
    return [scores.by_second(run) for run in runs[::stride]]


def _outline(found: Survey, runs: Sequence[Run]) -> Parameters:
    """All that is known before the network is."""
    cell, degc = found.cell, np.concatenate([run.log.temperature_degc for run in runs])
    coldest, hottest = np.nanquantile(degc, [0, 1]) if np.isfinite(degc).any() else (1, -1)
    c_rates = np.nan_to_num(np.concatenate([run.log.current_a for run in runs])) * 1e6 / cell.capacity_uAh
    blank = Parameters(
        **{
            name: getattr(cell, name)
            for name in ("capacity_uAh", "charge_gain", "lowest_uV", "highest_uV", "largest_uA")
        },
        charge_uV=round(1e6 * found.ratings[1]),
        seen_uA=min(round(np.quantile(np.abs(c_rates), 0.9999) * cell.capacity_uAh), cell.largest_uA),
        coldest_mdegC=round(1000 * coldest) - 2000 * bool(coldest <= hottest),
        hottest_mdegC=round(1000 * hottest) + 2000 * bool(coldest <= hottest),
        usual_rates=(round(2**C_RATE_BITS * c_rates.mean()), round(2**C_RATE_BITS * np.abs(c_rates).mean())),
        middles=(0,) * INPUTS,
        gains=(0,) * INPUTS,
        reaches=(32_767,) * INPUTS,
        output_gain=0,
        ocv_uV=(0,) * KNOTS,
        most_misfit=LEAST_MISMATCH << MISMATCH_BITS,
        limits=NO_LIMITS,
    )
    lags = np.vstack([scores.free_drive(blank, run).lags for run in runs])
    lows, highs = (
        np.array([0, 1000 * coldest, *lags.min(axis=0)]),
        np.array([2**C_RATE_BITS, 1000 * hottest, *lags.max(axis=0)]),
    )
    # A temperature that hardly changed in training says nothing, and must not be read as if it did.
    gains = np.rint(32_767 * 2 ** (INPUT_GAIN_BITS + 1) / np.maximum(highs - lows, 4000)) * (highs - lows > 4000)
    return blank.model_copy(
        update={
            "middles": tuple(((lows + highs) // 2).astype(int).tolist()),
            "gains": tuple(gains.astype(int).tolist()),
        }
    )


def fit_generator(
    settings: Settings, training: Training, found: Survey, runs: Sequence[Run], stage: str
) -> Model[Parameters]:
    """The runs have a row a second."""
    with missing_extra("the qgan recipe"):
        from cellwright_models.papers.qgan.learning import RUN_IN_S, Seconds, learn

    parameters, parts = _outline(found, runs), list[tuple[Floats, ...]]()
    for run in runs:
        drive, soc = scores.free_drive(parameters, run), np.nan_to_num(run.soc)
        inputs = network_inputs(parameters, np.rint(FULL * soc).astype(np.int64), drive.mdegC, drive.lags) / 32_767
        is_known = np.isfinite(run.soc + run.log.current_a) & (np.arange(len(soc)) >= RUN_IN_S)
        parts.append(
            (
                inputs,
                terms(drive.c_rate, drive.lags) / 2**C_RATE_BITS,
                soc,
                np.where(is_known, run.log.voltage_v, np.nan),
            )
        )
    seconds = Seconds(*map(np.concatenate, zip(*parts, strict=True)))
    first_ocv_v = np.array(fit_two_rc(runs, [(10, 300)])["weights"][:KNOTS])
    layers, ocv_v = learn(
        settings, seconds, first_ocv_v, training.seed, lambda done: training.progress(f"{stage}: {done:.0%}")
    )
    if not (ocv_v.min() > 0 and ocv_v.max() < 8 and all(np.abs(each.weights).max() < 1e4 for each in layers)):
        raise CheckError("training diverged, so no gauge was written. Lower learning_rate.")

    rows = seconds.inputs[:: len(seconds.inputs) // CALIBRATION_ROWS + 1]
    layers, factors = balance(layers, rows)
    network = quantize(step_graph(layers), (rows * factors)[:, None], "16x8", 1 / 32_767)
    fitted = {
        "reaches": tuple(np.rint(32_767 * factors).astype(int).tolist()),
        "gains": tuple((np.array(parameters.gains) * factors).astype(int).tolist()),
        "output_gain": min(round(network.outputs[0].scale * VOLTS_PER_OUTPUT * 1e6 * 2**OUTPUT_GAIN_BITS), 2**23 - 1),
        "ocv_uV": tuple(np.rint(1e6 * ocv_v).astype(int).tolist()),
    }
    return Model(parameters.model_copy(update=fitted), {NETWORK: network})


def checked_error_mV(model: Model[Parameters], runs: Sequence[Run]) -> float:
    """The mean free-running RMSE. If it is not half that of a curve of SOC, little was learned of the load."""
    error_mV = float(np.mean([scores.free_running_mV(model, run) for run in runs]))
    soc, voltage_v = np.hstack([(run.soc, run.log.voltage_v) for run in runs])
    known = np.isfinite(soc + voltage_v)
    curve_mV = 1000 * np.std(
        voltage_v[known] - np.polynomial.Polynomial.fit(soc[known], voltage_v[known], 7)(soc[known])
    )
    if not error_mV < curve_mV / 2:
        raise CheckError(
            f"training collapsed: the generator is {error_mV:.0f} mV wrong on held-out runs, and a curve of SOC "
            f"{curve_mV:.0f} mV. No gauge was written. Lower learning_rate or adversarial, or raise steps."
        )
    return error_mV


def limits_of(ratings: Ratings | None) -> Limits:
    if ratings is None:
        return NO_LIMITS
    table = (
        Allowed(
            mdegC=round(1000 * degc),
            charge_uA=int(1e6 * ratings.charge_a * up),
            discharge_uA=int(1e6 * ratings.discharge_a * down),
        )
        for degc, up, down in ratings.temperatures
    )
    return Limits(
        table=tuple(table), lowest_uV=round(1e6 * ratings.lowest_v), highest_uV=round(1e6 * ratings.highest_v)
    )


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    found = find_runs(settings, training)
    with threadpool_limits(limits=1):
        fitted, held_out = seconds_of(found.fitted), seconds_of(found.held_out)
        trial = fit_generator(settings, training, found, fitted, "Training, 1 of 2")
        error_mV = checked_error_mV(trial, held_out)
        if training.is_trial:
            return replace(trial, scores={"error_mv": error_mV})

        training.progress("Scoring the runs held out")
        checked = found.held_out[:: len(found.held_out) // len(held_out)]
        voltage = scores.score_voltage(trial, checked, fit_two_rc(fitted))
        boots, mismatches = [], [float(LEAST_MISMATCH)]
        for run in (run for runs in (checked, *trials(0)["cold_boot"].apply(checked)) for run in runs):
            rows, _, found_soc = scores.inverted(trial, run.log)
            boots.append(rmse_points(found_soc.soc / FULL, Run(run.log, run.soc[rows])))
            mismatches.append(MISMATCH_MARGIN * found_soc.mismatch.max(initial=0) / 2**MISMATCH_BITS)

        model = fit_generator(settings, training, found, fitted + held_out, "Training, 2 of 2")
        checked_error_mV(model, held_out)
        baselines = {"two_rc": fit_two_rc(fitted + held_out)}
    parameters = model.parameters.model_copy(
        update={"most_misfit": round(2**MISMATCH_BITS * max(mismatches)), "limits": limits_of(settings.ratings)}
    )
    notes = [
        *found.notes[:-1],
        *["the recipe has no ratings, so both current limits are 0"] * (settings.ratings is None),
    ]
    notes.append(f"SOC RMSE after cold boots in the runs held out: {np.nanmean(boots[len(checked) :]):.2f} points")
    return Model(parameters, model.networks, {"notes": notes, "error_mv": error_mV, "voltage": voltage}, baselines)
