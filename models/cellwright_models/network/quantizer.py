"""Quantizes a float step graph: int8 weights, with int8 or int16 ("16x8") activations."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.network.float_run import trace
from cellwright_models.network.graph import DType, Graph, Operator, Tensor
from cellwright_models.network.interpreter import run_program
from cellwright_models.network.lowering import lower

Precision = Literal["int8", "16x8"]
ACTIVATION_TYPE: dict[Precision, DType] = {"int8": "int8", "16x8": "int16"}

# TFLite fixes the scale and zero point of these outputs.
CURVE_OUTPUT = {
    ("TANH", "int8"): (2**-7, 0),
    ("LOGISTIC", "int8"): (2**-8, -128),
    ("TANH", "int16"): (2**-15, 0),
    ("LOGISTIC", "int16"): (2**-15, 0),
}
# Beyond this a curve's output no longer changes, so range spent there would be wasted.
CURVE_REACH = {("TANH", "int8"): 3.2, ("LOGISTIC", "int8"): 6.3, ("TANH", "int16"): 5.4, ("LOGISTIC", "int16"): 10.7}
# int16 has steps to spare for values that calibration did not show.
HEADROOM = {"int8": 1.0, "int16": 1.25}
# TFLite Micro's versions derive an int16 SUB's multipliers in float32 or in double. A GRU's one SUB takes values
# within +-1, and with these scales its multipliers are exact in both.
GRU_STATE_SCALE = 2**-15
SMALLEST_SPAN = 1e-4
LARGEST_BIAS = 2**29
"""In counts. It keeps accumulators within 32 bits, in 16x8 too."""
DAMPING = 0.01


@dataclass
class _Seen:
    """What calibration showed of one tensor."""

    low: float = 0.0
    high: float = 0.0
    rows: int = 0
    total: Floats | float = 0.0
    products: Floats | float = 0.0


def quantize(
    graph: Graph, sequences: Floats, precision: Precision, input_scale: float | None = None, share_tables: bool = False
) -> Graph:
    """Calibrate on (sequences, steps, inputs). Each state goes out as it comes in, so it can be fed straight back.

    With `share_tables`, every curve's input spans its whole reach, so that one table serves all of a kind.
    """
    dtype = ACTIVATION_TYPE[precision]
    seen = _calibrate(graph, sequences)
    for curve in (each for each in graph.operators if share_tables and (each.kind, dtype) in CURVE_REACH):
        if (source := curve.input(0)) not in graph.outputs:
            seen[source].high = CURVE_REACH[curve.kind, dtype]
            seen[source].low = -seen[source].high
    made: dict[Tensor | None, Tensor] = {}
    for state, following in zip(graph.inputs[1:], graph.outputs[1:], strict=True):
        made[following] = _activation(following, seen[following].low, seen[following].high, dtype)
        if dtype == "int16" and any(each.kind == "SUB" and state in each.inputs for each in graph.operators):
            made[following] = replace(made[following], scales=(min(made[following].scale, GRU_STATE_SCALE),))
        made[state] = replace(made[following], name=state.name)
    first = graph.inputs[0]
    made[first] = _activation(first, seen[first].low, seen[first].high, dtype)
    if input_scale is not None:
        made[first] = replace(made[first], scales=(float(_short(input_scale)),), zero_point=0)

    operators = []
    for operator in graph.operators:
        for output in operator.outputs:
            made.setdefault(output, _output(graph, operator, output, made, seen[output], dtype))
        if operator.kind == "FULLY_CONNECTED":
            source, weights, bias = (operator.input(i) for i in range(3))
            by_row = weights_by_row(precision)
            made[weights], made[bias] = _weights_and_bias(weights, bias, made[source], seen[source], by_row)
        sources = tuple(made.get(tensor, tensor) for tensor in operator.inputs)
        operators.append(replace(operator, inputs=sources, outputs=tuple(made[each] for each in operator.outputs)))
    inputs, outputs = (tuple(made[each] for each in ends) for ends in (graph.inputs, graph.outputs))
    return Graph(inputs, outputs, tuple(operators))


def run_quantized(graph: Graph, sequences: Floats) -> Floats:
    """The counterpart of `run_float`: real values in and out, with the stored state fed straight back."""
    states: list[Ints] = [each.quantize(np.zeros((len(sequences), each.size))) for each in graph.inputs[1:]]
    program, outputs = lower(graph), []
    for step in range(sequences.shape[1]):
        output, *states = run_program(program, [graph.inputs[0].quantize(sequences[:, step]), *states], {})
        outputs.append(graph.outputs[0].dequantize(output))
    return np.stack(outputs, axis=1)


def weights_by_row(precision: Precision) -> bool:
    """CMSIS-NN refuses 16x8 dense layers with a scale for each row."""
    return precision == "int8"


def weight_steps(weights: Floats, by_row: bool) -> Floats:
    """The scale of each row of weights, as a column."""
    peaks = np.abs(weights).max(axis=1, keepdims=True)
    floor = peaks.max() / 64 if by_row else peaks.max()
    return _short(np.maximum(peaks, max(floor, 1e-9)) / 127)


def _short(scale: Floats | float) -> Floats:
    """Cut to 12 bits. The product of two is then exact in float32, which some TFLite Micro versions use for it."""
    fraction, exponent = np.frexp(scale)
    return np.asarray(np.ldexp(np.rint(fraction * 2**12), exponent - 12))


def _calibrate(graph: Graph, sequences: Floats) -> dict[Tensor, _Seen]:
    seen: dict[Tensor, _Seen] = {}
    weighted = {operator.inputs[0] for operator in graph.operators if operator.kind == "FULLY_CONNECTED"}
    for values in trace(graph, sequences):
        for tensor, rows in values.items():
            each = seen.setdefault(tensor, _Seen())
            each.low, each.high = min(each.low, rows.min()), max(each.high, rows.max())
            if tensor in weighted:
                each.rows += len(rows)
                each.total += rows.sum(axis=0)
                each.products += rows.T @ rows
    return seen


def _output(
    graph: Graph, operator: Operator, output: Tensor, made: dict[Tensor | None, Tensor], seen: _Seen, dtype: DType
) -> Tensor:
    if (operator.kind, dtype) in CURVE_OUTPUT:
        scale, zero_point = CURVE_OUTPUT[operator.kind, dtype]
        return Tensor(output.name, output.shape, dtype, (scale,), zero_point)
    if operator.kind == "SPLIT":
        return replace(made[operator.input(1)], name=output.name, shape=output.shape)
    if (operator.kind, dtype) == ("SUB", "int16"):
        return Tensor(output.name, output.shape, dtype, (2 * GRU_STATE_SCALE,))
    readers = [each.kind for each in graph.operators if output in each.inputs]
    reach = CURVE_REACH.get((readers[0], dtype), np.inf) / HEADROOM[dtype] if len(readers) == 1 else np.inf
    return _activation(output, max(seen.low, -reach), min(seen.high, reach), dtype)


def _activation(tensor: Tensor, low: float, high: float, dtype: DType) -> Tensor:
    if dtype == "int16":
        scale = float(_short(max(-low, high, SMALLEST_SPAN) * HEADROOM[dtype] / 32767))
        return Tensor(tensor.name, tensor.shape, dtype, (scale,))
    scale = float(_short(max(high - low, SMALLEST_SPAN) / 255))
    return Tensor(tensor.name, tensor.shape, dtype, (scale,), round(-128 - low / scale))


def _weights_and_bias(
    weights: Tensor, bias: Tensor, source: Tensor, seen: _Seen, by_row: bool
) -> tuple[Tensor, Tensor]:
    """Round one column at a time. The later columns, and last the bias, are refitted to make up for each rounding."""
    real = weights.values.astype(np.float64)
    mean = np.asarray(seen.total / seen.rows)
    needed = (np.abs(bias.values) / (source.scale * LARGEST_BIAS))[:, None]
    steps = _short(np.maximum(weight_steps(real, by_row), needed if by_row else needed.max()))

    covariance = seen.products / seen.rows - np.outer(mean, mean)
    covariance += np.eye(len(mean)) * (DAMPING * np.abs(np.diag(covariance)).mean() + source.scale**2)
    spread = np.linalg.cholesky(np.linalg.inv(covariance)).T
    remaining, counts = real.copy(), np.zeros(real.shape, np.int64)
    for column in range(real.shape[1]):
        counts[:, column] = np.clip(np.rint(remaining[:, column] / steps[:, 0]), -127, 127)
        error = (remaining[:, column] - counts[:, column] * steps[:, 0]) / spread[column, column]
        remaining[:, column:] -= np.outer(error, spread[column, column:])

    refitted = bias.values + (real - counts * steps) @ mean
    bias_steps = steps[:, 0] * source.scale
    bias_type: DType = "int32" if source.dtype == "int8" else "int64"
    scales = slice(None if by_row else 1)
    return (
        Tensor(weights.name, weights.shape, "int8", tuple(steps[scales, 0]), data=counts),
        Tensor(
            bias.name,
            bias.shape,
            bias_type,
            tuple(bias_steps[scales]),
            data=np.rint(refitted / bias_steps).astype(np.int64),
        ),
    )
