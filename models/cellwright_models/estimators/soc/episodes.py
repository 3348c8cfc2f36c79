"""What the observer learns from: pieces of the runs with random starts and sensor errors, and some made-up ones."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.cell.ecm import Ecm
from cellwright_models.cell.simulation import PERIOD_S, Prior, simulate_run
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.parameters import CellLimits, as_tuple
from cellwright_models.estimators.soc.state import OBSERVER
from cellwright_models.logs.log import Log
from cellwright_models.logs.runs import Run
from cellwright_models.logs.samples import MISSING

MADE_UP_SHARE = 0.15
FROM_THE_TOP_SHARE = 0.25
# Of the pieces that start near full, this share gets a rest in front.
NEAR_FULL, RESTED_SHARE, REST_S, RESTING_RATE = 0.995, 0.5, (1, 90), 0.002
LENGTHS_S = (1500, 12_000)
PERIODS_S = (1,) * 12 + (2, 5, 10, 30, 60)
# Sigmas of the sensors' errors. Offsets are shares of the one allowed for: half of the episodes get each.
VOLTAGE_V, OFFSETS, NOISE_RATE, GAIN, TEMPERATURE_DEGC = 0.003, (0.235, 1.18), 0.004, 0.005, 2.5
NO_TEMPERATURE_SHARE, OPTIONAL_TEMPERATURE_SHARE = 0.05, 0.25
# The surroundings warm and cool too, and some thermometers are coarse.
DRIFTS_DEGC_AN_HOUR, COARSE_SHARE, COARSE_STEPS_DEGC = (0, 0, 1, 4), 0.2, (0.25, 0.5, 1)
# Sigmas of how far a made-up cell is from the fitted ECM: its OCV, and the logarithm of its resistance.
OCV_SHARE, RESISTANCE = 0.0015, 0.3
# Sigmas of the logarithms by which a real piece's load and resistance are changed.
LOAD_CHANGE, RESISTANCE_CHANGE = 0.15, 0.06
MADE_UP_PERIOD_S, MADE_UP_ROWS = 5.0, 1200


@dataclass(frozen=True, eq=False)
class Episode:
    frames: Ints
    soc: Floats
    counted: Floats
    """Charge since the start as the faulty sensor gives it, at each frame."""
    hours: Floats


@dataclass(frozen=True)
class Lack:
    """A share of the episodes goes to simulated cells in this range of temperatures."""

    share: float
    degc: tuple[float, float]


def draw_episodes(
    runs: Sequence[Run],
    prior: Prior,
    lacks: Sequence[Lack],
    cell: CellLimits,
    offset_rate: float,
    count: int,
    random: np.random.Generator,
) -> list[Episode]:
    ecm = prior.ecm
    pieces = [piece for run in runs for piece in _unbroken(run)]
    lengths_s = np.array([np.ptp(piece.log.time_s) for piece in pieces])
    rested_v = np.concatenate([[], *(_rested_full_v(piece, prior.capacity_ah) for piece in pieces)])
    episodes = []
    for _ in range(count):
        kind = int(np.searchsorted(np.cumsum([each.share for each in lacks]), random.random())) if lacks else 0
        if kind < len(lacks):
            run = simulate_run(prior, random.uniform(*lacks[kind].degc), random.choice(LENGTHS_S), random)
            run = run.rows(slice(None, None, max(1, round(random.choice(PERIODS_S) / PERIOD_S))))
        elif random.random() < MADE_UP_SHARE:
            run = _made_up(ecm, cell, random)
        else:
            run = _cut(pieces[random.choice(len(pieces), p=lengths_s / lengths_s.sum())], random)
            run = _varied(run, ecm, random)
            if len(rested_v) and len(run.soc) > 1 and run.soc[0] >= NEAR_FULL and random.random() < RESTED_SHARE:
                run = _after_a_rest(run, random.choice(rested_v), random)
        episodes.append(_observed(run, cell, offset_rate, random))
    return [each for each in episodes if len(each.frames)]


def _unbroken(run: Run) -> Iterator[Run]:
    edges = np.flatnonzero(np.diff(np.isfinite(run.soc))) + 1
    for start, stop in itertools.pairwise(np.unique([0, *edges, *run.log.gaps, len(run.soc)])):
        if np.isfinite(run.soc[start]) and run.log.time_s[stop - 1] > run.log.time_s[start]:
            yield run.rows(slice(start, stop))


def _cut(piece: Run, random: np.random.Generator) -> Run:
    time_s = piece.log.time_s
    start_s = time_s[0] if random.random() < FROM_THE_TOP_SHARE else time_s[0] + 0.92 * random.random() * np.ptp(time_s)
    start, stop = np.searchsorted(time_s, [start_s, start_s + random.choice(LENGTHS_S)])
    period_s = float(np.ptp(time_s[start : max(stop, start + 1)])) / max(stop - start - 1, 1)
    # Logs faster than 1 Hz are thinned by at most ten, so that a frame's means stay close to what the chip gets.
    stride = random.choice(PERIODS_S) / max(period_s, 0.1)
    return piece.rows(slice(start, max(stop, start + 1), max(1, round(stride))))


def _varied(run: Run, ecm: Ecm, random: np.random.Generator) -> Run:
    """The same path of SOC under a heavier or lighter load, so that the network cannot read SOC from the load."""
    log, rested_v = run.log, np.interp(run.soc, ecm.socs, ecm.ocv_v)
    load, resistance = np.exp(random.normal(0, [LOAD_CHANGE, RESISTANCE_CHANGE]))
    voltage_v = rested_v + (log.voltage_v - rested_v) * load * resistance
    return Run(Log(log.name, log.time_s / load, voltage_v, log.current_a * load, log.temperature_degc), run.soc)


def _rested_full_v(run: Run, capacity_ah: float) -> Floats:
    """The voltage of each row at which a full cell rests, and has done since the row before."""
    resting = (run.soc >= NEAR_FULL) & (np.abs(run.log.current_a) < RESTING_RATE * capacity_ah)
    return run.log.voltage_v[1:][resting[1:] & resting[:-1] & np.isfinite(run.log.voltage_v[1:])]


def _after_a_rest(run: Run, voltage_v: float, random: np.random.Generator) -> Run:
    """Logs often begin with the load, and gauges before it."""
    log, period_s = run.log, max(run.log.time_s[1] - run.log.time_s[0], 0.1)
    before_s = period_s * np.arange(1 + int(random.uniform(*REST_S) / period_s), 0, -1)

    def padded(column: Floats, value: float) -> Floats:
        return np.concatenate([np.full(len(before_s), value), column])

    time_s = np.concatenate([log.time_s[0] - before_s, log.time_s])
    readings = (
        padded(log.voltage_v, voltage_v),
        padded(log.current_a, 0),
        padded(log.temperature_degc, log.temperature_degc[0]),
    )
    return Run(Log(log.name, time_s, *readings), padded(run.soc, run.soc[0]))


def _made_up(ecm: Ecm, cell: CellLimits, random: np.random.Generator) -> Run:
    """Rests, and steady charges and discharges. It ends where the cell would meet a limit."""
    levels = random.choice([-1, 0, 0, 1], 5) * np.exp(random.uniform(np.log(0.01), np.log(1), 5))
    rate = levels[np.searchsorted(np.sort(random.integers(0, MADE_UP_ROWS, 4)), np.arange(MADE_UP_ROWS))]
    soc = random.uniform(*ecm.socs[[0, -1]]) + np.cumsum(rate) * MADE_UP_PERIOD_S / 3600
    coldest, hottest = ecm.temperatures_degc[[0, -1]]
    degc, interval_s = np.full(len(soc), random.uniform(coldest, hottest)), np.full(len(soc), MADE_UP_PERIOD_S)
    voltage_v = ecm.voltage_v(interval_s, rate, soc, degc, np.exp(random.normal(0, RESISTANCE)), random.uniform(-1, 1))
    voltage_v *= 1 + random.normal(0, OCV_SHARE)
    volts_per_count = 2**cell.voltage_shift / 1e6
    beyond = (soc < ecm.socs[0]) | (soc > ecm.socs[-1])
    beyond |= (voltage_v < cell.empty_count * volts_per_count) | (voltage_v > 1.005 * cell.full_count * volts_per_count)
    log = Log("made up", np.cumsum(interval_s), voltage_v, rate * cell.capacity_uAh / 1e6, degc)
    return Run(log, soc).rows(slice(max(1, int(np.argmax(beyond)) if beyond.any() else len(soc))))


def _sensed_degc(log: Log, cell: CellLimits, random: np.random.Generator) -> Floats:
    if random.random() < (NO_TEMPERATURE_SHARE if cell.needs_temperature else OPTIONAL_TEMPERATURE_SHARE):
        return np.full(len(log), np.nan)
    drift_degc = random.normal(0, random.choice(DRIFTS_DEGC_AN_HOUR)) * (log.time_s - log.time_s[0]) / 3600
    degc = log.temperature_degc + random.normal(0, TEMPERATURE_DEGC) + np.clip(drift_degc, -10, 10)
    if random.random() < COARSE_SHARE:
        step = random.choice(COARSE_STEPS_DEGC)
        return step * np.rint(degc / step + random.normal(0, 0.3, len(log)))
    return degc


def _observed(run: Run, cell: CellLimits, allowed_rate: float, random: np.random.Generator) -> Episode:
    log, capacity_ah, rows = run.log, cell.capacity_uAh / 1e6, len(run.soc)
    offset_rate, gain_error = random.normal(0, allowed_rate * random.choice(OFFSETS)), random.normal(0, GAIN)
    noise = random.choice([0, 0, 1])
    voltage_v = log.voltage_v + random.normal(0, VOLTAGE_V) + noise * random.normal(0, VOLTAGE_V / 2, rows)
    current_a = log.current_a * (1 + gain_error) + capacity_ah * (
        offset_rate + noise * random.normal(0, NOISE_RATE, rows)
    )
    degc = _sensed_degc(log, cell, random)
    readings = (
        np.nan_to_num(np.rint(each), nan=MISSING).astype(np.int64)
        for each in (1e6 * voltage_v, 1e6 * current_a, 1e3 * degc)
    )
    interval_ms = np.rint(1000 * np.diff(log.time_s, prepend=log.time_s[0])).astype(np.int64)
    frames = observer.observe(OBSERVER.new(), as_tuple(cell), interval_ms, np.zeros(rows, np.int64), *readings)
    at = frames[:, observer.ROW]
    hours = (log.time_s[at] - log.time_s[0]) / 3600
    # Thinned samples would count badly. The observer is to learn from the sensor's errors alone.
    return Episode(frames, run.soc[at], (run.soc[at] - run.soc[0]) * (1 + gain_error) + offset_rate * hours, hours)
