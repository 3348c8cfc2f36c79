"""The records of NASA's battery set, from a .mat file's struct or from the folder of CSV files."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from cellwright.readers.containers import NASA_INDEX
from cellwright.readers.nasa import COLUMNS, KINDS, RawRecord, join_records
from cellwright_models.errors import InputError
from cellwright_models.logs.log import Log
from cellwright_models.logs.options import Sign

INDEX_COLUMNS = ("type", "start_time", "battery_id", "test_id", "filename", "capacity")


def read_cycles(cell: str, entries: Any, positive: Sign | None) -> Log:
    def records() -> Iterator[RawRecord]:
        for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
            if isinstance(entry, dict) and (kind := KINDS.get(str(entry.get("type")))):
                data = entry["data"] if isinstance(entry.get("data"), dict) else {}
                columns = [data[name] for name in COLUMNS if name in data]
                yield RawRecord(number, kind, entry.get("time"), columns, data.get("Capacity"))

    return join_records(cell, records(), positive)


def read_csv_form(folder: Path, only: str | None, positive: Sign | None) -> Iterator[Log]:
    index = _read(folder / NASA_INDEX)
    if missing := [name for name in INDEX_COLUMNS if name not in index.columns]:
        raise InputError(f"{NASA_INDEX} has no column {missing[0]!r}. It should be NASA's index of records.")

    def columns(name: str | None) -> list[Any]:
        path = folder / "data" / PurePosixPath(name or "").name
        if not path.is_file() or path.stat().st_size == 0:
            return []
        table = _read(path)
        return [
            table[each.lower()].cast(pl.Float64, strict=False).to_numpy()
            for each in COLUMNS
            if each.lower() in table.columns
        ]

    def records(entries: pl.DataFrame) -> Iterator[RawRecord]:
        for number, entry in enumerate(entries.sort(pl.col("test_id").cast(pl.Float64)).iter_rows(named=True), 1):
            if kind := KINDS.get(str(entry["type"]).lower()):
                date = str(entry["start_time"]).strip("[]").split()
                yield RawRecord(number, kind, date, columns(entry["filename"]), entry["capacity"])

    for cell in sorted(set(index["battery_id"].drop_nulls())):
        if only in (None, cell):
            yield join_records(cell, records(index.filter(battery_id=cell)), positive)


def _read(path: Path) -> pl.DataFrame:
    table = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy", glob=False).rename(
        lambda name: name.strip().lower()
    )
    return table.select(pl.all().str.strip_chars().replace("", None)).filter(pl.any_horizontal(pl.all().is_not_null()))
