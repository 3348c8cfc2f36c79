"""A 10S3P pack of the simulated circuit cell, and a program that runs its gauge as an application would."""

import subprocess
from dataclasses import replace

import numpy as np

from cellwright_codegen.library import library_sources
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import MISSING
from support.cells import hostile_samples, spoil
from support.circuit_cell import NMC_V, simulate
from support.needs import need_tools
from support.networks import STRICT

SERIES, PARALLEL = 10, 3
SETTINGS = {"series": SERIES, "parallel": PARALLEL, "charge_voltage_v": 4.2, "cutoff_voltage_v": 3.0}


def pack_log(cell_a, start, low_by=0.0, period_s=2.0, curve_v=NMC_V, series=SERIES, share=1.0):
    """One cell is `low_by` under the rest, and has that `share` of their capacity. Gives its true SOC too."""
    usual = simulate(np.array(cell_a, float), start, period_s, curve_v)[0]
    low, soc = simulate(np.array(cell_a) / share, start - low_by, period_s, curve_v)
    cells = {"lowest_cell": low.voltage_v, "highest_cell": usual.voltage_v}
    pack_v = (series - 1) * usual.voltage_v + low.voltage_v
    return Log("simulated pack", low.time_s, pack_v, PARALLEL * usual.current_a, low.temperature_degc, extra=cells), soc


def hostile_pack_samples(seed):
    random, fed = np.random.default_rng(seed), hostile_samples(seed)
    cell_uV = fed.readings["voltage_uV"]

    def mixed(usual):
        odd = [0, MISSING, 2**31 - 1, -1, 5, *random.integers(-(2**31), 2**31, 5)]
        return spoil(random, len(fed), usual.clip(-(2**31), 2**31 - 1), odd)

    more = {
        "voltage_uV": mixed(SERIES * cell_uV),
        "lowest_cell_uV": mixed(cell_uV - 30_000),
        "highest_cell_uV": mixed(cell_uV + 20_000),
        "count_uAh": mixed(np.cumsum(random.integers(-3000, 3000, len(fed)))),
        "flags": mixed(random.choice([0, 1, 2, 2, 2, 2, 3, 6], len(fed))),
    }
    return replace(fed, readings=fed.readings | more)


def build_program(gauge, source, folder, level="-O0"):
    """Under sanitizers, with warnings as errors."""
    need_tools("gcc")
    for name, text in library_sources(gauge).items():
        (folder / name).write_text(text)
    flags = [*STRICT, level, "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-I."]
    subprocess.run(["gcc", *flags, source, *folder.glob("*.c"), "-o", "program"], cwd=folder, check=True)
    return folder / "program"
