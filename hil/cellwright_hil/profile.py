"""What a network or a gauge costs on a core: instructions, estimated cycles, flash and RAM."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellwright_codegen.library import DEFAULT_NAME, library_sources
from cellwright_hil.emulation.machine import Cost, Machine
from cellwright_hil.emulation.network import NAME, EmulatedNetwork
from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import CheckError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.exercise import USUAL_SAMPLES, add_usual_load, exercise, new_script
from cellwright_models.logs.samples import Samples, join_samples
from cellwright_models.network.graph import Graph
from cellwright_models.network.interpreter import run_program
from cellwright_models.network.lowering import lower
from cellwright_models.network.program import Buffer
from cellwright_models.trees.xgboost_json import Ensemble

NETWORK_CALLS, TREE_CALLS = 5, 15
GAUGE_SAMPLES, STACK_CALLS = 2000, 16

_GAUGE_HARNESS = f"""
#include "{DEFAULT_NAME}.h"
cw_gauge gauge;
cw_sample sample;
unsigned char record[CW_STATE_BYTES];
uint32_t sleep_s;
void start(void) {{ cw_gauge_init(&gauge, &{DEFAULT_NAME}); }}
void run(void) {{ cw_gauge_update(&gauge, &sample); }}
void rest(void) {{ cw_gauge_sleep(&gauge, sleep_s); }}
void keep(void) {{ cw_gauge_save(&gauge, record, sizeof record); cw_gauge_restore(&gauge, record, sizeof record); }}
"""


@dataclass(frozen=True)
class Profile:
    """Counted in an emulator, at -O2. Instructions and cycles are the median call's."""

    cpu: str
    instructions: int
    most_instructions: int
    cycles: int | None
    """Estimated from the core's published timings, with memory of no wait states."""
    flash_bytes: int
    ram_bytes: int
    """Static data, the caller's state and the stack, together."""
    stack_bytes: int
    notes: tuple[str, ...] = ()


def summarise(cpu: str, machine: Machine, costs: Sequence[Cost], stack_bytes: int, state_bytes: int = 0) -> Profile:
    counts = [cost.instructions for cost in costs]
    typical = costs[counts.index(statistics.median_high(counts))]
    ram_bytes = machine.static_ram_bytes + state_bytes + stack_bytes
    return Profile(cpu, typical.instructions, max(counts), typical.cycles, machine.flash_bytes, ram_bytes, stack_bytes)


def profile_network(graph: Graph, files: Mapping[str, str], cpu: str) -> Profile:
    """On seeded random inputs. The results are checked too, since the cost of wrong code means nothing."""
    network, program, random = EmulatedNetwork(graph, files, cpu), lower(graph), np.random.default_rng(0)
    costs = []
    state: dict[Buffer, Ints] = {}
    for _ in range(NETWORK_CALLS):
        inputs = [random.integers(*each.limits, (1, each.size), endpoint=True) for each in graph.inputs]
        network.set_inputs(inputs)
        costs.append(network.machine.measure("run"))
        if not all(map(np.array_equal, network.outputs(), (each[0] for each in run_program(program, inputs, state)))):
            raise CheckError(f"the compiled network differs from the reference on {cpu}.")
    state_bytes = len(network.machine.read("state")) if program.state else 0
    return summarise(cpu, network.machine, costs, network.machine.stack_bytes("run"), state_bytes)


def tree_machine(ensemble: Ensemble, files: Mapping[str, str], cpu: str, flags: Sequence[str] = ("-O2",)) -> Machine:
    harness = f"""float input0[{ensemble.features}], output0[{len(ensemble.bases)}];
void {NAME}_invoke(const float *, float *);
void run(void) {{ {NAME}_invoke(input0, output0); }}
"""
    return Machine(cpu, files, harness, flags)


def profile_trees(ensemble: Ensemble, files: Mapping[str, str], cpu: str, rows: Floats | None = None) -> Profile:
    """On `rows`, or else on seeded draws from each feature's own thresholds."""
    if rows is None:
        rows, random = np.zeros((TREE_CALLS, ensemble.features)), np.random.default_rng(0)
        for row in rows:
            for tree in random.permutation(np.array([tree for trees in ensemble.trees for tree in trees], object)):
                row[tree.feature[tree.left >= 0]] = tree.threshold[tree.left >= 0]
    machine, costs = tree_machine(ensemble, files, cpu), []
    for row in rows:
        machine.write("input0", row.astype("<f4").tobytes())
        costs.append(machine.measure("run"))
    return summarise(cpu, machine, costs, machine.stack_bytes("run"))


def profile_gauge(gauge: Gauge, samples: Samples | None, cpu: str) -> Profile:
    """One cw_gauge_update(), over the first samples. Flash includes sleeping, saving and restoring.

    With no samples, the median is under the gauge's usual load, and the most is over the exercise of each of its
    estimators too.
    """
    if samples is None:
        add_usual_load(script := new_script(gauge))
        exercised = join_samples([step for step in exercise(gauge, script) if isinstance(step, Samples)])
        return _profile_updates(gauge, exercised, cpu, USUAL_SAMPLES)
    samples = samples.rows(slice(GAUGE_SAMPLES))
    notes = tuple(
        f"these samples never gave an estimate of {name}, so its work may not be counted"
        for name in gauge.layout.never_known(gauge.run(samples))
    )
    return replace(_profile_updates(gauge, samples, cpu, len(samples)), notes=notes)


def _profile_updates(gauge: Gauge, samples: Samples, cpu: str, usual_rows: int) -> Profile:
    machine = Machine(cpu, library_sources(gauge), _GAUGE_HARNESS)
    members = [
        each.astype("<u4" if each.ndim == 1 else "<u2") for each in (samples.time_ms, *samples.readings.values())
    ]
    rows = np.hstack([each.reshape(len(samples), -1).view(np.uint8) for each in members])
    costs = []
    machine.call("start")
    before = []
    for row, sleep_s in zip(rows, samples.sleep_s.astype("<u4"), strict=True):
        if sleep_s:
            machine.write("sleep_s", sleep_s.tobytes())
            machine.call("rest")
        before.append(machine.read("gauge"))
        machine.write("sample", row.tobytes())
        costs.append(machine.measure("run"))

    # The deepest call need not be the longest, so the stack is watched in calls of every length.
    by_length = np.unique([cost.instructions for cost in costs], return_index=True)[1]
    depths = []
    for row in set(by_length[np.linspace(0, len(by_length) - 1, STACK_CALLS).astype(int)]):
        machine.write("gauge", before[row])
        machine.write("sample", rows[row].tobytes())
        depths.append(machine.stack_bytes("run"))
    usual = summarise(cpu, machine, costs[:usual_rows], max(depths), len(before[0]))
    return replace(usual, most_instructions=max(cost.instructions for cost in costs))
