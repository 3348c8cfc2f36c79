"""Ten thousand steps, so that a rare wrong bit has time to grow."""

import numpy as np
import pytest

from cellwright_codegen.network.cpus import CPUS
from cellwright_models.network.graph import Graph, Operator, Tensor
from cellwright_models.network.interpreter import run_program, run_steps
from cellwright_models.network.layers import step_graph
from cellwright_models.network.lowering import lower
from cellwright_models.network.quantizer import quantize
from support.needs import need_cpu, need_oracle
from support.networks import assert_same, on_core, on_oracle, on_sanitized_host
from support.random_graphs import Maker
from support.stacks import sequences, stack

STEPS = 10_000


def fed_back(graph):
    """Every step's inputs, with each state taken from the step before."""
    program, calls = lower(graph), []
    states = [each.quantize(np.zeros((1, each.size))) for each in graph.inputs[1:]]
    for values in graph.inputs[0].quantize(1.2 * sequences(1, STEPS, seed=2)[0]):
        calls.append([values[None], *states])
        _, *states = run_program(program, calls[-1], {})
    return [np.concatenate(each) for each in zip(*calls, strict=True)]


@pytest.mark.parametrize("precision", ["int8", "16x8"])
@pytest.mark.parametrize("kind", ["gru", "lstm", "fused lstm"])
def test_every_step_equals_tflite_micros_on_every_cpu(kind, precision, tmp_path):
    need_oracle()
    if kind == "fused lstm":
        maker, dtype = Maker(1), "int8" if precision == "int8" else "int16"
        x = maker.tensor((1, 2, 3), dtype, 1 / np.iinfo(dtype).max)
        graph = Graph((x,), tuple(maker.lstm(x, ())), tuple(maker.operators))
        inputs = [x.quantize(sequences(1, STEPS).reshape(-1, x.size))]
    else:
        graph = quantize(step_graph(stack(kind)), sequences(), precision)
        inputs = fed_back(graph)
    wanted = on_oracle(graph, inputs)
    for given, returned in zip(inputs[1:], wanted[1:], strict=True):
        np.testing.assert_array_equal(given[1:], returned[:-1])
    if kind != "fused lstm":
        np.testing.assert_array_equal(run_steps(graph, inputs[0]), wanted[0])
    assert len(np.unique(wanted[0])) > 20
    for cpu in CPUS:
        need_cpu(cpu)
        assert_same(
            on_sanitized_host(graph, inputs, tmp_path) if cpu == "host" else on_core(graph, inputs, cpu), wanted
        )


@pytest.mark.parametrize("count", [0, 1, 128, 129, 1000])
def test_steps_are_exact_for_a_state_that_never_forgets(count):
    step, total, shown, kept = (Tensor(name, (1, 1), "int16", (1 / 256,)) for name in "abcd")
    adder = Graph(
        (step, total), (shown, kept), tuple(Operator("ADD", (step, total), (each,)) for each in (shown, kept))
    )
    steps = np.random.default_rng(count).integers(-9, 20, (count, 1))
    np.testing.assert_array_equal(run_steps(adder, steps), steps.cumsum(axis=0))
