"""What a flight recorder kept, made ready to be repeated on a board and in the reference."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from cellwright_codegen.runtime import runtime_version
from cellwright_models.errors import InputError
from cellwright_models.estimators.soc.dumps import RESULTS, SLEEP_S, SOC, TIME_MS
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates, join_estimates
from cellwright_models.gauge.snapshots import read_snapshots
from cellwright_models.gauge.state import Snapshot
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Samples

MOST_SNAPSHOTS = 500


@dataclass(frozen=True)
class Recording:
    samples: Samples
    """Exactly as the gauge in the field was fed them."""
    snapshots: dict[int, Snapshot]
    """By the row that each comes before."""
    results: Estimates
    runtime_version: str

    def repeat(self, start_from: Callable[[int], None], feed: Callable[[Samples], Estimates]) -> Estimates:
        """`start_from` is given the number of a snapshot, counted from 0."""
        parts = []
        for number, rows in enumerate(itertools.pairwise([*self.snapshots, len(self.samples)])):
            start_from(number)
            parts.append(feed(self.samples.rows(slice(*rows))))
        return join_estimates(parts)

    def cause_of_differences(self) -> list[str]:
        """What the versions say about a replay that did not give the recorded results."""
        if self.runtime_version == runtime_version():
            return []
        return [
            f"runtime {self.runtime_version} recorded the dump, and this release has runtime {runtime_version()}, "
            "which may compute otherwise. To repeat it exactly, use the release that generated the firmware"
        ]


def recording_in(log: Log, gauge: Gauge) -> Recording:
    dump = log.dump
    if dump is None:
        raise InputError(f"{log.name}: --state needs the dump of a recorder, and this is not one.")
    if dump.gauge_hash != gauge.hash:
        raise InputError(f"{log.name}: gauge {dump.gauge_hash} recorded it, and this is {gauge.hash}. Give that gauge.")
    if len(dump.snapshots) > MOST_SNAPSHOTS:
        raise InputError(f"{log.name}: it has more than {MOST_SNAPSHOTS} sets and restores. Replay it without --state.")
    try:
        snapshots = read_snapshots(gauge, dump.state_layout, list(dump.snapshots.values()))
    except InputError as error:
        raise InputError(f"{log.name}: {error}, or replay it without --state.") from None

    sleep_s = dump.records[:, SLEEP_S].copy()
    sleep_s[list(dump.snapshots)] = 0  # A snapshot has its sleep in it.
    time_ms, *readings = dump.records[:, TIME_MS:].T
    blank = {name: 0 * each for name, each in gauge.samples(log).readings.items()}
    kept = {each.name: column for each, column in zip(gauge.layout.recorded_inputs, readings, strict=True)}
    return Recording(
        Samples(time_ms, sleep_s, blank | kept),
        dict(zip(dump.snapshots, snapshots, strict=True)),
        {name: dump.records[:, [SOC + i]] for i, name in enumerate(RESULTS)},
        dump.runtime_version,
    )
