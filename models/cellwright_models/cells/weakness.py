"""Finds the cell that is low at rest or sags under load, and the sensors that stay bad.

Each cell has an offset from the centre at rest, and a sag: how much further than the centre it moves on a large step
of the current. Both are in eighths of a count, and are rounded with a dither so that small gains still move them.
"""

from typing import NamedTuple

import numpy as np

from cellwright_models.arrays import Ints, clip, compiled
from cellwright_models.cells.reading import USUAL_PACE_S, Readings, is_possible
from cellwright_models.samples import MISSING, READING_LIMIT

FRAME_S, SLOW_FRAME_S, LONGEST_FRAME_S, MEMORY_S = 10, 120, 1800, 6 * 3600
JUDGED_EVERY_S, EVIDENCE_S = 600, 2 * 3600
FARTHEST, SCATTERS = 2**15, 3
BAD_FRAMES, SILENCE_S = 16, 1800
LOW_CHARGE, HIGH_RESISTANCE = 1, 2
FINDINGS = ("weak_cell", "weak_cause", "weak_offset_100uV", "weak_resistance_uOhm", "bad_sensor")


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
def _judge(
    cells: Cells, count: int, floor: int, step_uA: int, span_s: int, suspect: int, evidence_s: int, found: Ints
) -> tuple[int, int]:
    """A suspect is named once it has stood out for two observed hours, and stays so until it has not for as long."""
    low, soft = _beyond_the_rest(-cells.offsets[:count], floor), _beyond_the_rest(cells.sags[:count], floor)
    excess = np.where(cells.faults[:count] < BAD_FRAMES, np.maximum(low, soft), -2 * FARTHEST)
    suspect = suspect if evidence_s and suspect < count else int(np.argmax(excess))
    holds = excess[suspect] >= max(-(floor >> 1) if found[0] else 0, excess.max() - floor)
    evidence_s = clip(evidence_s + (span_s if holds else -span_s), 0, EVIDENCE_S)
    is_named = evidence_s == EVIDENCE_S or (found[0] > 0 and evidence_s > 0)
    found[:4] = (suspect + 1, 0, cells.offsets[suspect] >> 3, 0) if is_named else (0, 0, 0, 0)
    if is_named and step_uA:
        least, sag = min(excess[suspect], 0), cells.sags[suspect]
        found[1] = LOW_CHARGE * (low[suspect] >= least) + HIGH_RESISTANCE * (soft[suspect] >= least)
        found[3] = min(abs(sag) * 12_500_000 // step_uA, READING_LIMIT) * np.sign(sag)
    return suspect, evidence_s


@compiled
def follow(readings: Readings, counts: Ints, voltages: Ints, current_uA: Ints, floor: int, least_step_uA: int) -> Ints:
    """A row of FINDINGS for each sample."""
    state = np.zeros((4, voltages.shape[1]), np.int64)
    cells = Cells(state[0], state[1], state[2], state[3])
    rows, found = np.empty((len(counts), len(FINDINGS)), np.int64), np.zeros(len(FINDINGS), np.int64)
    frame_s = seen_s = unjudged_s = silent_s = suspect = evidence_s = bad = step_uA = dither = 0
    before_uA = MISSING
    for i, count in enumerate(np.minimum(counts, voltages.shape[1])):
        is_trusted, now_uA = readings.spread[i] >= 0, current_uA[i]
        silent_s = 0 if is_trusted else min(silent_s + min(readings.elapsed_s[i], USUAL_PACE_S), SILENCE_S)
        frame_s += readings.pace_s[i] if count > 0 else 0
        span_s, frame_s = (min(frame_s, LONGEST_FRAME_S), 0) if frame_s >= FRAME_S else (0, frame_s)
        if span_s:
            bad = _count_faults(cells.faults, voltages[i, :count])
        if span_s and is_trusted:
            change_uA, step_gain, load = clip(now_uA - before_uA, -READING_LIMIT, READING_LIMIT), 0, 0
            if max(abs(now_uA), abs(before_uA)) <= READING_LIMIT and abs(change_uA) >= least_step_uA:
                step_gain = 256 if span_s < SLOW_FRAME_S else 2048
                step_uA += (abs(change_uA) - step_uA) * step_gain >> 14
            if abs(now_uA) <= READING_LIMIT and step_uA:
                load = min(abs(now_uA) * 256 // step_uA, 1024) * np.sign(now_uA)
            seen_s, before_uA, dither = min(seen_s + span_s, MEMORY_S), now_uA, (dither * 25_173 + 13_849) & 0x3FFF
            gain = (span_s << 14) // seen_s
            _learn(cells, voltages[i, :count], readings.centre[i], step_gain * np.sign(change_uA), load, gain, dither)
            unjudged_s += span_s
            if unjudged_s >= JUDGED_EVERY_S:
                suspect, evidence_s = _judge(cells, count, floor, step_uA, unjudged_s, suspect, evidence_s, found)
                unjudged_s = 0
        found[4] = bad or -(silent_s == SILENCE_S)
        rows[i] = found
    return rows
