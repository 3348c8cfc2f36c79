"""Chooses the sampler's levels: of those within the budget of events, the ones that tell most of the capacity."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.estimators import clock, sampler
from cellwright_models.estimators.sampler.reference import TRACK, track
from cellwright_models.gauge.estimator import Estimates, Model
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import to_samples
from cellwright_models.papers.crossings.features import LATEST, MOST_FEATURES, STATE, Ladder, Layout, crossing_times
from cellwright_models.papers.crossings.reference import network_features
from cellwright_models.settings import Cell

# A voltage step is the lowest level over one of these, so that the lowest level is among its multiples.
VOLTAGE_PARTS = (4, 6, 8, 11, 14, 20, 28, 35, 44, 56, 70, 100)
TEMPERATURE_STEPS_MDEGC = (2000, 5000, 200_000)
"""The last is so coarse that temperature is left out."""
CURRENT_STEP = 0.6
"""Of the load: one level, which starts the clock."""
SILENCE_MS = 86_400_000
AS_GOOD = 1.1


@dataclass(frozen=True, eq=False)
class Acquisition:
    """One choice of levels, and what it makes of each discharge."""

    levels: sampler.Parameters
    layout: Layout
    features: Ints
    """A row of -1 for a discharge that gave none."""
    events: Ints


def acquire_all(
    discharges: Sequence[Log], shaping: Sequence[Log], cell: Cell, timing: Model[clock.Parameters]
) -> list[Acquisition]:
    """Every choice of levels. The discharges of `shaping` alone say what load and temperatures to expect."""
    load_uA = float(np.median([1e6 * np.nanmin(np.nanquantile(log.current_a, [0.3, 0.5])) for log in shaping]))
    longest_ms = 1000 * max(np.ptp(log.time_s) for log in shaping)
    mdegC = 1000 * np.array(
        [(np.fmin.reduce(log.temperature_degc), np.fmax.reduce(log.temperature_degc)) for log in shaping]
    )
    lowest_uV, full_uV = round(1e6 * cell.empty_voltage_v), round(1e6 * cell.full_voltage_v)
    choices = (
        [lowest_uV // each for each in VOLTAGE_PARTS],
        [max(round(-CURRENT_STEP * load_uA), 1)],
        TEMPERATURE_STEPS_MDEGC,
    )
    # A channel's events depend on its own step alone, so each is sampled once.
    tracks = [_tracks(log, choices, timing) for log in discharges]

    acquisitions = []
    for steps in itertools.product(*choices):
        volts, amps, degrees = steps
        top = full_uV // volts
        coolest, warmest = (np.nan_to_num(np.median(mdegC, axis=0)) // degrees).astype(int).tolist()
        ladders = (
            Ladder(first=(top - 1) * volts, step=-volts, count=min(max(top - lowest_uV // volts, 0), MOST_FEATURES)),
            Ladder(first=-amps, step=-amps, count=0),
            Ladder(first=(coolest + 1) * degrees, step=degrees, count=min(warmest - coolest, MOST_FEATURES)),
        )
        if ladders[0].count == 0 or sum(each.count for each in ladders) >= MOST_FEATURES:
            continue
        shift = int(1.5 * longest_ms / LATEST).bit_length()
        layout = Layout(ladders=ladders, full_uV=top * volts, load_uA=-amps, time_shift=min(shift, 16))
        features, events = np.full((len(tracks), sum(each.count for each in ladders)), -1), []
        for number, each in enumerate(tracks):
            channels = [each[channel][step] for channel, step in enumerate(steps)]
            if len(found := crossing_times(layout, STATE.new(), _merged(channels))[1]):
                features[number] = found[0]
            events.append(sum(map(len, channels)))
        voltage, current, temperature = (_levels(step) for step in steps)
        levels = sampler.Parameters(levels=(voltage, current, temperature), longest_silence_ms=SILENCE_MS)
        acquisitions.append(Acquisition(levels, layout, features, np.array(events)))
    return acquisitions


def _levels(step: int) -> sampler.Levels:
    step = min(step, sampler.LARGEST_STEP)
    return sampler.Levels(step=step, hysteresis=step)


def _tracks(log: Log, choices: Sequence[Sequence[int]], timing: Model[clock.Parameters]) -> list[dict[int, Ints]]:
    """For each channel and step, the events as rows of (sample, kind, value, tick)."""
    samples = to_samples(log, sampler.CHANNELS, timing.parameters.longest_gap_ms)
    times = (samples.time_ms, clock.intervals_ms(samples), clock.flags_of(samples, timing.parameters.longest_gap_ms))

    def events(readings: Ints, levels: sampler.Levels) -> Ints:
        kinds, values, ticks = track(TRACK.new(), (0, 0), readings, times, levels.step, levels.hysteresis, SILENCE_MS)
        rows = np.flatnonzero(kinds)
        return np.column_stack([rows, kinds[rows], values[rows], ticks[rows]])

    return [
        {step: events(samples.readings[channel.name], _levels(step)) for step in steps}
        for channel, steps in zip(sampler.CHANNELS, choices, strict=True)
    ]


def _merged(channels: Sequence[Ints]) -> Estimates:
    """The sampler's outputs, on the samples that raised an event."""
    rows = np.unique(np.concatenate([each[:, 0] for each in channels]))
    latest = np.stack(
        [np.vstack([[-1, 0, 0, 0], each])[np.searchsorted(each[:, 0], rows, "right")] for each in channels], axis=2
    )
    kinds = np.where(latest[:, 0] == rows[:, None], latest[:, 1], 0)
    return {"event_kind": kinds, "event_value": latest[:, 2], "event_time_ms": latest[:, 3]}


def choose(acquisitions: Sequence[Acquisition], rows: Ints, capacity_uAh: Floats, budget: int) -> Acquisition:
    """The fewest events that are about as good as any, by a ridge regression's error on each discharge left out."""

    def error(each: Acquisition) -> float:
        whole = rows[each.features[rows, 0] >= 0]
        inputs = network_features(each.layout, each.features[whole])
        inputs = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0) + 1)
        hat = inputs @ np.linalg.solve(inputs.T @ inputs + 0.01 * np.eye(inputs.shape[1]), inputs.T) + 1 / len(whole)
        return float(np.mean(((capacity_uAh[whole] - hat @ capacity_uAh[whole]) / (1 - np.diag(hat))) ** 2))

    working = [each for each in acquisitions if np.mean(each.features[rows, 0] >= 0) >= 0.9]
    if not working:
        raise InputError("the event-capacity recipe needs discharges at one steady current, each from a rest at full.")
    if not (affordable := [each for each in working if each.events[rows].max() <= budget]):
        least = min(each.events[rows].max() for each in working)
        raise InputError(f"no levels keep a discharge within {budget} events. The coarsest raise {least}.")
    errors = np.array([error(each) for each in affordable])
    good = itertools.compress(affordable, errors <= AS_GOOD * errors.min())
    return min(good, key=lambda each: each.events[rows].mean())
