"""Event-driven acquisition and capacity on its paper's protocol, and accuracy with fewer or noisier events."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellwright.datasets import NASA_CREDIT, nasa_cell
from cellwright.papers.tables import medians, result_source
from cellwright.progress import Progress
from cellwright.readers import read_log
from cellwright.results import Reproduction, ResultTable
from cellwright_hil.bench import Bench
from cellwright_hil.verdict import SAMPLE_BYTES
from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import CheckError
from cellwright_models.estimators.sampler import CHANNELS
from cellwright_models.estimators.sampler.event_log import write_event_log
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.estimator import Model
from cellwright_models.gauge.recipe import load_recipe, parse_recipe
from cellwright_models.logs.log import Log
from cellwright_models.papers.crossings.fitting import accuracy, fit_rows, labelled_discharges
from cellwright_models.papers.crossings.levels import Acquisition, acquire_all
from cellwright_models.papers.crossings.reference import NETWORK, PREDICTORS, predict

TITLE = "Event-Driven Acquisition and Machine-Learning-Based Efficient Prediction of the Li-Ion Battery Capacity"
PAPER = {"r": 0.999, "rae": 1.88, "rrse": 2.08}
PAPER_SAMPLES, PAPER_EVENTS = 10_500, 96
UPSAMPLING, TRAINING_SHARE, BUDGET = 100, 0.7, 48
LABEL_V = 2.7
SEEDS, CURVE_SEEDS = range(10), range(3)
DECIMALS = {"rae": 2, "rrse": 2, "most events": 0} | dict.fromkeys(
    ("events", "paper's basis", "values fed", "values recorded", "bytes"), 1
)
BUDGETS = (12, 24, 48, 96)
# The sigmas of the noise in millionths of each channel's range, and the converter's bits.
RANGES = ((0, 5), (-5, 5), (-40, 125))
SENSORS = {"exact": (0, None), "12 bits": (0, 12), "12 bits, 2 mV noise": (400, 12), "10 bits, 10 mV noise": (2000, 10)}


def upsample(log: Log) -> Log:
    """By cubic splines, which stop at each step in the load, so that no crossing before one rings with it."""
    from scipy.interpolate import CubicSpline

    readings = np.column_stack([log.voltage_v, log.current_a, log.temperature_degc])
    time_s = np.interp(np.arange((len(log) - 1) * UPSAMPLING + 1) / UPSAMPLING, np.arange(len(log)), log.time_s)
    fine = np.column_stack([np.interp(time_s, log.time_s, each) for each in readings.T])
    steps = np.flatnonzero(np.abs(np.diff(log.current_a)) > np.ptp(log.current_a) / 4) + 1
    for rows in np.split(np.arange(len(log)), steps):
        if len(rows) > 3:
            inside = slice(rows[0] * UPSAMPLING, rows[-1] * UPSAMPLING + 1)
            fine[inside] = CubicSpline(log.time_s[rows], readings[rows])(time_s[inside])
    return Log(log.name, time_s, *np.ascontiguousarray(fine.T))


def _sensed(log: Log, noise: float, bits: int | None, random: np.random.Generator) -> Log:
    if bits is None:
        return log
    readings = []
    for values, (low, high) in zip((log.voltage_v, log.current_a, log.temperature_degc), RANGES, strict=True):
        step = (high - low) / 2**bits
        readings.append(
            step * np.rint((values + noise * 1e-6 * (high - low) * random.standard_normal(len(log))) / step)
        )
    return Log(log.name, log.time_s, *readings)


def _split(count: int, seed: int) -> list[Ints]:
    return [
        np.sort(each)
        for each in np.split(np.random.default_rng(seed).permutation(count), [round(TRAINING_SHARE * count)])
    ]


def reproduce(board: str | None, progress: Progress) -> Reproduction:
    source, recipe = result_source(board), load_recipe("event-capacity")
    plain = fit_gauge(parse_recipe({}, "defaults"), ()).models
    recorded, labels = zip(*labelled_discharges(read_log(nasa_cell("B0005")), recipe.cell), strict=True)
    fine, truth_uAh = [upsample(each) for each in recorded], np.array(labels)

    floor = np.array(
        [(log.charge_ah[np.argmax(log.voltage_v <= LABEL_V)], np.median(np.diff(log.time_s))) for log in fine]
    )

    def acquire(logs: Sequence[Log], seed: int) -> list[Acquisition]:
        return acquire_all(logs, [recorded[row] for row in _split(len(logs), seed)[0]], recipe.cell, plain["clock"])

    figures: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))

    def note(table: str, label: str, values: dict[str, float]) -> None:
        for column, value in values.items():
            figures[table][label][column].append(value)

    note("accuracy", "paper, ANN", PAPER)
    note("compression", "paper", {"events": PAPER_EVENTS, "paper's basis": PAPER_SAMPLES / PAPER_EVENTS})
    for seed in SEEDS:
        progress(f"Fitting, seed {seed}")
        training, test = _split(len(fine), seed)
        model, chosen = fit_rows(acquire(fine, seed), training, truth_uAh, BUDGET, seed)
        gauge = Gauge(recipe, plain | {"sampler": Model(chosen.levels), "crossings": model})
        predicted_uAh = _predict(gauge, chosen.features[test], [fine[row] for row in test], board)
        for name, each in zip(PREDICTORS, predicted_uAh.T, strict=True):
            note("accuracy", name, accuracy(each, truth_uAh[test]))
        note("accuracy", "best on validation", accuracy(predicted_uAh[:, model.parameters.best], truth_uAh[test]))
        last = chosen.features[:, chosen.layout.ladders[0].count - 1]
        for label, columns in {"a line through the last crossing": last, "floor": floor}.items():
            design = np.column_stack([np.ones(len(last)), columns])
            line = design[test] @ np.linalg.lstsq(design[training], truth_uAh[training])[0]
            note("accuracy", label, accuracy(line, truth_uAh[test]))
        note(
            "compression",
            "ours",
            _compression(gauge, [fine[row] for row in test], [recorded[row] for row in test], chosen.events[test]),
        )

    for sensor, (noise, bits) in SENSORS.items():
        progress(f"Accuracy against compression: {sensor}")
        random = np.random.default_rng(0)
        sensed = [_sensed(each, noise, bits, random) for each in fine]
        for seed in CURVE_SEEDS:
            acquisitions, (training, test) = acquire(sensed, seed), _split(len(fine), seed)
            for budget in BUDGETS:
                model, chosen = fit_rows(acquisitions, training, truth_uAh, budget, seed)
                each = predict(model.parameters, model.networks[NETWORK], chosen.features[test])[0][
                    :, model.parameters.best
                ]
                events = chosen.events[test].mean()
                note(
                    "curve",
                    f"{sensor}, budget {budget}",
                    {"events": events, "paper's basis": PAPER_SAMPLES / events} | accuracy(each, truth_uAh[test]),
                )

    titles = {
        "accuracy": f"B0005, 70/30 at random, at most {BUDGET} events a discharge. RAE and RRSE are in %",
        "compression": "Events in a test discharge, and how many times fewer they are",
        "curve": f"Accuracy against compression, with simulated sensors (medians of {len(CURVE_SEEDS)} seeds)",
    }
    notes = (
        f"Figures are medians of {len(SEEDS)} seeds. Training discharges choose the levels and the predictor.",
        f"No level is under {recipe.cell.empty_voltage_v:g} V, and nothing after the last is used, so no feature is "
        "the moment that the load switches off. Events are counted over the whole record.",
        f"NASA counts to the first sample under {LABEL_V} V, so the label is uncertain by a sample. The floor is "
        "a line through the exact charge at that voltage and the sample period, which no predictor here is given.",
        f"The paper's basis is {PAPER_SAMPLES:,} values a discharge. "
        "Fed values are the upsampled ones; recorded values are NASA's.",
        f"Bytes are those of the event log, against {SAMPLE_BYTES} for each recorded sample.",
        f"The first table comes from the {source}.",
        f"Data: {NASA_CREDIT}.",
    )
    tables = {
        name: ResultTable(title, {label: medians(row) for label, row in figures[name].items()}, DECIMALS)
        for name, title in titles.items()
    }
    return Reproduction(TITLE, tables, notes)


def _predict(gauge: Gauge, features: Ints, discharges: Sequence[Log], board: str | None) -> Ints:
    """Each discharge is fed to a gauge that has just started."""
    model = gauge.models["crossings"]
    expected_uAh, outside = predict(model.parameters, model.networks[NETWORK], features)
    expected_uAh[outside] = -1
    if board:
        with Bench(board).connect(gauge) as device:
            for log, expected in zip(discharges, expected_uAh, strict=True):
                device.reset()
                if not np.array_equal(device.feed(gauge.samples(log))["predicted_uAh"][-1], expected):
                    raise CheckError(f"{board}: its capacities differ from the reference's.")
    return expected_uAh


def _compression(gauge: Gauge, fed: Sequence[Log], recorded: Sequence[Log], events: Ints) -> dict[str, float]:
    sampler_only = replace(gauge, models={name: each for name, each in gauge.models.items() if name != "crossings"})
    sizes: Floats = np.array(
        [
            len(write_event_log(gauge.models["sampler"].parameters, samples, sampler_only.run(samples)))
            for samples in map(gauge.samples, fed)
        ]
    )
    return {
        "events": events.mean(),
        "paper's basis": PAPER_SAMPLES / events.mean(),
        "most events": events.max(),
        "values fed": len(CHANNELS) * sum(map(len, fed)) / events.sum(),
        "values recorded": len(CHANNELS) * sum(map(len, recorded)) / events.sum(),
        "bytes": SAMPLE_BYTES * sum(map(len, recorded)) / sizes.sum(),
    }
