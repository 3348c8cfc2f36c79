"""The soc recipe on three cell types: training time, accuracy of the compiled C on unseen runs, and cost on a chip."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import cellwright
from cellwright.arguments import LogSource
from cellwright.datasets import data_folder, panasonic_drives
from cellwright.report import plain_text
from cellwright_hil.bench import Bench
from cellwright_models.estimators.soc.tuning import bound_scores
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import soc_fraction
from cellwright_models.logs.runs import Run, rmse_points

CPUS = ("cortex-m4", "cortex-m3", "cortex-m0", "rv32imc")
PLATEAU = (0.8, 0.6, 0.4)


def train(logs: Sequence[LogSource], capacity_ah: float, folder: Path | None) -> Gauge:
    started = time.perf_counter()
    gauge = cellwright.train(logs, folder, capacity_ah=capacity_ah)
    print(*list(plain_text.training(gauge, None).lines)[-6:], sep="\n")
    print(f"That is validation. Training took {time.perf_counter() - started:.0f} s.", flush=True)
    return gauge


def evaluate(gauge: Gauge, logs: Sequence[LogSource]) -> None:
    started = time.perf_counter()
    print(*plain_text.evaluation(cellwright.evaluate(gauge, logs)).lines, sep="\n")
    print(f"Evaluating took {time.perf_counter() - started:.0f} s.", flush=True)


def panasonic(folder: Path | None) -> None:
    training, testing = panasonic_drives()
    gauge = train(training, 2.9, folder)
    evaluate(gauge, testing)
    for cpu in CPUS:
        print(*plain_text.profile(cellwright.profile(gauge, cpu, log=testing[0])).lines, sep="\n")


def nmc(folder: Path | None) -> None:
    training, testing = (sorted(data_folder().glob(f"calce-inr18650-20r/*/*{load}*")) for load in ("DST", "FUDS"))
    evaluate(train(training, 2.0, folder), testing)


def lfp(folder: Path | None) -> None:
    """The last of the file's three runs is held out."""
    log = cellwright.read_log(data_folder() / "calce-a123/A1-A123-Dynamics.csv")
    cut = [each.start for each in log.records if each.kind == "charge"][2]
    gauge = train([log.rows(slice(cut))], 1.1, folder)
    held_out = Run(log, gauge.true_soc(log)).rows(slice(cut, None))
    held_out = held_out.rows(slice(int(np.nanargmax(held_out.soc)), None))
    with Bench("host").connect(gauge) as device:
        for soc in PLATEAU:
            run = held_out.rows(slice(int(np.argmax(held_out.soc < soc)), None))
            device.reset()
            estimates = device.feed(gauge.samples(run.log))
            outputs = np.hstack([estimates["soc_centipercent"], estimates["soc_bound_centipercent"]])
            coverage, bound = bound_scores([outputs], [run])
            rmse = rmse_points(soc_fraction(outputs[:, 0]), run)
            print(f"Boot at {soc:.0%}: RMSE {rmse:.2f}; the bound covers {coverage:.1%}, with a median of {bound:.1f}")


def main() -> None:
    cells = {"panasonic": panasonic, "nmc": nmc, "lfp": lfp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cell", choices=cells, action="append", help="All, if left out.")
    parser.add_argument("--keep", type=Path, help="A folder to save the gauges in.")
    arguments = parser.parse_args()
    for name in arguments.cell or cells:
        print(f"\n{name}")
        cells[name](arguments.keep and arguments.keep / name)


if __name__ == "__main__":
    main()
