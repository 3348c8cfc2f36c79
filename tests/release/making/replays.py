"""Writes each pinned log under the bench's harder modes, and pins the release's outputs for every new replay."""

import json
import tempfile
from pathlib import Path

import numpy as np

import cellwright
from cellwright_hil.faults import CHANNELS, with_faults
from release.making.thresholds import threshold_cases
from scripts.replays import pinned
from scripts.replays.case_files import pack_cases
from scripts.replays.player import build_library
from scripts.replays.steps import Call, Case, feeding, input_names, step

FAULTS = {
    "missing and stuck": (
        "voltage:missing",
        "current:missing",
        "temperature:missing",
        "voltage:stuck",
        "current:stuck",
    ),
    "zero and spike": ("voltage:zero", "current:zero", "voltage:spike", "current:spike", "temperature:spike"),
}
RESETS = 7
SLEEPS_S = (1, 45, 1800, 86_400, 2**32 - 1)
SOC, CAPACITY, CHARGE = "soc_centipercent", "capacity_uAh", "charge_uAh"
SETS = ((SOC, 8000), (CAPACITY, 1_900_000), (CHARGE, -5), (SOC, -1), (CAPACITY, -1), ("observed_hours", 3), (SOC, 0))


def spread_over(samples, interruptions):
    rows = np.linspace(0, len(samples), len(interruptions) + 2).astype(int)[1:-1]
    return feeding(samples, dict(zip(rows.tolist(), interruptions, strict=True)))


def bench_modes(name):
    gauge = pinned.stored_gauge(name)
    samples = gauge.samples(cellwright.read_log(pinned.log_file(name)))
    tags = {each.name: each.tag for each in gauge.layout.saved}
    if {"fleet", "qgan"} & gauge.models.keys():
        del tags[CHARGE]  # The release took a jump of the count for charge in these two.
    for title, faults in FAULTS.items():
        possible = [each for each in faults if CHANNELS[each.partition(":")[0]] in samples.readings]
        yield Case(title, feeding(with_faults(samples, possible)))
    yield Case("resets", spread_over(samples, [[step(Call.REBOOT)]] * RESETS))
    sleeps = [[*reboot, step(Call.SLEEP, each)] for each in SLEEPS_S for reboot in ([], [step(Call.REBOOT)])]
    yield Case("sleeps", spread_over(samples, sleeps))
    yield Case("sets", spread_over(samples, [[step(Call.SET, tags[key], value)] for key, value in SETS if key in tags]))


def pin(name, scratch):
    gauge, folder = pinned.stored_gauge(name), pinned.STORED / "replays" / name
    folder.mkdir(parents=True, exist_ok=True)
    for title, cases in {"bench-modes": list(bench_modes(name)), "thresholds": threshold_cases(name)}.items():
        if cases and not (file := folder / f"{title}.txt.xz").exists():
            file.write_bytes(pack_cases(cases, input_names(gauge)))
    library = build_library(gauge, scratch / name, ["-O1"])
    for file in pinned.replay_files(name):
        if not pinned.digest_file(file).exists():
            digests = library.play(pinned.replay_cases(name, file)).digests()
            pinned.digest_file(file).write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for each in pinned.LOG_OF:
            pin(each, Path(temporary))
