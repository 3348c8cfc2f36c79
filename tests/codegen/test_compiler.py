import re
from dataclasses import replace

import numpy as np
import pytest

from cellwright_codegen.network import compile_graph, emit
from cellwright_codegen.network.cpus import CPUS
from cellwright_models.errors import InputError
from cellwright_models.network.graph import Graph
from cellwright_models.network.oracle import run_tflite_micro
from cellwright_models.network.tflite_reader import load_tflite
from support.needs import need_cpu, need_oracle
from support.networks import assert_same, on_core, on_oracle, on_sanitized_host
from support.random_graphs import Maker, random_graph, random_inputs

MICROCONTROLLERS = [cpu for cpu in CPUS if cpu != "host"]
LEVELS = ("-O2", "-Os", "-O2", "-O0", "-O3")


@pytest.fixture(autouse=True)
def _oracle():
    need_oracle()


def goal(seed):
    return "size" if seed % 7 == 0 else "speed"


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_equal_tflite_micro_on_the_host_under_sanitizers(seed, tmp_path):
    need_cpu("host")
    graph = random_graph(seed)
    inputs = random_inputs(graph, seed, 100)
    assert_same(on_sanitized_host(graph, inputs, tmp_path, goal(seed)), on_oracle(graph, inputs))


@pytest.mark.parametrize("cpu", MICROCONTROLLERS)
@pytest.mark.parametrize("seed", range(40))
def test_random_graphs_equal_tflite_micro_on_each_core_at_each_level(seed, cpu):
    need_cpu(cpu)
    graph = random_graph(seed)
    inputs = random_inputs(graph, seed, 30)
    assert_same(on_core(graph, inputs, cpu, goal(seed), LEVELS[seed % 5]), on_oracle(graph, inputs))


@pytest.mark.parametrize("cpu", MICROCONTROLLERS)
@pytest.mark.parametrize("budget", [0, 10**6])
@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_dense_layers_of_every_remainder_are_exact_with_and_without_widened_weights(dtype, budget, cpu, monkeypatch):
    need_cpu(cpu)
    monkeypatch.setattr(emit, "WIDENING_BUDGET", budget)
    maker = Maker(1)
    inputs = tuple(maker.tensor((1, width), dtype, 0.01) for width in (1, 1, 1, 1, 2, 3, 6, 17, 35, 64, 301))
    outputs = tuple(maker.dense(x, ())[0] for x in inputs for _ in range(2))
    graph = Graph(inputs, outputs, tuple(maker.operators))
    values = random_inputs(graph, 0, 40)
    assert_same(on_core(graph, values, cpu), on_oracle(graph, values))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    "name", ["w1_int8", "w1_16x8", "w2_int8", "w2pt_int8", "w3_int8", "w3_16x8", "w4_int8", "w4_16x8", "w4fused_int8"]
)
def test_the_converters_networks_equal_tflite_micro(data, name, cpu):
    need_cpu(cpu)
    path = data(f"../networks/{name}.tflite")
    graph = load_tflite(path)
    inputs = random_inputs(graph, 0, 40)
    assert_same(on_core(graph, inputs, cpu), run_tflite_micro(path.read_bytes(), inputs, len(graph.outputs)))


@pytest.mark.parametrize("cpu", MICROCONTROLLERS)
def test_layers_that_differ_only_in_their_weights_share_a_function(cpu):
    need_cpu(cpu)
    maker = Maker(1)
    inputs = (x := maker.tensor((1, 200), "int8", 0.01), replace(x))
    (output,) = maker.dense(inputs[0], ())
    (first,) = maker.operators
    weights = replace(first.inputs[1], data=first.inputs[1].data[:, ::-1])
    second = replace(first, inputs=(inputs[1], weights, *first.inputs[2:]), outputs=(replace(output),))
    graph = Graph(inputs, (output, second.output), (first, second))
    values = random_inputs(graph, 0, 20)
    assert_same(on_core(graph, values, cpu), on_oracle(graph, values))
    assert "net_dense_1" not in compile_graph(graph, "net")["net.c"]


def test_names_from_the_file_reach_the_c_only_as_inert_comments(tmp_path):
    need_cpu("host")
    maker = Maker(1)
    hostile = 'x */\n#error "escaped" ??/\\\n/* \u202e'
    x = replace(maker.tensor((1, 4), "int8", 0.1), name=hostile)
    (y,) = maker.dense(x, ())
    y = replace(y, name=hostile)
    graph = Graph((x,), (y,), (replace(maker.operators[0], outputs=(y,)),))
    for text in compile_graph(graph, "net").values():
        assert text.isascii()
        assert "escaped" not in re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    inputs = [np.ones((1, 4), int)]
    assert_same(on_sanitized_host(graph, inputs, tmp_path), on_oracle(graph, inputs))


@pytest.mark.parametrize("name", ["", "2fast", "my-net", "../net", "net\n", "stdint", "cw_net", "n" * 49])
def test_a_name_that_would_not_build_is_refused(name):
    with pytest.raises(InputError, match="name"):
        compile_graph(random_graph(1), name)
