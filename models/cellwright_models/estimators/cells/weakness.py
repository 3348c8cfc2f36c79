"""Finds the cell that is low at rest or sags under load, and the sensors that stay bad.

Each cell has an offset from the centre at rest, and a sag: how much further than the centre it moves on a large step
of the current. Both are in eighths of a count, and are rounded with a dither so that small gains still move them.
"""

import enum
from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.estimators.cells.reading import USUAL_PACE_S, Readings, is_possible
from cellwright_models.gauge.state import State
from cellwright_models.logs.samples import READING_LIMIT

FRAME_S, SLOW_FRAME_S, LONGEST_FRAME_S, MEMORY_S = 10, 120, 1800, 6 * 3600
JUDGED_EVERY_S, EVIDENCE_S = 600, 2 * 3600
FARTHEST, SCATTERS = 2**15, 3
BAD_FRAMES, SILENCE_S = 16, 1800
FINDINGS = ("weak_cell", "weak_cause", "weak_offset_100uV", "weak_resistance_uOhm", "bad_sensor")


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
def _count_faults(faults: Ints, voltages: Ints) -> int:
    """Returns the first cell whose sensor is bad, or 0."""
    for k in range(len(faults)):
        faults[k] = clip(faults[k] + (-1 if k >= len(voltages) or is_possible(voltages[k]) else 1), 0, 2 * BAD_FRAMES)
    return int(np.argmax(faults >= BAD_FRAMES)) + 1 if faults.max() >= BAD_FRAMES else 0


@compiled
def _learn(cells: Cells, voltages: Ints, centre: int, step_gain: int, load: int, gain: int, dither: int) -> None:
    """Gains are in Q14, and the step's has the step's sign. The load is in Q8 mean steps."""
    for k, voltage in enumerate(voltages):
        if is_possible(voltage):
            distance = clip(8 * (voltage - centre), -FARTHEST, FARTHEST - 1)
            moved = clip((distance - cells.before[k]) * np.sign(step_gain), -FARTHEST, FARTHEST - 1)
            cells.sags[k] += (moved - cells.sags[k]) * abs(step_gain) + dither >> 14
            rested = clip(distance - (cells.sags[k] * load >> 8), -FARTHEST, FARTHEST - 1)
            cells.offsets[k] += (rested - cells.offsets[k]) * gain + dither >> 14
            cells.before[k] = distance


@compiled
def _beyond_the_rest(values: Ints, floor: int) -> Ints:
    """A cell stands out by what it exceeds the floor, plus some of the others' mean distances from the centre."""
    sizes = np.abs(values)
    return values - floor - SCATTERS * ((sizes.sum() - sizes.max()) // (len(values) - 1))


@compiled
def _judge(state: State, cells: Cells, count: int, floor: int, found: Ints) -> None:
    """A suspect is named once it has stood out for two observed hours, and stays so until it has not for as long."""
    low, soft = _beyond_the_rest(-cells.offsets[:count], floor), _beyond_the_rest(cells.sags[:count], floor)
    excess = np.where(cells.faults[:count] < BAD_FRAMES, np.maximum(low, soft), -2 * FARTHEST)
    suspect = state.suspect = state.suspect if state.evidence_s and state.suspect < count else np.argmax(excess)
    holds = excess[suspect] >= max(-(floor >> 1) if found[0] else 0, excess.max() - floor)
    state.evidence_s = clip(state.evidence_s + (state.unjudged_s if holds else -state.unjudged_s), 0, EVIDENCE_S)
    is_named = state.evidence_s == EVIDENCE_S or (found[0] > 0 and state.evidence_s > 0)
    found[:4] = (suspect + 1, 0, cells.offsets[suspect] >> 3, 0) if is_named else (0, 0, 0, 0)
    if is_named and state.step_uA:
        least, sag = min(excess[suspect], 0), cells.sags[suspect]
        found[1] = LOW_CHARGE * (low[suspect] >= least) + HIGH_RESISTANCE * (soft[suspect] >= least)
        found[3] = min(abs(sag) * 12_500_000 // state.step_uA, READING_LIMIT) * np.sign(sag)


@compiled
def _follow_current(state: State, now_uA: int, least_step_uA: int, span_s: int) -> tuple[int, int]:
    """The step's gain and the load, as `_learn` takes them."""
    change_uA, step_gain, load = clip(now_uA - state.before_uA, -READING_LIMIT, READING_LIMIT), 0, 0
    if state.seen_s and max(abs(now_uA), abs(state.before_uA)) <= READING_LIMIT and abs(change_uA) >= least_step_uA:
        step_gain = 256 if span_s < SLOW_FRAME_S else 2048
        state.step_uA += (abs(change_uA) - state.step_uA) * step_gain >> 14
    if abs(now_uA) <= READING_LIMIT and state.step_uA:
        load = min(abs(now_uA) * 256 // state.step_uA, 1024) * np.sign(now_uA)
    state.before_uA = now_uA
    return step_gain * np.sign(change_uA), load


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
            state.seen_s, state.dither = min(state.seen_s + span_s, MEMORY_S), (state.dither * 25_173 + 13_849) & 0x3FFF
            gain = (span_s << 14) // state.seen_s
            _learn(cells, voltages[i, :count], readings.centre[i], step_gain, load, gain, state.dither)
            state.unjudged_s += span_s
            if state.unjudged_s >= JUDGED_EVERY_S:
                _judge(state, cells, count, floor, found)
                state.unjudged_s = 0
        found[4] = state.first_bad or -(state.silent_s == SILENCE_S)
        rows[i] = found
    return rows
