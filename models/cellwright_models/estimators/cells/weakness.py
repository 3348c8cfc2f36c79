"""Finds the cell that is low at rest or sags under load, and the sensors that stay bad.

Each cell has an offset from the centre at rest, and a sag: how much further than the centre it moves on a large step
of the current. Both are in eighths of a count, and are rounded with a dither so that small gains still move them.
"""

import enum
from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators.cells.reading import USUAL_PACE_S, UV_PER_COUNT, Readings, is_possible
from cellwright_models.gauge.state import State
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import READING_LIMIT

FRAME_S: Shared[int] = 10
"""The cells are learned from once the readings stand for this many seconds, which is a frame."""
SLOW_FRAME_S: Shared[int] = 120
"""Frames of this many seconds or more bring few steps of the current, so each counts for more."""
LONGEST_FRAME_S: Shared[int] = 1800
"""No frame stands for more seconds than this."""
MEMORY_S: Shared[int] = 6 * 3600
"""A cell's offset is a mean over this many observed seconds."""
JUDGED_EVERY_S: Shared[int] = 600
"""The cells are compared once in this many observed seconds."""
EVIDENCE_S: Shared[int] = 2 * 3600
"""A suspect must stand out for this many observed seconds to be named."""
SCATTERS: Shared[int] = 3
"""A weak cell exceeds the floor by this many times the others' mean distance from the centre."""
BAD_FRAMES: Shared[int] = 16
"""A sensor is bad once its impossible frames outnumber its possible ones by this many."""
SILENCE_S: Shared[int] = 1800
"""After this many seconds with no usable spread, some sensor is taken to be bad."""
DISTANCE_BITS: Shared[int] = 3
"""The fraction bits of offsets and sags, which are in eighths of a count."""
GAIN_BITS: Shared[int] = 14
"""The fraction bits of the gains of the running means, and of the dither."""
QUICK_STEP_BITS: Shared[int] = 6
"""With quick frames, a sag is a mean over 2^6 steps of the current."""
SLOW_STEP_BITS: Shared[int] = 3
"""With slow frames, a sag is a mean over 2^3 steps of the current."""
LOAD_BITS: Shared[int] = 8
"""The fraction bits of a load, which is the current over the mean step of the current."""
HEAVIEST_LOAD: Shared[int] = 4 << LOAD_BITS
"""A sag is extrapolated to at most four mean steps."""
DITHER_MULTIPLIER: Shared[int] = 25_173
"""The multiplier of the linear congruential generator that gives the dither."""
DITHER_INCREMENT: Shared[int] = 13_849
"""The increment of that generator."""
UOHM_UA_PER_SAG: Shared[int] = (UV_PER_COUNT * 10**6) >> DISTANCE_BITS
"""A sag times this, over a step in microamps, is a resistance in micro-ohms."""
RULED_OUT: Shared[int] = -(2**16)
"""The excess of a cell with a bad sensor, which keeps it from being suspected."""
FINDINGS = ("weak_cell", "weak_cause", "weak_offset_100uV", "weak_resistance_uOhm", "bad_sensor")
WEAK_CELL, WEAK_CAUSE, WEAK_OFFSET, WEAK_RESISTANCE, BAD_SENSOR = range(len(FINDINGS))


class Cause(enum.IntFlag):
    """Why a cell is weak."""

    LOW_CHARGE = 1
    """At rest, its voltage is below the others'."""
    HIGH_RESISTANCE = 2
    """Under load, its voltage sags more than the others'."""


# Compiled loops and arrays take the flags as plain integers.
LOW_CHARGE, HIGH_RESISTANCE = Cause.LOW_CHARGE.value, Cause.HIGH_RESISTANCE.value


class Cells(NamedTuple):
    offsets: Ints
    sags: Ints
    before: Ints
    faults: Ints


@compiled
def _bounded(distance: int) -> int:
    """The chip keeps a distance in an int16."""
    return clip(distance, -(2**15), 2**15 - 1)


@compiled
def _count_faults(faults: Ints, voltages: Ints) -> int:
    """Returns the first cell whose sensor is bad, or 0."""
    for k in range(len(faults)):
        faults[k] = clip(faults[k] + (-1 if k >= len(voltages) or is_possible(voltages[k]) else 1), 0, 2 * BAD_FRAMES)
    return int(np.argmax(faults >= BAD_FRAMES)) + 1 if faults.max() >= BAD_FRAMES else 0


@compiled
def _follow_current(state: State, now_uA: int, least_step_uA: int, span_s: int) -> tuple[int, int]:
    """The gain of this frame's step of the current, with the step's sign or 0 if it made none; and the load."""
    change_uA, step_gain, load = clip(now_uA - state.before_uA, -READING_LIMIT, READING_LIMIT), 0, 0
    if state.seen_s and max(abs(now_uA), abs(state.before_uA)) <= READING_LIMIT and abs(change_uA) >= least_step_uA:
        shift = QUICK_STEP_BITS if span_s < SLOW_FRAME_S else SLOW_STEP_BITS
        state.step_uA += (abs(change_uA) - state.step_uA) >> shift
        step_gain = 1 << (GAIN_BITS - shift)
    if abs(now_uA) <= READING_LIMIT and state.step_uA:
        load = min((abs(now_uA) << LOAD_BITS) // state.step_uA, HEAVIEST_LOAD) * np.sign(now_uA)
    state.before_uA = now_uA
    return step_gain * np.sign(change_uA), load


@compiled
def _learn(state: State, cells: Cells, voltages: Ints, centre: int, step_gain: int, load: int, span_s: int) -> None:
    """Moves each cell's sag toward what this step showed, and its offset toward what it would show at rest."""
    dither = state.dither = (state.dither * DITHER_MULTIPLIER + DITHER_INCREMENT) & ((1 << GAIN_BITS) - 1)
    state.seen_s = min(state.seen_s + span_s, MEMORY_S)
    gain = (span_s << GAIN_BITS) // state.seen_s
    for k, voltage in enumerate(voltages):
        if is_possible(voltage):
            distance = _bounded((voltage - centre) << DISTANCE_BITS)
            moved = _bounded((distance - cells.before[k]) * np.sign(step_gain))
            cells.sags[k] += ((moved - cells.sags[k]) * abs(step_gain) + dither) >> GAIN_BITS
            open_circuit = _bounded(distance - ((cells.sags[k] * load) >> LOAD_BITS))
            cells.offsets[k] += ((open_circuit - cells.offsets[k]) * gain + dither) >> GAIN_BITS
            cells.before[k] = distance


@compiled
def _threshold(values: Ints, floor: int) -> int:
    """What a cell must exceed to stand out: the floor, plus some of the others' mean distances from the centre."""
    sizes = np.abs(values)
    return floor + SCATTERS * ((sizes.sum() - sizes.max()) // (len(values) - 1))


@compiled
def _judge(state: State, cells: Cells, count: int, floor: int, found: Ints) -> None:
    """A suspect is named once it has stood out for two observed hours, and stays so until it has not for as long."""
    offsets, sags, was_named = cells.offsets[:count], cells.sags[:count], found[WEAK_CELL] > 0
    low_excess, sag_excess = -offsets - _threshold(offsets, floor), sags - _threshold(sags, floor)
    excess = np.where(cells.faults[:count] < BAD_FRAMES, np.maximum(low_excess, sag_excess), RULED_OUT)
    suspect = state.suspect = state.suspect if state.evidence_s and state.suspect < count else np.argmax(excess)
    holds = excess[suspect] >= max(-(floor >> 1) if was_named else 0, excess.max() - floor)
    state.evidence_s = clip(state.evidence_s + (state.unjudged_s if holds else -state.unjudged_s), 0, EVIDENCE_S)

    is_named = state.evidence_s == EVIDENCE_S or (was_named and state.evidence_s > 0)
    found[WEAK_CELL] = suspect + 1 if is_named else 0
    found[WEAK_OFFSET] = (offsets[suspect] >> DISTANCE_BITS) if is_named else 0
    found[WEAK_RESISTANCE] = found[WEAK_CAUSE] = 0
    if is_named and state.step_uA:
        least, sag = min(excess[suspect], 0), sags[suspect]
        is_low, is_sagging = low_excess[suspect] >= least, sag_excess[suspect] >= least
        found[WEAK_RESISTANCE] = min((abs(sag) * UOHM_UA_PER_SAG) // state.step_uA, READING_LIMIT) * np.sign(sag)
        found[WEAK_CAUSE] = LOW_CHARGE * is_low + HIGH_RESISTANCE * is_sagging


@compiled
def follow(
    state: State,
    found: Ints,
    readings: Readings,
    counts: Ints,
    voltages: Ints,
    current_uA: Ints,
    floor: int,
    least_step_uA: int,
) -> Ints:
    """A row of FINDINGS for each sample. `found` starts as the row before them."""
    room, rows = voltages.shape[1], np.empty((len(counts), len(FINDINGS)), np.int64)
    cells = Cells(state.offsets[:room], state.sags[:room], state.before[:room], state.faults[:room])
    for i, count in enumerate(np.minimum(counts, room)):
        is_trusted, span_s = readings.spread[i] >= 0, 0
        state.silent_s = 0 if is_trusted else min(state.silent_s + min(readings.elapsed_s[i], USUAL_PACE_S), SILENCE_S)
        state.frame_s += readings.pace_s[i] if count > 0 else 0
        if state.frame_s >= FRAME_S:
            span_s, state.frame_s = min(state.frame_s, LONGEST_FRAME_S), 0
            state.first_bad = _count_faults(cells.faults, voltages[i, :count])
        if span_s and is_trusted:
            step_gain, load = _follow_current(state, current_uA[i], least_step_uA, span_s)
            _learn(state, cells, voltages[i, :count], readings.centre[i], step_gain, load, span_s)
            state.unjudged_s += span_s
            if state.unjudged_s >= JUDGED_EVERY_S:
                _judge(state, cells, count, floor, found)
                state.unjudged_s = 0
        found[BAD_SENSOR] = state.first_bad or -(state.silent_s == SILENCE_S)
        rows[i] = found
    return rows
