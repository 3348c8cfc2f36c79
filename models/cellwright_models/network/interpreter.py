"""The integer interpreter: runs a program on many independent rows at once."""

from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Ints
from cellwright_models.network.graph import Graph
from cellwright_models.network.lowering import lower
from cellwright_models.network.program import Buffer, Dense, Map, Program, Repeat, View, leaves

VALUES_IN_FLIGHT = 2**18
"""Rows go through in batches of about this many values, which keeps them in the cache."""
SHORTEST_STRETCH, MOST_STRETCHES = 128, 64


def run_graph(graph: Graph, inputs: Sequence[Ints]) -> list[Ints]:
    """One call for each row of the inputs, each from a fresh state."""
    program = lower(graph)
    values = sum(step.target.buffer.size for step in leaves(program.steps))
    rows = max(1, VALUES_IN_FLIGHT // values)
    batches = [
        run_program(program, [each[start : start + rows] for each in inputs], {})
        for start in range(0, max(1, len(inputs[0])), rows)
    ]
    return [np.concatenate(parts) for parts in zip(*batches, strict=True)]


def run_program(program: Program, inputs: Sequence[Ints], state: dict[Buffer, Ints]) -> list[Ints]:
    """Inputs and outputs are arrays of (rows, values). `state` starts empty, and is updated for the next call."""
    rows = len(inputs[0])
    memory = state | dict(zip(program.inputs, inputs, strict=True))

    def window(view: View, round_: int) -> Ints:
        buffer, start = view.buffer, view.start + round_ * view.stride
        if buffer not in memory:
            memory[buffer] = np.zeros((rows, buffer.size), np.int64) if buffer.data is None else buffer.data[None]
        return memory[buffer][:, start : start + view.size]

    for step in program.steps:
        for round_ in range(step.count if isinstance(step, Repeat) else 1):
            for leaf in leaves([step]):
                window(leaf.target, round_)[:] = evaluate(leaf, [window(view, round_) for view in leaf.sources])
    state.update((buffer, memory[buffer]) for buffer in program.state)
    return [memory[buffer] for buffer in program.outputs]


def evaluate(step: Dense | Map, sources: Sequence[Ints]) -> Ints:
    if isinstance(step, Map):
        return step.function(*sources)
    # Sums of int16 x int8 products stay far below 2^53, so the faster float product is exact.
    products = (sources[0].astype(np.float64) @ step.weights.T.astype(np.float64)).astype(np.int64)
    values = step.result(products + step.bias)
    for function in step.then:
        values = function(values)
    return values


def run_steps(graph: Graph, inputs: Ints, carried: Sequence[Ints] = ()) -> Ints:
    """One call for each row, in turn, of a graph whose further outputs are its next states.

    The states start from those `carried`, which are left as the last call leaves them, or else from zero.
    Stretches of the rows run side by side from guessed states. Each runs again until it starts where the one before it
    ends, so the result is exact. That is soon, as a trained network forgets how it started.
    """
    program, length = lower(graph), max(min(len(inputs), SHORTEST_STRETCH), -(-len(inputs) // MOST_STRETCHES), 1)
    stretches = np.pad(inputs, ((0, -len(inputs) % length), (0, 0))).reshape(-1, length, inputs.shape[1])
    outputs = np.empty((len(stretches), length, graph.outputs[0].size), np.int64)
    starts = [np.full((len(stretches) + 1, each.size), each.zero_point) for each in graph.inputs[1:]]
    for start, state in zip(starts, carried, strict=False):
        start[0] = state
    due = np.arange(len(stretches))
    while len(due):
        states, moved = [each[due] for each in starts], np.zeros(len(due), bool)
        for row in range(length):
            outputs[due, row], *states = run_program(program, [stretches[due, row], *states], {})
            if due[-1] * length + row == len(inputs) - 1:
                for state, reached in zip(carried, states, strict=False):
                    state[:] = reached[-1]
        for start, end in zip(starts, states, strict=True):
            moved |= (start[due + 1] != end).any(axis=1)
            start[due + 1] = end
        due = due[moved & (due + 1 < len(stretches))] + 1
    return outputs.reshape(-1, outputs.shape[2])[: len(inputs)]
