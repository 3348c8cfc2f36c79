"""Seconds and peak memory of each command and of its Python function, on small, usual and ten-times inputs.

The logs are copies of the bundled simulated cell's cycles, with noise, so no part of the program was tuned to them.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import cellwright
from benchmarks.timing import measure_command
from cellwright.datasets import SIMULATED_LOG
from cellwright.papers.station import simulate_station
from cellwright_models.logs.log import Log
from cellwright_models.text_tables import table

SIZES = {"small": 1, "usual": 10, "ten times": 100}
Job = tuple[str, Callable[[], Any]]


def write_logs(folder: Path, copies: int) -> None:
    cell, random = cellwright.read_log(SIMULATED_LOG), np.random.default_rng(copies)
    time_s = (cell.time_s + (cell.time_s[-1] + 10) * np.arange(copies)[:, None]).ravel()
    readings = (
        (np.tile(each, copies) + random.normal(0, 2e-4, len(time_s))).round(4)
        for each in (cell.voltage_v, cell.current_a, cell.temperature_degc)
    )
    cellwright.convert(Log("cell", time_s, next(readings), next(readings), next(readings)), folder / "cell.csv")
    cellwright.convert(simulate_station(96, 90 * copies, seed=copies), folder / "pack.csv")


def jobs(folder: Path) -> dict[str, Job]:
    """The command's words, and the same job in Python. Those that take no log run once."""
    cell, pack, spread, out = (folder / name for name in ("cell.csv", "pack.csv", "spread", "out"))
    network = Path(cellwright.__file__).parent / "bundled" / "gauges" / "panasonic" / "soc.tflite"
    return {
        "inspect": (f"inspect {cell}", lambda: cellwright.inspect([cell])),
        "convert": (
            f"convert {cell} -o {out}.parquet --force",
            lambda: cellwright.convert(cell, f"{out}.parquet", force=True),
        ),
        "train ffbpn": (f"train {cell} --recipe ffbpn -o {out}-g", lambda: cellwright.train(cell, recipe="ffbpn")),
        "run nasa": (f"run nasa {cell} -o {out}.csv", lambda: cellwright.run("nasa", cell, f"{out}.csv")),
        "replay nasa": (f"replay nasa {cell}", lambda: cellwright.replay("nasa", cell)),
        "  with a report": (
            f"replay nasa {cell} --report {out}.html",
            lambda: cellwright.replay("nasa", cell, report=f"{out}.html"),
        ),
        "evaluate panasonic": (f"evaluate panasonic {cell}", lambda: cellwright.evaluate("panasonic", cell)),
        "profile nasa": (
            f"profile nasa --cpu cortex-m4 --log {cell}",
            lambda: cellwright.profile("nasa", "cortex-m4", log=cell),
        ),
        "diagnose": (f"diagnose {pack}", lambda: cellwright.diagnose(pack)),
        "train spread": (f"train {pack} --recipe spread -o {spread}", lambda: cellwright.train(pack, recipe="spread")),
        "run spread": (f"run {spread} {pack} -o {out}.csv", lambda: cellwright.run(spread, pack, f"{out}.csv")),
        "replay spread": (f"replay {spread} {pack}", lambda: cellwright.replay(spread, pack)),
        "evaluate spread": (f"evaluate {spread} {pack}", lambda: cellwright.evaluate(spread, pack)),
        "generate": (f"generate nasa -o {out}-c", lambda: cellwright.generate("nasa", f"{out}-c")),
        "compile": (
            f"compile {network} --cpu cortex-m4 -o {out}-n",
            lambda: cellwright.compile_network(network, f"{out}-n", cpu="cortex-m4"),
        ),
        "export": (f"export nasa -o {out}-x", lambda: cellwright.export("nasa", f"{out}-x")),
        "doctor": ("doctor", cellwright.doctor),
    }


def measure(words: str, function: Callable[[], Any]) -> str:
    """The command runs first, so the function finds its firmware built."""
    (seconds, megabytes), started = measure_command(*words.split()), time.perf_counter()
    function()
    return f"{seconds:.1f}; {time.perf_counter() - started:.1f}; {megabytes:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="Jobs whose names have this in them.")
    only, rows = parser.parse_args().only, dict[str, list[str]]()
    for copies in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            write_logs(Path(folder), copies)
            for name, (words, function) in jobs(Path(folder)).items():
                if only in name:
                    rows.setdefault(name, []).append(measure(words, function) if copies == 1 or ".csv" in words else "")
                    print(name, rows[name], file=sys.stderr)
    print(
        *table([["Command s; Python s; MB", *SIZES], *([name, *cells] for name, cells in rows.items())], numeric=True),
        sep="\n",
    )


if __name__ == "__main__":
    main()
