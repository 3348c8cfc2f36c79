"""`cellwright monitor`"""

import csv
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from cellwright.arguments import GaugeSource, as_gauge
from cellwright.output_files import check_new
from cellwright.progress import Progress, silent
from cellwright.readers.quantities import QUANTITIES
from cellwright.readers.samples import quantities_of
from cellwright.results import Watched
from cellwright_codegen.protocol import ReportFlag
from cellwright_hil.boards import find_board
from cellwright_hil.link import Link
from cellwright_hil.ports import find_port, open_port
from cellwright_hil.watching import Reading, watch
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.shortages import naming_shortages

SHOWN = ("SOC / %", "SOC Bound / %", "Display SOC / %", "Capacity / Ah", "Usable Energy / Wh", "Spread / mV")


@naming_shortages()
def monitor(
    gauge: GaugeSource,
    output: str | Path | None = None,
    *,
    board: str | None = None,
    port: str | None = None,
    seconds: float = math.inf,
    progress: Progress = silent,
) -> Watched:
    """Follow a live board until `seconds` are over, or Ctrl-C. Each sample is added to the log `output` as it comes."""
    gauge, found, watched = as_gauge(gauge), find_board(board) if board else None, Watched()
    if not seconds > 0:
        raise InputError("--seconds takes a number above 0.")
    if output is not None:
        check_new(Path(output))
    port = port or find_port(found)
    with open_port(port, found) as line, _recording(output) as record, suppress(KeyboardInterrupt):
        for reading in watch(Link(line, port), gauge, seconds):
            record(row := _row(reading))
            _tally(watched, gauge, reading)
            shown = {label: watched.latest[label] for label in SHOWN if label in watched.latest} | row
            progress("   ".join(_worded(label, value) for label, value in shown.items()))
    return watched


def _worded(label: str, value: float | None) -> str:
    name, _, unit = label.partition(" / ")
    return f"{name} unknown" if value is None else f"{name} {value:.5g} {unit}"


def _row(reading: Reading) -> dict[str, float | None]:
    values = quantities_of({name: np.array(counts) for name, counts in reading.inputs.items()})
    row = {"time": round(reading.time_s, 3)} | {
        name: None if np.isnan(each) else float(each) for name, each in values.items()
    }
    return {str(QUANTITIES[quantity].label): value for quantity, value in row.items()}


def _tally(watched: Watched, gauge: Gauge, reading: Reading) -> None:
    watched.samples, watched.seconds = watched.samples + 1, reading.time_s
    watched.by_level += bool(reading.flags & ReportFlag.BY_LEVEL)
    watched.saves += bool(reading.flags & ReportFlag.SAVED)
    watched.failed_saves += bool(reading.flags & ReportFlag.SAVE_FAILED)
    watched.lost += reading.lost
    watched.resets += reading.after_reset
    watched.latest = {
        column.label: None if counts == output.unknown else counts / column.counts_per_unit
        for output in gauge.layout.outputs
        if output.name in reading.outputs
        for column, counts in zip(output.columns, reading.outputs[output.name], strict=True)
    }


@contextmanager
def _recording(output: str | Path | None) -> Iterator[Callable[[dict[str, float | None]], None]]:
    """A function that adds a row, and leaves the file whole after each. With no rows there is no file."""
    if output is None:
        yield lambda _: None
        return
    with naming_shortages(output):
        file = Path(output).open("xb", buffering=0)  # noqa: SIM115
    whole_bytes = 0

    def record(row: dict[str, float | None]) -> None:
        nonlocal whole_bytes
        csv.writer(text := io.StringIO()).writerows([*[row.keys()] * (whole_bytes == 0), row.values()])
        rest = text.getvalue().encode()
        with naming_shortages(output):
            while rest:
                rest = rest[file.write(rest) :]
        whole_bytes = file.tell()

    try:
        yield record
    finally:
        # A recording cannot be made again, so a full disk takes only the row that did not fit.
        with file:
            file.truncate(whole_bytes)
        if whole_bytes == 0:
            Path(output).unlink(missing_ok=True)
