"""`cellwright run` and `cellwright replay`: a log through the Python reference, or through a board."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cellwright.arguments import GaugeSource, LogSource, Progress, as_gauge, as_log, as_path, silent
from cellwright.output_files import Kind, writing
from cellwright.pages import claim_page
from cellwright.readers import NO_OPTIONS
from cellwright_models.arrays import Floats
from cellwright_models.errors import CheckError, InputError
from cellwright_models.estimator import SOC, Estimates
from cellwright_models.gauge import Gauge
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions
from cellwright_models.registry import ESTIMATORS
from cellwright_models.sampler import events_raised
from cellwright_models.sampler.event_log import write_event_log
from cellwright_models.shortages import ShortageError, naming_shortages
from cellwright_models.staging import Staged
from cellwright_models.truth import Accuracy, score_soc, soc_fraction

if TYPE_CHECKING:
    from cellwright_codegen.backends import Backend
    from cellwright_hil.verdict import Verdict

TIME = "Test Time / s"
IN_ALL_ESTIMATES = {TIME, "Clock Flags / 1"}
OUR_LABELS = {TIME} | {
    column.label for estimator in ESTIMATORS.values() for output in estimator.outputs for column in output.columns
}


def _is_header_of_estimates(line: bytes) -> bool:
    """A file with even one other column, such as a log that estimates were pasted into, is the user's."""
    labels = next(csv.reader(line.decode("utf-8-sig", "replace").splitlines()), [])
    return IN_ALL_ESTIMATES <= set(labels) <= OUR_LABELS


ESTIMATES = Kind("estimates", _is_header_of_estimates)
JUNIT = Kind("a replay's report", lambda line: re.match(b'<testsuite [^>]*name="cellwright">', line) is not None)


@dataclass(frozen=True)
class Run:
    log: Log
    columns: dict[str, Floats]
    """One value for each row of the log, by label and in the label's unit. NaN is unknown."""
    repairs: tuple[str, ...]
    events: int
    soc_error: Accuracy | None


def run(
    gauge: GaugeSource, log: LogSource, output: str | Path | None = None, *, options: LogOptions = NO_OPTIONS
) -> Run:
    """The Python reference's estimates, also written to `output`: a CSV file, or if it ends in .cwe, an event log."""
    as_events = output is not None and Path(output).suffix.lower() == ".cwe"
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect_logs(log)
        staged = outputs.file(output, ESTIMATES)
        gauge = as_gauge(gauge)
        if as_events and "sampler" not in gauge.models:
            raise InputError("an event log needs a gauge that raises events. Add [estimators.sampler] to its recipe.")
        outputs.protect_logs(log := as_log(log, options, gauge.recipe.log))
        gauge = gauge.with_room_for(log)
        estimates = gauge.run(samples := gauge.samples(log))
        columns = _columns(gauge, log, estimates)
        if staged and as_events:
            staged.write(write_event_log(gauge.models["sampler"].parameters, samples, estimates))
        elif staged:
            _write_csv(columns, staged)
        accuracy = None
        if SOC.name in estimates:
            accuracy = score_soc(soc_fraction(estimates[SOC.name][:, 0]), gauge.true_soc(log))
        return Run(log, columns, gauge.remarks(log), events_raised(estimates), accuracy)


def replay(
    gauge: GaugeSource,
    log: LogSource,
    output: str | Path | None = None,
    *,
    board: str = "host",
    port: str | None = None,
    flash: bool = False,
    firmware: str | Path | None = None,
    backend: "Backend" = "native",
    tflm: str | Path | None = None,
    max_rmse: float | None = None,
    min_compression: float | None = None,
    state: bool = False,
    faults: Sequence[str] = (),
    resets: int = 0,
    pace: float | None = None,
    junit: str | Path | None = None,
    report: str | Path | None = None,
    options: LogOptions = NO_OPTIONS,
    progress: Progress = silent,
) -> "Verdict":
    """Stream the log through the firmware and compare. The board's estimates go to the CSV file `output`."""
    from cellwright_hil.bench import Bench
    from cellwright_hil.boards import find_board
    from cellwright_hil.junit import junit_xml

    bench = Bench(board, port, flash, as_path(firmware), backend, as_path(tflm), progress)
    name = log.name if isinstance(log, Log) else Path(str(log)).name
    outcome: Verdict | Exception
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        outputs.protect_logs(log)
        outputs.protect(firmware)
        staged, junit_file = outputs.file(output, ESTIMATES), outputs.file(junit, JUNIT)
        write_page = claim_page(outputs, report)
        try:
            with naming_shortages():
                gauge = as_gauge(gauge)
                outputs.protect_logs(log := as_log(log, options, gauge.recipe.log))
                if not (firmware or state or (port and not flash)):
                    gauge, log = _with_room(gauge, log)
                outcome = bench.replay(
                    gauge, log, max_rmse, min_compression, state, faults=faults, resets=resets, pace=pace
                )
                write_page("replay", outcome, gauge, log, find_board(board).cpu)
                if staged:
                    _write_csv(_columns(gauge, log, outcome.estimates), staged)
        except ShortageError:
            # It says nothing of the firmware, so an older JUnit file stays, like the other outputs.
            raise
        except (CheckError, InputError) as error:
            outcome = error
        if junit_file:
            junit_file.write(junit_xml(name, board, outcome))
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _with_room(gauge: Gauge, log: Log) -> tuple[Gauge, Log]:
    roomy = gauge.with_room_for(log)
    if roomy.sizes == gauge.sizes:
        return gauge, log
    note = f"built with room for {roomy.sizes['CELLS']} cells, where `generate` makes room for {gauge.sizes['CELLS']}"
    return roomy, replace(log, repairs=(*log.repairs, note))


def _columns(gauge: Gauge, log: Log, estimates: Estimates) -> dict[str, Floats]:
    return {TIME: log.time_s.round(6)} | gauge.columns(estimates)


def _write_csv(columns: dict[str, Floats], staged: Staged) -> None:
    import polars as pl

    table = pl.DataFrame(columns, nan_to_null=True)
    with staged.writing() as path:
        table.cast({label: pl.Int64 for label in columns if label.endswith(" / 1")}).write_csv(path)
