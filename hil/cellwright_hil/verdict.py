"""Compares a board's outputs with the reference's and with the truth."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.estimator import Estimates
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log
from cellwright_models.registry import Layout
from cellwright_models.samples import CURRENT, VOLTAGE, Samples, is_present
from cellwright_models.saved_state import read_record
from cellwright_models.truth import Accuracy

SAMPLE_BYTES = 16
EVENT_BYTES = 9
"""A tick, a value, and a byte for the channel and the kind."""
LEAST_SHARE, LEAST_SAMPLES, LEAST_SECONDS = 0.5, 30, 10
"""A gate passes only on this share of a log's samples, and is refused on a log with fewer samples or seconds."""


@dataclass(frozen=True)
class Difference:
    sample: int
    """Counted from 1, like the rows of the log."""
    time_s: float
    output: str
    board: float
    reference: float


@dataclass(frozen=True)
class Verdict:
    passed: bool
    failures: tuple[str, ...]
    gauge_hash: str
    log: str
    repairs: tuple[str, ...]
    against: str
    """The reference, or the dump. What a dump did not keep is compared with the reference too."""
    board: str
    runs_on: str
    samples: int
    soc_error: Accuracy | None
    """Of the board against the truth, where the log gives one."""
    never_known: tuple[str, ...]
    """What the gauge never gave an estimate of, such as SOC. Agreement then says little of that part of it."""
    deviation: dict[str, float]
    """For each column, the board's largest distance from the reference, in the column's unit."""
    first_difference: Difference | None
    events: int
    reference_events: int
    compression_ratio: float
    """Channel values fed, over events; 1 if there are none."""
    compression_ratio_bytes: float
    samples_per_second: float
    bytes_per_sample_sent: float
    bytes_per_sample_received: float
    mean_cycles: float | None
    """Of one update, where the core counts them."""
    most_cycles: int | None
    retries: int
    estimates: Estimates = field(repr=False, compare=False)
    """The board's outputs, in counts."""
    reference: Estimates = field(repr=False, compare=False)
    firmware_sha256: str | None
    """Of the image that was run or flashed."""

    @property
    def caveat(self) -> str:
        """What a pass does not show, if anything."""
        return f"the gauge never gave an estimate of {' or '.join(self.never_known)}" if self.never_known else ""

    def to_dict(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
        return {
            key: asdict(value) if isinstance(value, Accuracy | Difference) else value for key, value in values.items()
        }


@dataclass(frozen=True)
class Gates:
    """What the user asks for besides agreement."""

    max_rmse: float | None
    min_compression: float | None

    def check(self, gauge: Gauge, log: Log, truth: Floats) -> None:
        """Refuses a gate that could not be judged."""
        if any(gate is not None and not 0 <= gate < np.inf for gate in (self.max_rmse, self.min_compression)):
            raise InputError("--max-rmse and --min-compression take a number of 0 or more.")
        is_gated = (self.max_rmse, self.min_compression) != (None, None)
        duration_s = float(np.delete(np.diff(log.time_s), log.gaps - 1).sum())
        if is_gated and (len(log) < LEAST_SAMPLES or duration_s < LEAST_SECONDS):
            raise InputError(
                f"{log.name}: its {len(log):,} samples last {duration_s:g} s, and a gate needs {LEAST_SAMPLES} samples "
                f"and {LEAST_SECONDS} s to judge by. Give a longer log, or check its time column."
            )
        if self.max_rmse is not None and np.isnan(truth).all():
            raise InputError(f"{log.name}: --max-rmse needs a gauge of SOC, and a log whose true SOC is known.")
        if self.min_compression is not None and "sampler" not in gauge.models:
            raise InputError(
                "--min-compression needs a gauge that raises events. Add [estimators.sampler] to its recipe."
            )

    def failures(self, samples: Samples, accuracy: Accuracy | None, ratio: float) -> Iterator[str]:
        needed = f"of {len(samples):,} samples, and the gate needs {LEAST_SHARE:.0%} of them"
        if self.max_rmse is not None:
            if accuracy is None or accuracy.rmse > self.max_rmse:
                found = f"{accuracy.rmse:.3f} points" if accuracy else "unknown, as the board gave no SOC"
                yield f"SOC RMSE is {found}; at most {self.max_rmse:g} is allowed"
            if accuracy and accuracy.samples < LEAST_SHARE * len(samples):
                yield f"SOC RMSE could be scored on only {accuracy.samples:,} {needed}"
        if self.min_compression is not None:
            if ratio < self.min_compression:
                yield f"the compression ratio is {ratio:.2f}; at least {self.min_compression:g} is required"
            # A missing reading raises no events, so it would pass for a steady one.
            read = int((is_present(samples.readings[VOLTAGE.name]) & is_present(samples.readings[CURRENT.name])).sum())
            if read < LEAST_SHARE * len(samples):
                yield f"the compression ratio rests on a voltage and a current in only {read:,} {needed}"


@dataclass(frozen=True)
class Comparison:
    deviation: dict[str, float]
    first_difference: Difference | None
    failures: list[str]


def compare(layout: Layout, log: Log, board: Estimates, reference: Estimates, against: str) -> Comparison:
    deviation, beyond_tolerance, differences = {}, [], []
    for output in (each for each in layout.outputs if each.name in reference):
        for i, column in enumerate(output.columns):
            got, wanted = board[output.name][:, i], reference[output.name][:, i]
            distance = np.abs((got - wanted).astype(np.float64))
            deviation[column.label] = float(distance.max()) / column.counts_per_unit
            if len(rows := np.flatnonzero(distance > output.tolerance)):
                row, scale = int(rows[0]), column.counts_per_unit
                values = float(got[row] / scale), float(wanted[row] / scale)
                differences.append(Difference(row + 1, float(log.time_s[row]), column.label, *values))
                beyond_tolerance.append(
                    f"{column.label} differs from {against} on {len(rows):,} samples, by up to "
                    f"{deviation[column.label]:.10g}; first on sample {row + 1:,}, where the board has "
                    f"{values[0]:.10g} and {against} {values[1]:.10g}"
                )
    return Comparison(deviation, min(differences, key=lambda each: each.sample, default=None), beyond_tolerance)


def compare_records(layout: Layout, board: Mapping[int, bytes], reference: Mapping[int, bytes]) -> list[str]:
    """Names the first of the saved states that differs. Each is given by the number of samples before it."""
    for fed, wanted in reference.items():
        if board[fed] == wanted:
            continue
        opening = f"the state saved after sample {fed:,} differs from the reference's"
        try:
            got, values = dict(read_record(board[fed])), dict(read_record(wanted))
        except InputError as error:
            return [f"{opening}: {error}"]
        named = [
            f"{saved.name} is {got.get(saved.tag, 'missing')} and not {values[saved.tag]}"
            for saved in layout.saved
            if got.get(saved.tag) != values[saved.tag]
        ]
        return [f"{opening}: {', '.join(named) or 'it has other tags'}"]
    return []
