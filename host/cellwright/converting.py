"""`cellwright convert`"""

from pathlib import Path

import numpy as np
import polars as pl

from cellwright.arguments import LogSource, as_log
from cellwright.output_files import writing
from cellwright.readers import NO_OPTIONS
from cellwright.readers.quantities import QUANTITIES
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError
from cellwright_models.log import Log
from cellwright_models.log_options import LogOptions

SUFFIXES = (".csv", ".bdf", ".gz", ".parquet")
DECIMALS = 12
"""Enough for any instrument, and few enough to hide the last bit of a change of unit."""


def convert(log: LogSource, output: str | Path, options: LogOptions = NO_OPTIONS, *, force: bool = False) -> Log:
    """Write the log in the Battery Data Format. Only our own headers and numbers are written, and none of its text."""
    output = Path(output)
    if output.suffix not in SUFFIXES:
        raise InputError(f"{output}: name the output .bdf.csv, .bdf.gz or .bdf.parquet.")
    with writing() as outputs:
        outputs.protect_logs(log)
        staged = outputs.new_file(output, force)
        outputs.protect_logs(log := as_log(log, options))
        table = _table(log)
        with staged.writing() as path:
            if output.suffix == ".parquet":
                table.write_parquet(path)
            else:
                table.write_csv(
                    path, compression="gzip" if output.suffix == ".gz" else "uncompressed", check_extension=False
                )
    return log


def _table(log: Log) -> pl.DataFrame:
    values = {"time": log.time_s, "voltage": log.voltage_v, "current": log.current_a}
    values |= {"temperature": log.temperature_degc} if np.isfinite(log.temperature_degc).any() else {}
    columns: dict[str, Floats] = {}
    for quantity, each in (values | dict(log.extra)).items():
        label = str(QUANTITIES[quantity].label)
        columns |= {label.format(i): cell for i, cell in enumerate(each.T, 1)} if each.ndim > 1 else {label: each}
    table = pl.DataFrame(columns, nan_to_null=True).select(pl.all().round(DECIMALS))
    return table.cast({label: pl.Int64 for label in columns if label.endswith(" / 1")}, strict=False)
