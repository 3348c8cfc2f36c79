"""The ahead-of-time network compiler: check and lower, rewrite, plan memory, emit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

from cellwright_codegen.c_text import check_name, render
from cellwright_codegen.network.cpus import CPUS, PORTABLE, find_cpu
from cellwright_codegen.network.emit import emit_variant
from cellwright_codegen.network.fusion import fuse_loops
from cellwright_codegen.network.interface import header
from cellwright_codegen.network.memory import plan_memory
from cellwright_codegen.network.rewrite import rewrite
from cellwright_models.errors import InputError
from cellwright_models.network.graph import Graph
from cellwright_models.network.lowering import lower

Goal = Literal["speed", "balanced", "size"]
HEADERS = Path(__file__).parent / "c"


def compile_graph(
    graph: Graph, name: str, cpus: Sequence[str] = tuple(CPUS), goal: Goal = "speed", place: str = "network"
) -> dict[str, str]:
    """The files of one network. Its C has a tuned path for each of `cpus`, and a portable one for any other."""
    check_name(name)
    if goal not in get_args(Goal):
        raise InputError(f"cannot optimize for {goal!r}. Choose speed, balanced or size.")
    chosen = {find_cpu(cpu) for cpu in cpus} | {PORTABLE}
    targets = [cpu for cpu in CPUS.values() if cpu in chosen]

    program = rewrite(lower(graph, place), small=goal == "size")
    stages = fuse_loops(program.steps)
    memory = plan_memory(stages)
    variants = [
        (cpu, emit_variant(name, program, stages, memory, cpu, goal == "size", goal == "speed")) for cpu in targets
    ]

    support = {file: (HEADERS / file).read_text() for cpu in targets for file in cpu.headers}
    return {
        f"{name}.h": header(name, graph, program),
        f"{name}.c": render("network.c", name=name, variants=variants),
        **support,
    }
