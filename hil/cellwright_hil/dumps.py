"""Repeats on a board what a flight recorder kept."""

import itertools
from collections.abc import Sequence

from cellwright_codegen.library import RUNTIME_VERSION
from cellwright_hil.device import Device
from cellwright_models.errors import InputError
from cellwright_models.estimator import Estimates, join_estimates
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log
from cellwright_models.samples import Samples
from cellwright_models.soc.dumps import RESULTS, SLEEP_S, SOC, TIME_MS

MOST_SNAPSHOTS = 500


def recorded_samples(gauge: Gauge, log: Log) -> Samples:
    """Exactly as the gauge in the field was fed them."""
    dump = log.dump
    if dump is None:
        raise InputError(f"{log.name}: --state needs the dump of a recorder, and this is not one.")
    if dump.gauge_hash != gauge.hash:
        raise InputError(f"{log.name}: gauge {dump.gauge_hash} recorded it, and this is {gauge.hash}. Give that gauge.")
    if dump.runtime_version != RUNTIME_VERSION:
        raise InputError(
            f"{log.name}: another release of Cellwright generated the firmware that recorded it. Use that one."
        )
    if len(dump.snapshots) > MOST_SNAPSHOTS:
        raise InputError(f"{log.name}: it has more than {MOST_SNAPSHOTS} sets and restores. Replay it without --state.")
    sleep_s = dump.records[:, SLEEP_S].copy()
    sleep_s[list(dump.snapshots)] = 0  # A snapshot has its sleep in it.
    time_ms, *readings = dump.records[:, TIME_MS:].T
    blank = {name: 0 * each for name, each in gauge.samples(log).readings.items()}
    kept = {each.name: column for each, column in zip(gauge.layout.recorded_inputs, readings, strict=True)}
    return Samples(time_ms, sleep_s, blank | kept)


def recorded_results(log: Log) -> Estimates:
    return {name: log.dump.records[:, [SOC + i]] for i, name in enumerate(RESULTS)}


def repeat(device: Device, samples: Samples, snapshot_rows: Sequence[int]) -> Estimates:
    parts = []
    for number, rows in enumerate(itertools.starmap(slice, itertools.pairwise([*snapshot_rows, len(samples)]))):
        device.reset(number)
        parts.append(device.feed(samples.rows(rows)))
    return join_estimates(parts)
