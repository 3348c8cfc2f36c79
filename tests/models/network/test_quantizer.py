import numpy as np
import pytest

from cellwright_models.network.balancing import balance
from cellwright_models.network.float_run import run_float
from cellwright_models.network.layers import Linear, step_graph
from cellwright_models.network.quantizer import quantize, run_quantized
from cellwright_models.network.tflite_writer import write_tflite
from support.needs import need_oracle
from support.networks import assert_same, on_interpreter, on_oracle
from support.random_graphs import random_inputs
from support.stacks import sequences, stack


@pytest.mark.parametrize(("precision", "share"), [("int8", 0.015), ("16x8", 0.003)])
@pytest.mark.parametrize("kind", ["RELU", "RELU6", "TANH", "LOGISTIC", "gru", "lstm"])
def test_a_quantized_stack_follows_the_float_one_on_new_and_longer_data_and_runs_on_tflite_micro(
    kind, precision, share
):
    need_oracle()
    graph, unseen = step_graph(stack(kind)), sequences(10, 200, seed=1)
    quantized, wanted = quantize(graph, sequences(), precision), run_float(graph, unseen)
    assert np.sqrt(np.mean((run_quantized(quantized, unseen) - wanted) ** 2)) < share * np.ptp(wanted)
    inputs = random_inputs(quantized, 0, 50)
    assert_same(on_interpreter(quantized, inputs), on_oracle(quantized, inputs))


@pytest.mark.parametrize(("kind", "states"), [("gru", 2), ("lstm", 4)])
def test_each_state_goes_out_as_it_comes_in(kind, states):
    graph = quantize(step_graph(stack(kind)), sequences(), "int8")
    given, returned = (
        [(each.shape, each.scale, each.zero_point) for each in ends[1:]] for ends in (graph.inputs, graph.outputs)
    )
    assert len(given) == states
    assert given == returned


def test_the_bias_takes_up_the_offset_that_rounding_the_weights_leaves():
    weights, data = np.array([[1.0, 0.0039]]), np.random.default_rng(0).normal([0, 100], [1, 0.01], (500, 2))[:, None]
    graph = step_graph([Linear(weights, np.zeros(1))])
    error = run_quantized(quantize(graph, data, "16x8"), data) - run_float(graph, data)
    assert abs(error.mean()) < 0.001  # Rounding the small weight to zero would leave 0.39.


@pytest.mark.parametrize("precision", ["int8", "16x8"])
def test_tensorflows_own_interpreter_runs_our_file(precision):
    tensorflow = pytest.importorskip("tensorflow")
    graph = quantize(step_graph(stack("RELU")), sequences(), precision)
    interpreter = tensorflow.lite.Interpreter(model_content=write_tflite(graph))
    interpreter.allocate_tensors()
    values = graph.inputs[0].quantize(sequences()[0, :1])
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values.astype(graph.inputs[0].dtype))
    interpreter.invoke()
    theirs = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    # It rounds once where TFLite Micro rounds twice.
    assert np.abs(theirs - on_interpreter(graph, [values])[0]).max() <= 2


def test_balancing_keeps_a_relu_network_and_rounds_it_better():
    random = np.random.default_rng(0)
    sizes = np.geomspace(0.03, 30, 8)
    rows = random.uniform(-1, 1, (2000, 8)) * np.minimum(1, 1 / sizes)
    units = np.geomspace(0.1, 10, 12)
    layers = [
        Linear(random.normal(size=(12, 8)) * sizes * units[:, None], np.r_[-1e3, np.zeros(11)], "RELU"),
        Linear(random.normal(size=(2, 12)) / units, np.zeros(2)),
    ]
    wanted = np.maximum(rows @ layers[0].weights.T + layers[0].bias, 0) @ layers[1].weights.T

    def error(stack, inputs):
        network = quantize(step_graph(stack), inputs[:, None], "16x8", 1 / 32767)
        return np.std(run_quantized(network, inputs[:, None])[:, 0] - wanted)

    balanced, factors = balance(layers, rows)
    np.testing.assert_allclose(run_float(step_graph(balanced), (rows * factors)[:, None])[:, 0], wanted, atol=1e-4)
    assert error(balanced, rows * factors) < error(layers, rows) / 5
