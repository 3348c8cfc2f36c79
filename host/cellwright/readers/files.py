"""The logs in one plain file."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from cellwright.readers import nasa_files
from cellwright.readers.containers import Member
from cellwright.readers.header import Header, NotALogError, find_header
from cellwright.readers.joining import join_logs
from cellwright.readers.limits import MAX_WORKBOOK_BYTES, check_limit
from cellwright.readers.series import series_log
from cellwright.readers.sheets import parquet_sheet, struct_sheet, text_sheets, workbook_sheets
from cellwright.readers.table_log import table_log
from cellwright_models.errors import InputError
from cellwright_models.logs.log import Log
from cellwright_models.logs.options import LogOptions


def logs_in(member: Member, part: str | None, options: LogOptions, hints: LogOptions, is_alone: bool) -> Iterator[Log]:
    """`part` names a sheet or one of NASA's cells, if the user did. `is_alone` says that they named this very file."""
    try:
        if member.kind == "nasa folder":
            yield from nasa_files.read_csv_form(member.path, part, options.positive)
        elif member.kind == "matlab":
            yield from _matlab(member, options, hints)
        elif member.kind == "events":
            from cellwright.readers.event_logs import read_event_log

            yield read_event_log(member.path, member.name)
        elif member.kind == "dump":
            from cellwright.readers.dumps import read_dump_log

            yield read_dump_log(member.path, member.name)
        elif member.kind == "workbook":
            yield _workbook(member, part, options, hints)
        else:
            yield _table(member, options, hints, is_alone)
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"not a readable table ({str(error).splitlines()[0][:120]}). Is it cut short, or a quote left open?"
        ) from None


def _table(member: Member, options: LogOptions, hints: LogOptions, is_alone: bool) -> Log:
    if member.kind == "parquet":
        return table_log(member.name, find_header([parquet_sheet(member.path)], options, hints), options)
    return series_log(member, options, is_alone) or table_log(
        member.name, find_header(text_sheets(member.path), options, hints), options
    )


def _matlab(member: Member, options: LogOptions, hints: LogOptions) -> Iterator[Log]:
    variables = _load_matlab(member.path)
    structs = {name: value for name, value in variables.items() if isinstance(value, dict)}
    cells = {name: value["cycle"] for name, value in structs.items() if "cycle" in value}
    yield from (nasa_files.read_cycles(name, entries, options.positive) for name, entries in cells.items())
    if not cells:
        yield table_log(
            member.name, find_header(map(struct_sheet, [*structs.values(), variables]), options, hints), options
        )


def _load_matlab(path: Path) -> dict[str, Any]:
    import scipy.io

    check_limit(path.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
    with path.open("rb") as file:
        try:
            return scipy.io.loadmat(file, simplify_cells=True)
        except NotImplementedError:
            raise InputError("MATLAB's version 7.3 is not read. Save it with -v7.") from None
        # What SciPy raises for a damaged file depends on where the damage is.
        except Exception as error:
            raise InputError(
                f"not a readable MATLAB file; it may be empty or truncated ({error}). Copy it again."
            ) from None


def _workbook(member: Member, part: str | None, options: LogOptions, hints: LogOptions) -> Log:
    """The longest table, with the sheets that continue it. Shorter ones with other headers are summaries."""
    sheets = workbook_sheets(member.path)
    if part is not None and part not in sheets:
        raise InputError(f"its sheets are {', '.join(sheets)}, and none is {part!r}.")
    headers: dict[str, Header] = {}
    refusals = []
    for name in [part] if part else sorted(sheets, key=lambda name: -sheets[name].height):
        try:
            headers[name] = find_header([sheets[name]], options, hints)
        except InputError as error:
            refusals.append(error)
    if not headers:
        raise refusals[0] if refusals else NotALogError("the workbook is empty.")

    longest = next(iter(headers.values())).binding.header
    names = [name for name in sheets if name in headers and headers[name].binding.header == longest]
    logs = [table_log(member.name, headers[name], options) for name in names]
    if any(
        later.time_s[0] + (later.started_s or 0) < log.time_s[-1] + (log.started_s or 0) - 1
        for log, later in itertools.pairwise(logs)
    ):
        raise InputError(f"sheets {', '.join(names)} are separate tests. Name one, as in {member.name}:{names[0]}.")
    return join_logs(member.name, logs, "sheets")
