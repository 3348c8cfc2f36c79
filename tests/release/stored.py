"""Reads the files that hold what the release gave, and compares results with them."""

import json
import lzma

import numpy as np
import polars as pl

from scripts.replays.pinned import STORED, log_case
from scripts.replays.steps import Call, Case, Step, step

ROWS_AFTER_RESTORE, OFF_S = 120, 600


def stored_json(name):
    return json.loads((STORED / name).read_text(encoding="utf-8"))


def read_columns(csv):
    table = pl.read_csv(csv, infer_schema=False).cast(pl.Float64)
    return {label: table[label].to_numpy() for label in table.columns}


def assert_columns_equal(columns, name):
    """A later release may give more columns."""
    for label, expected in read_columns(lzma.decompress((STORED / name).read_bytes())).items():
        np.testing.assert_array_equal(columns[label], expected, err_msg=label)


def is_part_of(stored, found):
    """Whether `found` has all of `stored`. A later release may add keys at any depth."""
    if isinstance(stored, dict):
        return all(key in found and is_part_of(each, found[key]) for key, each in stored.items())
    return stored == found


def log_rows(name):
    return np.concatenate([each.values for each in log_case(name).steps if each.call == Call.UPDATE])


def restoring(name, record, row):
    """The record is restored after ten minutes off, and the gauge's pinned log goes on from `row`."""
    samples = Step(Call.UPDATE, log_rows(name)[row : row + ROWS_AFTER_RESTORE])
    return Case(name, (step(Call.RESTORE, *record), step(Call.SLEEP, OFF_S), samples))
