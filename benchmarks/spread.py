"""The spread recipe: its cost on a chip beside the peer, and its alarms on real cars and on planted faults."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np

import cellwright
from benchmarks.peers import emx_profile
from cellwright.datasets import VEHICLES, data_folder
from cellwright.papers.station import Fault, simulate_station
from cellwright_codegen.network import compile_graph
from cellwright_hil.emulation.network import NAME
from cellwright_hil.profile import profile_network
from cellwright_models.estimators.cells.weakness import HIGH_RESISTANCE, LOW_CHARGE
from cellwright_models.estimators.spread.networks import from_lists
from cellwright_models.estimators.spread.parameters import NETWORK
from cellwright_models.estimators.spread.scoring import Alarm, alarms
from cellwright_models.gauge import Gauge, fit_gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.recipe import parse_recipe
from cellwright_models.logs.log import Log
from cellwright_models.text_tables import table

DAYS, FAULT_DAY, PACKS = 90, 30, 10
SIZES: dict[Any, float] = {"leak": 0.25, "capacity": 0.3, "resistance": 8.0}
CHEMISTRIES: tuple[Literal["nmc", "lfp"], ...] = ("nmc", "lfp")


def trained(log: Log, **settings: Any) -> Gauge:
    return fit_gauge(parse_recipe({"estimators": {"spread": settings}}, "benchmark"), [log])


def costs() -> Iterator[list[str]]:
    yield ["Cortex-M4, 216 cells", "a sample", "at most", "flash", "RAM", "network alone", "emx-onnx-cgen"]
    log = simulate_station(hours=1500)
    for model, precision in (("blend", "auto"), ("ar", "auto"), ("gru", "int8"), ("gru", "16x8"), ("lstm", "int8")):
        gauge = trained(log, model=model, precision=precision)
        whole, fitted = cellwright.profile(gauge, "cortex-m4", log=log.until(400)), gauge.models["spread"]
        row = [whole.instructions, whole.most_instructions, whole.flash_bytes, whole.ram_bytes, 0, 0]
        if graph := fitted.networks.get(NETWORK):
            row[-2] = profile_network(
                graph, compile_graph(graph, NAME, ["cortex-m4"], "balanced"), "cortex-m4"
            ).instructions
            row[-1] = emx_profile(from_lists(fitted.baselines["float_network"]), "cortex-m4").instructions
        yield [f"{model}, {precision}", *(f"{each:,}" if each else "-" for each in row)]


def compiled_alarms(gauge: Gauge, log: Log) -> tuple[list[Alarm], Estimates]:
    verdict = cellwright.replay(gauge, log)
    assert verdict.passed, verdict.failures
    return alarms(log, verdict.estimates), verdict.estimates


def cars() -> Iterator[list[str]]:
    yield ["Days, by a gauge of", "log", "columns", "weak cell", "warnings begin", "bad sensor"]
    logs = {name: cellwright.read_log(data_folder() / path) for name, path in list(VEHICLES.items())[:3]}
    for source, name, shuffled in itertools.product(logs, ("car 2", "car 4"), (False, True)):
        log, gauge = logs[name], trained(logs[source].until(len(logs[source]) * 7 // 10))
        cells_v = log.extra["cell_voltages"]
        order = np.random.default_rng(0).permutation(cells_v.shape[1]) if shuffled else np.arange(cells_v.shape[1])
        found = compiled_alarms(gauge, replace(log, extra={**log.extra, "cell_voltages": cells_v[:, order]}))[0]
        weak = [f"{order[each['value'] - 1] + 1} on {each['day']:.1f}" for each in found if each["kind"] == "weak_cell"]
        days = (
            [f"{each['day']:.1f}" for each in found if each["kind"] == kind]
            for kind in ("spread_warning", "bad_sensor")
        )
        yield [
            source,
            name,
            "shuffled" if shuffled else "as logged",
            *(", ".join(each) or "none" for each in (weak, *days)),
        ]


def planted() -> Iterator[list[str]]:
    """Lead is to the first hour at the limit, as the median of the packs that reach it."""
    yield [
        "Simulated, 96 cells",
        "named",
        "right cause",
        "reach limit",
        "warned first",
        "naming lead / d",
        "warning lead / h",
        "false a month",
    ]
    for chemistry, kind in itertools.product(CHEMISTRIES, (*SIZES, None)):
        gauge = trained(simulate_station(96, 24 * 30, seed=99, chemistry=chemistry, scatter=4))
        named, causes, naming_d, warning_h, false, healthy_d = 0, 0, [], [], 0, 0
        for seed in range(100, 100 + PACKS):
            fault = Fault(kind, 1 + 37 * seed % 96, 24 * FAULT_DAY, SIZES[kind]) if kind else None
            log = simulate_station(96, 24 * DAYS, seed=seed, chemistry=chemistry, scatter=2 + seed % 4, fault=fault)
            found, estimates = compiled_alarms(gauge, log)
            healthy_d += FAULT_DAY if fault else DAYS
            false += sum(
                not fault or each["day"] < FAULT_DAY or (each["kind"] == "weak_cell" and each["value"] != fault.cell)
                for each in found
            )
            if not fault:
                continue
            rows, over = (
                np.flatnonzero(estimates["weak_cell"] == fault.cell),
                np.flatnonzero(estimates["hours_left"] == 0),
            )
            named += bool(len(rows))
            causes += bool(len(rows)) and estimates["weak_cause"][rows[0], 0] == (
                HIGH_RESISTANCE if kind == "resistance" else LOW_CHARGE
            )
            if len(over):
                quiet = np.flatnonzero(estimates["spread_warning"][: over[0]] == 0)[-1]
                warning_h.append((log.time_s[over[0]] - log.time_s[quiet + 1]) / 3600)
                naming_d += [(log.time_s[over[0]] - log.time_s[rows[0]]) / 86_400] if len(rows) else []
        counts = [
            f"{each} of {PACKS}" if kind else "-"
            for each in (named, causes, len(warning_h), np.count_nonzero(warning_h))
        ]
        leads = [f"{np.median(each):.0f}" if each else "-" for each in (naming_d, warning_h)]
        yield [f"{chemistry}, {kind or 'healthy'}", *counts, *leads, f"{30 * false / healthy_d:.2f}"]


def main() -> None:
    for rows, numeric in ((costs, True), (cars, False), (planted, True)):
        print("", *table(list(rows()), numeric), sep="\n", flush=True)


if __name__ == "__main__":
    main()
