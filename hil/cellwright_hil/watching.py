"""Follows a board in live mode: its samples and its estimates, as it reports them."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from cellwright_hil.device import Device, LostSession
from cellwright_hil.link import Link
from cellwright_models.errors import CheckError, InputError
from cellwright_models.fixed.varints import decode_varints
from cellwright_models.gauge import Gauge
from cellwright_models.logs.samples import STEP_BACK_MS, TICK_PERIOD

RENEW_S, RENEW_REPORTS, SILENCE_S = 1.0, 64, 15.0


@dataclass(frozen=True)
class Reading:
    time_s: float
    """Since the first. It runs on through the board's resets."""
    inputs: dict[str, int]
    outputs: dict[str, list[int]]
    flags: int
    lost: int
    """Reports that did not arrive, just before this one."""
    after_reset: bool


def watch(link: Link, gauge: Gauge, seconds: float) -> Iterator[Reading]:
    device, scalars = Device(link, gauge), [each for each in gauge.layout.inputs if not each.length]
    brief = [each for each in gauge.layout.outputs if not each.is_bulky]
    started = heard = time.monotonic()
    time_s, before, was_reset = 0.0, None, False
    while time.monotonic() - started < seconds:
        try:
            device.watch()
        except LostSession:
            device, was_reset = Device(link, gauge), True
            link.reports.clear()
            continue
        for report in link.listen(min(RENEW_S, started + seconds - time.monotonic()), RENEW_REPORTS):
            values = iter(numbers := decode_varints(report[2:]))
            if len(numbers) != 1 + len(scalars) + sum(len(each.columns) for each in brief):
                raise CheckError(f"{link.name}: the firmware's reports are not those of this gauge. Flash it again.")
            tick, lost = next(values), 0
            if before:
                interval_ms = (tick - before[0]) % TICK_PERIOD
                if was_reset := was_reset or interval_ms >= STEP_BACK_MS:
                    time_s += max(time.monotonic() - heard, tick / 1000)
                elif interval_ms == 0 and report[0] == before[1]:
                    continue
                else:
                    time_s, lost = time_s + interval_ms / 1000, (report[0] - before[1] - 1) % 256
            inputs = {each.name: next(values) for each in scalars}
            outputs = {each.name: [next(values) for _ in each.columns] for each in brief}
            yield Reading(time_s, inputs, outputs, report[1], lost, was_reset)
            before, heard, was_reset = (tick, report[0]), time.monotonic(), False
        if before is None and time.monotonic() - heard > min(SILENCE_S, seconds):
            raise InputError(
                f"{link.name}: the board answers, but reports no samples. Generate its firmware with --live."
            )
