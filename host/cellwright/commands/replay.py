"""`cellwright replay`"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cellwright.arguments import GaugeSource, LogSource, as_gauge, as_log, as_path
from cellwright.estimate_files import ESTIMATES, estimate_columns, write_estimates
from cellwright.output_files import Kind, writing
from cellwright.progress import Progress, silent
from cellwright.readers import NO_OPTIONS
from cellwright.report.page_file import claim_page
from cellwright_codegen.backends import Backend
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.junit import junit_xml
from cellwright_hil.verdict import Verdict
from cellwright_models.errors import CheckError, InputError
from cellwright_models.gauge import Gauge
from cellwright_models.logs.log import Log
from cellwright_models.logs.options import LogOptions
from cellwright_models.shortages import ShortageError, naming_shortages

JUNIT = Kind("a replay's report", lambda line: re.match(b'<testsuite [^>]*name="cellwright">', line) is not None)


def replay(
    gauge: GaugeSource,
    log: LogSource,
    output: str | Path | None = None,
    *,
    board: str = "host",
    port: str | None = None,
    flash: bool = False,
    firmware: str | Path | None = None,
    backend: Backend = "native",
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
) -> Verdict:
    """Stream the log through the firmware and compare. The board's estimates go to the CSV file `output`."""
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
                    write_estimates(estimate_columns(gauge, log, outcome.estimates), staged)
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
