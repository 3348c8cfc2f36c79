import gzip
import io
import resource
import subprocess
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import scipy.io
import xlsxwriter

from cellwright import InputError, read_log, read_logs
from support.program import assert_refused, cellwright_command
from support.tables import (
    CURRENT_A,
    HEADER,
    TEMPERATURE_DEGC,
    TIME_S,
    VOLTAGE_V,
    assert_is_the_recording,
    dates,
    text,
    zipped,
)

COLUMNS = (TIME_S, VOLTAGE_V, CURRENT_A, TEMPERATURE_DEGC)
ROWS = np.column_stack(COLUMNS).tolist()
MOMENTS = [datetime(2024, 3, 4) + timedelta(seconds=each) for each in TIME_S]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": f"={name}!$B$1:$B$9"})
        book.add_chartsheet("Plot").set_chart(chart)
    return content.getvalue()


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def parquet(time):
    return written(pl.DataFrame({"time": time, **dict(zip(HEADER[1:], COLUMNS[1:], strict=True))}).write_parquet)


LINES = text().splitlines(True)
CONTAINERS = {
    "gzip": gzip.compress(text().encode()),
    "zip, with clutter": zipped({"README.txt": "See 1, 2", "__MACOSX/._a.csv": b"\0", "../../a.csv": text()}),
    "gzip in a zip": zipped({"a.csv.gz": gzip.compress(text().encode())}),
    "zip of parts": zipped({"log10.csv": LINES[0] + "".join(LINES[100:]), "log9.csv": "".join(LINES[:100])}),
    "workbook": workbook(Info=[["Report"], [1, 2]], Data=[["Cell 7"], [], HEADER, *ROWS]),
    "workbook in two sheets": workbook(
        A=[HEADER, *ROWS[:100]], B=[HEADER, *ROWS[100:]], Sums=[[*HEADER, "Cycle"], ROWS[-1]]
    ),
    "workbook with dates": workbook(
        A=[["Time", *HEADER[1:]], *([at, *row[1:]] for at, row in zip(MOMENTS, ROWS, strict=True))]
    ),
    "parquet with dates": parquet(MOMENTS),
    "parquet with durations": parquet([each - MOMENTS[0] for each in MOMENTS]),
    "matlab": written(
        lambda file: scipy.io.savemat(
            file,
            {
                "meas": dict(
                    zip(("Time", "Voltage", "Current", "Battery_Temp_degC", "Ah"), (*COLUMNS, 0 * TIME_S), strict=True)
                )
            },
        )
    ),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_gives_the_same_log_whatever_its_name(read_text, container, tmp_path):
    assert_is_the_recording(read_text(CONTAINERS[container]))
    assert not (tmp_path.parents[1] / "a.csv").exists()


@pytest.mark.parametrize("container", CONTAINERS)
def test_each_container_cut_short_is_refused(read_text, container):
    with pytest.raises(InputError, match=r"cell\[1\]\.csv: "):
        read_text(CONTAINERS[container][:-200])


def test_a_folder_gives_each_log_or_one_in_the_order_of_their_clocks(tmp_path):
    lines = text(["Time", *HEADER[1:]], (dates("%Y-%m-%d %H:%M:%S"), *COLUMNS[1:])).splitlines(True)
    (tmp_path / "april.csv").write_text(lines[0] + "".join(lines[90:]))
    (tmp_path / "march.csv").write_text("".join(lines[:90]))
    (tmp_path / "notes.md").write_text("Nothing here")
    assert [log.name for log in read_logs(tmp_path)] == ["april.csv", "march.csv"]
    assert_is_the_recording(log := read_log(tmp_path))
    assert any("notes.md" in each for each in log.repairs)

    (tmp_path / "copy.csv").write_text("".join(lines))
    with pytest.raises(InputError, match="overlap in time"):
        read_log(tmp_path)


def test_a_faulty_log_in_a_folder_is_not_passed_over(tmp_path):
    (tmp_path / "a.csv").write_text(text())
    (tmp_path / "b.csv").write_text(text([*HEADER[:2], "Strom", HEADER[3]]))
    with pytest.raises(InputError, match=r"b\.csv: no single current"):
        read_logs(tmp_path)


def test_sheets_that_are_separate_tests_are_picked_by_name(tmp_path):
    (tmp_path / "two.xlsx").write_bytes(workbook(A=[HEADER, *ROWS[:200]], B=[HEADER, *ROWS]))
    with pytest.raises(InputError, match=r"two\.xlsx:A"):
        read_log(tmp_path / "two.xlsx")
    assert_is_the_recording(read_log(f"{tmp_path}/two.xlsx:B"))


def endless():
    return LINES[0].encode() + LINES[1].encode() * 10**7


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)}) if depth else text()


PAST_LIMITS = {
    "4,294,967,296 bytes": None,
    "unpacked for each one packed. ": lambda: gzip.compress(endless()) * 100,
    "unpacked for each": lambda: zipped({"a.csv": endless()}),
    "archives inside each other": lambda: nested(4),
    "20,000 files": lambda: zipped(dict.fromkeys(map(str, range(20_001)), "")),
    "4,096 columns": lambda: b"a," * 10**6 + b"\n",
    "50,000,000 cells": lambda: workbook(A={0: HEADER, 1_000_000: [1] * 4000}),
    "50,000,000 rows": lambda: written(
        pl.select(pl.repeat(1, 6 * 10**7, dtype=pl.Int8).alias(each) for each in HEADER).write_parquet
    ),
}


@pytest.mark.parametrize("limit", PAST_LIMITS)
def test_input_past_a_limit_is_refused_within_little_memory_disk_and_processor_time(tmp_path, limit):
    with (tmp_path / "log").open("wb") as file:
        file.write(PAST_LIMITS[limit]()) if PAST_LIMITS[limit] else file.truncate(2**33)

    def cap():
        for kind, most in ((resource.RLIMIT_DATA, 2**30), (resource.RLIMIT_FSIZE, 2**27), (resource.RLIMIT_CPU, 20)):
            resource.setrlimit(kind, (most, most))

    few_threads = {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "2"}
    command = cellwright_command("inspect", tmp_path / "log")
    assert_refused(subprocess.run(command, capture_output=True, text=True, preexec_fn=cap, env=few_threads), limit)
