"""Reading a large CSV log, beside the table library's bare read of the same file."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from cellwright_models.text_tables import table

READERS = {"polars": "polars.read_csv(path)", "ours": "cellwright.read_log(path)"}
RUNS = 5
# Each reading has a process of its own, for its peak memory. A first read of a small file does the imports.
_TIMED = """
import sys, time, polars, cellwright
for path in sys.argv[1:]:
    started = time.perf_counter()
    result = {reader}
    seconds = time.perf_counter() - started
print(seconds, next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) / 1024)
"""


def write_log(path: Path, rows: int, form: str) -> None:
    time_s = np.arange(rows) / 10
    current_a = np.sign(np.sin(time_s / 3000)) + np.random.default_rng(0).normal(0, 0.3, rows)
    voltage_v, temperature_degc = 3.7 - 0.3 * np.cos(time_s / 3000) + 0.05 * current_a, 25 + current_a
    if form == "BDF":
        columns = {
            "Test Time / s": time_s,
            "Voltage / V": voltage_v,
            "Current / A": current_a,
            "Surface Temperature / degC": temperature_degc,
        }
        pl.DataFrame(columns).write_csv(path, float_precision=4)
    else:
        columns = {
            "millis": 1000 * time_s,
            "vbat_mv": 1000 * voltage_v,
            "current_ma": -1000 * current_a,
            "temp_c": temperature_degc,
        }
        pl.DataFrame(columns).write_csv(path, float_precision=1)


def measure(reader: str, small: Path, path: Path) -> tuple[float, float]:
    printed = subprocess.check_output([sys.executable, "-c", _TIMED.format(reader=READERS[reader]), small, path])
    seconds, megabytes = map(float, printed.split())
    return seconds, megabytes


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [["log", "polars, s", "ours, s", "ratio", "polars, MiB", "ours, MiB"]]
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.csv"), Path(folder, "log.csv")
        for form in ("BDF", "logger in milli-units"):
            write_log(small, 1000, form)
            for count in (10**5, 10**6, 10**7):
                write_log(path, count, form)
                theirs, ours = np.median(
                    [[measure(reader, small, path) for reader in READERS] for _ in range(RUNS)], axis=0
                )
                figures = (
                    f"{theirs[0]:.3f}",
                    f"{ours[0]:.3f}",
                    f"{ours[0] / theirs[0]:.2f}",
                    f"{theirs[1]:.0f}",
                    f"{ours[1]:.0f}",
                )
                rows.append([f"{form}, {count:,} rows", *figures])
    print(*table(rows, numeric=True), "", sep="\n")


if __name__ == "__main__":
    main()
