"""Instructions, cycles, flash and RAM for one inference, beside the peers. All are counted in an emulator."""

import argparse
from collections.abc import Sequence

import numpy as np

from benchmarks.peers import emlearn_profile, emx_profile
from benchmarks.shapes import drawn_shapes, fixed_shapes
from cellwright_codegen.network import Goal, compile_graph
from cellwright_hil.emulation.network import NAME
from cellwright_hil.profile import Profile, profile_network
from cellwright_models.network.layers import Layer, input_width, step_graph
from cellwright_models.network.quantizer import Precision, quantize
from cellwright_models.text_tables import table

CPUS = ("cortex-m4", "cortex-m3", "cortex-m0", "rv32imc")

# Recorded, not run here: TFLite Micro 90b983c2 with CMSIS-NN 4ab83cc3, in int8, on networks of the same shapes from
# TensorFlow's converter, with the same compiler and counting. Instructions, then flash and RAM in bytes.
TFLITE_MICRO = {
    ("cortex-m4", "w1"): (6293, 39_072, 2524),
    ("cortex-m4", "w2"): (7516, 36_268, 2660),
    ("cortex-m4", "w3"): (45_288, 81_912, 6592),
    ("cortex-m4", "w4"): (60_888, 60_492, 5804),
    ("cortex-m0", "w1"): (19_115, None, None),
    ("cortex-m0", "w2"): (16_421, None, None),
    ("cortex-m0", "w3"): (127_773, None, None),
    ("cortex-m0", "w4"): (188_622, None, None),
}


def ours(layers: Sequence[Layer], cpu: str, precision: Precision = "int8", goal: Goal = "speed") -> Profile:
    calibration = np.random.default_rng(0).uniform(-1, 1, (50, 20, input_width(layers[0])))
    graph = quantize(step_graph(layers), calibration, precision)
    return profile_network(graph, compile_graph(graph, NAME, [cpu], goal), cpu)


def _cells(*figures: int | None) -> list[str]:
    return ["-" if figure is None else f"{figure:,}" for figure in figures]


def print_fixed(cpu: str) -> None:
    rows = [[cpu, "instructions", "cycles", "flash", "RAM"]]
    for name, layers in fixed_shapes().items():
        profiles = {
            "ours, int8": ours(layers, cpu),
            "ours, 16x8": ours(layers, cpu, "16x8"),
            "ours, int8 for size": ours(layers, cpu, goal="size"),
            "emlearn": emlearn_profile(layers, cpu),
            "emx-onnx-cgen": emx_profile(layers, cpu),
        }
        for tool, each in profiles.items():
            if each:
                rows.append(
                    [f"{name} {tool}", *_cells(each.instructions, each.cycles, each.flash_bytes, each.ram_bytes)]
                )
        if recorded := TFLITE_MICRO.get((cpu, name)):
            rows.append([f"{name} TFLite Micro (recorded)", *_cells(recorded[0], None, *recorded[1:])])
    print("", *table(rows, numeric=True), sep="\n", flush=True)


def print_drawn(cpu: str, seed: int, count: int) -> None:
    rows = [[f"{cpu}, shapes of seed {seed}", "ours, int8", "emlearn", "emx-onnx-cgen", "of the best", "in cycles"]]
    for name, layers in drawn_shapes(seed, count).items():
        mine, peers = ours(layers, cpu), (emlearn_profile(layers, cpu), emx_profile(layers, cpu))
        shares = (
            getattr(mine, figure) / min(getattr(each, figure) for each in peers if each)
            for figure in ("instructions", "cycles")
        )
        counts = _cells(*(each.instructions if each else None for each in (mine, *peers)))
        rows.append([name, *counts, *(f"{share:.2f}" for share in shares)])
    print("", *table(rows, numeric=True), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="append", choices=CPUS)
    parser.add_argument("--seed", type=int, default=2027, help="of the drawn shapes")
    parser.add_argument("--shapes", type=int, default=30, help="how many to draw")
    options = parser.parse_args()
    cpus = options.cpu or CPUS
    for cpu in cpus:
        print_fixed(cpu)
    # Only the M4 has floating point, so it is the peers' best case.
    print_drawn(cpus[0], options.seed, options.shapes)


if __name__ == "__main__":
    main()
