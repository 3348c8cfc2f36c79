"""The CSV file of estimates that `run` and `replay` write."""

import csv

from cellwright.output_files import Kind
from cellwright_models.arrays import Floats
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.registry import registered
from cellwright_models.logs.log import Log
from cellwright_models.staging import Staged

TIME = "Test Time / s"
IN_ALL_ESTIMATES = {TIME, "Clock Flags / 1"}
OUR_LABELS = {TIME} | {
    column.label for estimator in registered().values() for output in estimator.outputs for column in output.columns
}


def _is_header_of_estimates(line: bytes) -> bool:
    """A file with even one other column, such as a log that estimates were pasted into, is the user's."""
    labels = next(csv.reader(line.decode("utf-8-sig", "replace").splitlines()), [])
    return IN_ALL_ESTIMATES <= set(labels) <= OUR_LABELS


ESTIMATES = Kind("estimates", _is_header_of_estimates)


def estimate_columns(gauge: Gauge, log: Log, estimates: Estimates) -> dict[str, Floats]:
    return {TIME: log.time_s.round(6)} | gauge.columns(estimates)


def write_estimates(columns: dict[str, Floats], staged: Staged) -> None:
    import polars as pl

    table = pl.DataFrame(columns, nan_to_null=True)
    with staged.writing() as path:
        table.cast({label: pl.Int64 for label in columns if label.endswith(" / 1")}).write_csv(path)
