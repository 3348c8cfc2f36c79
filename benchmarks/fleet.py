"""Time and peak memory of the fleet recipe on one vehicle-month and on ten, and its gauge's cost on a chip."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import cellwright
from benchmarks.timing import measure_command
from cellwright.datasets import VEHICLES, data_folder
from cellwright_models.text_tables import table


def main() -> None:
    log, rows = cellwright.read_log(data_folder() / VEHICLES["vehicle 1"]), [["Vehicles", "rows", "s", "peak MB"]]
    with tempfile.TemporaryDirectory() as folder:
        # Copies with noise stand in for a fleet. They are good for timing, and say nothing of accuracy.
        paths = [Path(folder, f"{number}.bdf.parquet") for number in range(10)]
        for number, path in enumerate(paths):
            noise_a = np.random.default_rng(number).normal(0, 0.2 * bool(number), len(log))
            cellwright.convert(replace(log, current_a=log.current_a + noise_a), path)
        for count in (1, 10):
            seconds, megabytes = measure_command(
                "train", *paths[:count], "--recipe", "fleet", "-o", Path(folder, str(count))
            )
            rows.append([str(count), f"{count * len(log):,}", f"{seconds:.0f}", f"{megabytes:,.0f}"])
        print(*table(rows, numeric=True), sep="\n")
        for cpu in ("cortex-m4", "cortex-m0"):
            print(cellwright.profile(Path(folder, "1"), cpu, log=log))


if __name__ == "__main__":
    main()
