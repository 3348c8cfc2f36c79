"""Gauges from little data, on Panasonic's cell and on two simulated packs, and what a pack costs on a chip."""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from examples.packs import scenarios
from examples.packs.simulation import E_BIKE, HERE, HOME_BATTERY, LFP, NMC, commute, household, ride

import cellwright
from cellwright.datasets import data_folder, panasonic_drives
from cellwright.report import plain_text
from cellwright_hil.bench import Bench
from cellwright_models.arrays import Floats
from cellwright_models.estimators.pack.parameters import Flag
from cellwright_models.gauge import Gauge
from cellwright_models.logs.log import Log

SEEDS = range(1, 6)


def panasonic(folder: Path | None) -> None:
    root, started = data_folder() / "panasonic-18650pf", time.perf_counter()
    training = [each for each in sorted(root.glob("original/*.mat")) if "US06" not in each.name]
    gauge = cellwright.train(training, folder and folder / "panasonic", capacity_ah=2.9)
    print(f"Training took {time.perf_counter() - started:.0f} s.")
    testing = panasonic_drives()[1]
    for files in (testing, [each for each in testing if each.name.startswith("25degC")]):
        print(*plain_text.evaluation(cellwright.evaluate(gauge, files)).lines, sep="\n", flush=True)


def compiled(gauge: Gauge, log: Log) -> dict[str, Floats]:
    with Bench("host").connect(gauge) as device:
        return {name: each[:, 0] / 1 for name, each in device.feed(gauge.samples(log)).items()}


def emptied(gauge: Gauge, log: Log) -> str:
    """The cycle is run twice, and the second time the gauge may have learned the weak cell."""
    outputs, top = compiled(gauge, scenarios.joined(log, log, 8 * 3600)), int(np.argmax(log.charge_ah))
    rested = top + int(np.argmax(log.current_a[top:] < -0.05 * log.current_a.max())) - 1
    delivered_wh = -np.trapezoid((log.voltage_v * log.current_a)[rested:], log.time_s[rested:]) / 3600
    shown, usable_mWh = (outputs[name].reshape(2, -1) for name in ("display_centipercent", "usable_mWh"))
    return "; then ".join(
        f"{shown[turn, rested] / 100:.0f} % at the top, {scenarios.stranded(log, shown[turn]):.1%} stranded, "
        f"energy {usable_mWh[turn, rested] / 1000 / delivered_wh - 1:+.0%}"
        for turn in range(2)
    )


def e_bike(folder: Path | None) -> None:
    logs = [NMC.discharge(0.05, 60), NMC.discharge(1, 5)]
    cell = cellwright.train(logs, folder and folder / "nmc", recipe="capacity", capacity_ah=5)
    gauge = cellwright.configure(cell, E_BIKE.settings)
    for degc in (25, 5):
        for load, seed in itertools.product((commute, ride), SEEDS):
            print(f"{load.__name__} {seed} at {degc} degC: {emptied(gauge, E_BIKE.cycle(load(seed, 1), 1, degc)[0])}")
    sleeps = {
        "a charge from 30 %": (0.3, 0.96, 8 * 3600),
        "a charge from 85 %": (0.85, 0.96, 8 * 3600),
        "three months": (0.6, 0.5, 90 * 86_400),
    }
    for name, sleep in sleeps.items():
        for counted in (True, False):
            scenario = scenarios.woken(*sleep, counted)
            error = (compiled(gauge, scenario.log)["soc_centipercent"] / 100 - 100 * scenario.soc)[scenario.start]
            print(f"A minute after {name}, {'with' if counted else 'without'} the monitor's count: {error:+.1f} points")
    log, plain = E_BIKE.cycle(ride(1, 1), 1)[0], cellwright.train(logs, capacity_ah=5)
    for cpu in ("cortex-m4", "cortex-m0"):
        for name, each, fed in (
            ("cell", plain, log.per_cell(13, 4)),
            ("pack", cellwright.configure(plain, E_BIKE.settings), log),
        ):
            print(name, *plain_text.profile(cellwright.profile(each, cpu, log=fed)).lines, sep="\n")


def home_battery(folder: Path | None) -> None:
    cell = cellwright.train((), folder and folder / "lfp", recipe=HERE / "lfp-cell.toml", ocv=LFP.ocv_table())
    gauge = cellwright.configure(cell, HOME_BATTERY.settings)
    for seed in SEEDS:
        print(f"Evening {seed}: {emptied(gauge, HOME_BATTERY.cycle(household(seed, 5), 5)[0])}")
    for rate in (0.1, 0.5):
        print(f"Steady at {rate}C: {emptied(gauge, HOME_BATTERY.cycle(np.full(round(720 / rate), -rate), 5)[0])}")
    days = scenarios.ninety_days()
    outputs = {name: each[days.start :] for name, each in compiled(gauge, days.log).items()}
    error, bound = (
        np.abs(outputs["soc_centipercent"] / 100 - 100 * days.soc[days.start :]),
        outputs["soc_bound_centipercent"] / 100,
    )
    print(
        f"90 days: at worst {error.max():.1f} points; the bound covers {np.mean(error <= bound):.1%}, "
        f"and its median is {np.median(bound):.0f}"
    )
    asked = outputs["pack_flags"].astype(int) & Flag.FULL_CHARGE_NEEDED
    print(f"  a full charge is asked for from day {np.argmax(asked) / 1440:.1f}")
    print(
        f"  the capacity stays from {outputs['capacity_uAh'].min() / 1e6:.1f} "
        f"to {outputs['capacity_uAh'].max() / 1e6:.1f} Ah"
    )


def main() -> None:
    parts = {"panasonic": panasonic, "e-bike": e_bike, "home-battery": home_battery}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=parts, action="append", help="All, if left out.")
    parser.add_argument("--keep", type=Path, help="A folder to save the cells' gauges in.")
    arguments = parser.parse_args()
    for name in arguments.part or parts:
        print(f"\n{name}")
        parts[name](arguments.keep)


if __name__ == "__main__":
    main()
