"""The main job on NASA's cells: accuracy on the chip, agreement between boards, and link load."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import cellwright
from cellwright.datasets import nasa_cell
from cellwright.report import plain_text
from cellwright_models.text_tables import table

CELLS = ("B0005", "B0006", "B0007", "B0018")
CHIP = "stm32f405"


def print_replays(gauge: Path) -> None:
    rows = [
        [f"{CHIP} in QEMU", "samples", "passed", "equals host", "RMSE", "events", "ratio", "B out", "B in", "seconds"]
    ]
    for cell in CELLS:
        log = cellwright.read_log(nasa_cell(cell))
        host, chip = (cellwright.replay(gauge, log, board=board) for board in ("host", CHIP))
        same = all(np.array_equal(values, chip.estimates[name]) for name, values in host.estimates.items())
        assert chip.soc_error is not None
        figures = (
            chip.compression_ratio,
            chip.bytes_per_sample_sent,
            chip.bytes_per_sample_received,
            chip.samples / chip.samples_per_second,
        )
        counts = [f"{chip.samples:,}", str(chip.passed), str(same), f"{chip.soc_error.rmse:.2f}", f"{chip.events:,}"]
        rows.append([cell, *counts, *(f"{figure:.1f}" for figure in figures)])
    print(*table(rows, numeric=True), "", sep="\n", flush=True)


def print_updates(gauge: Path) -> None:
    rows = [["one update", "median", "most", "flash", "RAM"]]
    for cpu in ("cortex-m4", "cortex-m3", "cortex-m0", "rv32imc"):
        cost = cellwright.profile(gauge, cpu, log=nasa_cell(CELLS[1]))
        rows.append(
            [
                cpu,
                *(
                    f"{each:,}"
                    for each in (cost.instructions, cost.most_instructions, cost.flash_bytes, cost.ram_bytes)
                ),
            ]
        )
    print(*table(rows, numeric=True), "", sep="\n", flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        try:
            cellwright.train(nasa_cell(CELLS[0]), Path(folder, "gauge"), recipe="ffbpn")
        except cellwright.InputError as error:
            sys.exit(str(error))
        print_updates(Path(folder, "gauge"))
        print_replays(Path(folder, "gauge"))
    print(*plain_text.reproduction(cellwright.reproduce("ffbpn", board=CHIP)).lines, sep="\n")


if __name__ == "__main__":
    main()
