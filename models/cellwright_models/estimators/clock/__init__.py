"""The clock: turns a wrapping tick into intervals, and says which of them can be trusted."""

import enum
from typing import Annotated

import numpy as np
from pydantic import Field

from cellwright_models.arrays import Ints
from cellwright_models.gauge.estimator import Column, Estimates, Estimator, Model, Output, Training
from cellwright_models.gauge.script import Script
from cellwright_models.gauge.state import State, Struct
from cellwright_models.in_c import CEnum, InC, Shared
from cellwright_models.logs.samples import STEP_BACK_MS, TICK_PERIOD, UNKNOWN_SLEEP_S, Samples
from cellwright_models.settings import Table

USUAL_LONGEST_GAP_S = 120
LONGEST_AWAY_S: Shared[int] = 2**24
"""A longer sleep is taken to have lasted this many seconds, which is 194 days."""
UNKNOWN_AWAY_S: Shared[int] = 2**22
"""A sleep of unknown length is taken to have lasted this many seconds, which is 48 days."""


class Flag(enum.IntFlag):
    """Why the interval before a sample counts for nothing."""

    FIRST = 1
    """There was no sample before this one."""
    GAP = 2
    """The interval is longer than the longest gap."""
    STEP_BACK = 4
    """The tick stepped back, which is to say that it moved on by 2^31 or more."""
    SLEPT = 8
    """cw_gauge_sleep() was called since the last sample."""


class Settings(Table):
    pass


class Parameters(Table):
    longest_gap_ms: Annotated[int, InC("uint32_t")] = Field(ge=1, le=86_400_000)
    """The longest interval between two samples over which charge is counted, in milliseconds."""


STATE = Struct(tick_ms="uint32_t", interval_ms="uint32_t", slept_s="uint32_t", started="bool", slept="bool")


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    periods_s = [1.5 * log.longest_period_s for log in training.logs]
    longest_gap_s = training.cell.longest_gap_s or max([USUAL_LONGEST_GAP_S, *periods_s])
    return Model(Parameters(longest_gap_ms=round(longest_gap_s * 1000)))


def intervals_ms(samples: Samples) -> Ints:
    before_ms = samples.time_ms[:1] if samples.tick_before_ms is None else samples.tick_before_ms
    return np.diff(samples.time_ms, prepend=before_ms) % TICK_PERIOD


def away_s(samples: Samples, clock_flags: Ints) -> Ints:
    """How long each gap or sleep lasted, up to 194 days. An unknown sleep is taken for 48, and a step back for none."""
    lengths_s = np.where(clock_flags == Flag.GAP, intervals_ms(samples) // 1000, 0)
    slept_s = np.where(samples.sleep_s == UNKNOWN_SLEEP_S, UNKNOWN_AWAY_S, np.minimum(samples.sleep_s, LONGEST_AWAY_S))
    return np.where(clock_flags == Flag.SLEPT, slept_s, lengths_s)


def elapsed_ms(samples: Samples, clock_flags: Ints, longest_ms: int) -> Ints:
    """Since the sample before, awake or not. The longest is a whole number of seconds, and at least a day."""
    return np.where(clock_flags, np.minimum(1000 * away_s(samples, clock_flags), longest_ms), intervals_ms(samples))


def flags_of(samples: Samples, longest_gap_ms: int, has_started: bool = False) -> Ints:
    interval_ms = intervals_ms(samples)
    return np.select(
        [
            samples.sleep_s > 0,
            (np.arange(len(samples)) == 0) & (not has_started),
            interval_ms >= STEP_BACK_MS,
            interval_ms > longest_gap_ms,
        ],
        [Flag.SLEPT, Flag.FIRST, Flag.STEP_BACK, Flag.GAP],
        0,
    ).astype(np.int64)


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    state = gauge.clock
    flags = flags_of(samples, model.parameters.longest_gap_ms, state.started)
    state.tick_ms, state.started, state.slept = samples.time_ms[-1], True, False
    return {"clock_flags": flags[:, None]}


def exercise(model: Model[Parameters], script: Script) -> None:
    """The longest interval that counts, a gap, a step back, and a sleep of unknown length."""
    script.jump()
    for period_ms in (script.longest_gap_ms, script.longest_gap_ms + 1, STEP_BACK_MS):
        script.wait(1, period_ms)
    script.sleep(UNKNOWN_SLEEP_S)
    script.jump()


ESTIMATOR = Estimator(
    "clock",
    Settings,
    Parameters,
    fit,
    run,
    outputs=(
        Output(
            "clock_flags",
            "uint8_t",
            (Column("Clock Flags / 1"),),
            "The CW_CLOCK_ flag that says why the time since the last sample was not counted, or 0 if it was.",
        ),
    ),
    state=STATE,
    exercise=exercise,
    enums=(CEnum(Flag, "cw_clock_flag", "CW_CLOCK_"),),
    constants_in=__name__,
)
