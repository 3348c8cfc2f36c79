"""The level-crossing sampler: an event when voltage, current or temperature passes a level."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from cellwright_models.estimators import clock
from cellwright_models.estimators.sampler.exercise import cross_levels
from cellwright_models.estimators.sampler.presentation import PRESENTATION
from cellwright_models.estimators.sampler.reference import STATE, Channel, Event, track
from cellwright_models.gauge.estimator import Column, Estimates, Estimator, Model, Output, Training
from cellwright_models.gauge.script import Script
from cellwright_models.gauge.state import State
from cellwright_models.in_c import CEnum, InC
from cellwright_models.logs.samples import CURRENT, TEMPERATURE, VOLTAGE, Samples
from cellwright_models.settings import Table

CHANNELS = (VOLTAGE, CURRENT, TEMPERATURE)
LARGEST_STEP = 100_000_000


class Settings(Table):
    voltage_step_v: float = Field(default=0.01, ge=1e-6, le=100)
    current_step_a: float = Field(default=0.05, ge=1e-6, le=100)
    temperature_step_degc: float = Field(default=0.5, ge=1e-3, le=100)
    hysteresis: float = Field(default=0.5, ge=0, le=1)
    longest_silence_s: float = Field(default=600, ge=0.001, le=86_400)


class Levels(Table):
    """The levels of one channel."""

    step: Annotated[int, Field(ge=1, le=LARGEST_STEP)]
    """The levels are the multiples of this, in the unit of the channel's reading."""
    hysteresis: Annotated[int, Field(ge=1, le=LARGEST_STEP)]
    """How far back past the last level a reversal must go, in the same unit. It is at most the step."""

    @model_validator(mode="after")
    def _hysteresis_fits(self) -> Self:
        if self.hysteresis > self.step:
            raise ValueError("hysteresis must not exceed the step")
        return self


class Parameters(Table):
    levels: tuple[Levels, Levels, Levels]
    """The levels of each CW_CHANNEL_."""
    longest_silence_ms: Annotated[int, InC("uint32_t")] = Field(ge=1, le=86_400_000)
    """A channel that has raised no event for this many milliseconds raises one."""


def fit(settings: Settings, training: Training) -> Model[Parameters]:
    units = (settings.voltage_step_v, settings.current_step_a, settings.temperature_step_degc)
    steps = (round(step * channel.counts_per_unit) for step, channel in zip(units, CHANNELS, strict=True))
    voltage, current, temperature = (
        Levels(step=step, hysteresis=max(1, round(step * settings.hysteresis))) for step in steps
    )
    silence_ms = round(settings.longest_silence_s * 1000)
    return Model(Parameters(levels=(voltage, current, temperature), longest_silence_ms=silence_ms))


def run(model: Model[Parameters], gauge: State, samples: Samples, earlier: Estimates) -> Estimates:
    state, before, silence_ms = gauge.sampler, gauge.estimate, model.parameters.longest_silence_ms
    timing = (samples.time_ms, clock.intervals_ms(samples), earlier["clock_flags"][:, 0])
    state.tracks["quiet_ms"] += state.elapsed_ms
    state.elapsed_ms = 0
    latest = zip(before.event_value, before.event_time_ms, strict=True)
    tracks = [
        track(own, event, samples.readings[channel.name], timing, levels.step, levels.hysteresis, silence_ms)
        for own, event, channel, levels in zip(state.tracks, latest, CHANNELS, model.parameters.levels, strict=True)
    ]
    kind, value, time_ms = (np.stack(part, axis=1) for part in zip(*tracks, strict=True))
    count = (before.event_count + np.cumsum(np.count_nonzero(kind, axis=1), dtype=np.int64)) % 2**32
    return {"event_kind": kind, "event_value": value, "event_time_ms": time_ms, "event_count": count[:, None]}


def exercise(model: Model[Parameters], script: Script) -> None:
    steps = {channel.name: levels.step for channel, levels in zip(CHANNELS, model.parameters.levels, strict=True)}
    cross_levels(script, steps, model.parameters.longest_silence_ms)


_NAMES = ("Voltage", "Current", "Temperature")

ESTIMATOR = Estimator(
    "sampler",
    Settings,
    Parameters,
    fit,
    run,
    io_parts=("cw_sampler_log",),
    inputs=CHANNELS,
    outputs=(
        Output(
            "event_count",
            "uint32_t",
            (Column("Event Count / 1"),),
            "The number of events since cw_gauge_init(). It wraps.",
            is_event=True,
        ),
        Output(
            "event_kind",
            "uint8_t",
            tuple(Column(f"{name} Event / 1") for name in _NAMES),
            "The CW_EVENT_ kind that this sample raised on each CW_CHANNEL_.",
        ),
        Output(
            "event_value",
            "int32_t",
            tuple(
                Column(f"{name} Event Value / {channel.unit}", channel.counts_per_unit)
                for name, channel in zip(_NAMES, CHANNELS, strict=True)
            ),
            "The reading at the latest event of each CW_CHANNEL_, in the unit that cw_sample has for it.",
            is_event=True,
        ),
        Output(
            "event_time_ms",
            "uint32_t",
            tuple(Column(f"{name} Event Tick / s", 1000) for name in _NAMES),
            "The tick of the latest event of each CW_CHANNEL_ in milliseconds, interpolated between samples.",
            is_event=True,
        ),
    ),
    needs=("clock",),
    state=STATE,
    exercise=exercise,
    presentation=PRESENTATION,
    enums=(
        CEnum(Channel, "cw_channel", "CW_CHANNEL_"),
        CEnum(Event, "cw_event_kind", "CW_EVENT_"),
    ),
    constants_in=__name__,
)
