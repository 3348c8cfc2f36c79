"""Levenberg-Marquardt for a small tanh network with one linear output, and the refit that rounds its weights."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Bools, Floats, Ints
from cellwright_models.network.layers import Linear
from cellwright_models.network.quantizer import weight_steps

HIDDEN = (5, 5)
REFIT_STEPS = 6


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise the mean squared error plus `decay` times the squared parameters. Small weights quantize well."""

    inputs: Floats
    targets: Floats
    decay: float

    def cost(self, parameters: Floats) -> float:
        error = predict(parameters, self.inputs) - self.targets
        return float(error @ error / len(error) + self.decay * parameters @ parameters)


def parameter_count(inputs: int) -> int:
    return sum(rows * (columns + 1) for columns, rows in itertools.pairwise((inputs, *HIDDEN, 1)))


@functools.cache
def places(count: int) -> list[tuple[Ints, Ints]]:
    """Where each layer's weights and bias lie in a flat vector of that many parameters."""
    widths = ((count - parameter_count(0)) // HIDDEN[0], *HIDDEN, 1)
    shapes = [(rows, columns) for columns, rows in itertools.pairwise(widths)]
    sizes = [size for rows, columns in shapes for size in (rows * columns, rows)]
    parts = np.split(np.arange(count), np.cumsum(sizes)[:-1])
    return [(parts[2 * i].reshape(shape), parts[2 * i + 1]) for i, shape in enumerate(shapes)]


def to_layers(parameters: Floats) -> list[Linear]:
    return [
        Linear(parameters[weights], parameters[bias], "TANH" if number < len(HIDDEN) else None)
        for number, (weights, bias) in enumerate(places(len(parameters)))
    ]


def _activations(parameters: Floats, inputs: Floats) -> list[Floats]:
    """As (units, rows), from the input to the output."""
    values = [inputs.T]
    for layer in to_layers(parameters):
        total = layer.weights @ values[-1] + layer.bias[:, None]
        values.append(np.tanh(total) if layer.activation else total)
    return values


def predict(parameters: Floats, inputs: Floats) -> Floats:
    return np.asarray(_activations(parameters, inputs)[-1][0])


def linearise(parameters: Floats, inputs: Floats) -> tuple[Floats, Floats]:
    """The predictions, and their Jacobian as (parameters, rows), by back-propagation."""
    values = _activations(parameters, inputs)
    jacobian = np.empty((len(parameters), len(inputs)))
    slope = np.ones((1, len(inputs)))
    for (weights, bias), below in zip(places(len(parameters))[::-1], values[-2::-1], strict=True):
        jacobian[weights] = slope[:, None] * below
        jacobian[bias] = slope
        slope = parameters[weights].T @ slope * (1 - below**2)
    return values[-1][0], jacobian


def minimise(problem: Problem, parameters: Floats, steps: int, free: Bools | None = None) -> Floats:
    """Solves the normal equations, which is several times faster here than the QR of SciPy's MINPACK."""
    free = np.ones(len(parameters), bool) if free is None else free
    identity, damping, cost = np.eye(free.sum()), 1e-6, problem.cost(parameters)
    for _ in range(steps):
        predictions, jacobian = linearise(parameters, problem.inputs)
        jacobian = jacobian[free]
        curvature = jacobian @ jacobian.T / len(predictions) + problem.decay * identity
        gradient = jacobian @ (predictions - problem.targets) / len(predictions) + problem.decay * parameters[free]
        while True:
            trial = parameters.copy()
            trial[free] -= np.linalg.solve(curvature + damping * identity, gradient)
            if (trial_cost := problem.cost(trial)) < cost:
                break
            if (damping := damping * 4) > 1e3:
                return parameters
        parameters, cost, damping = trial, trial_cost, max(damping / 3, 1e-14)
    return parameters


def round_weights(problem: Problem, parameters: Floats, by_row: bool) -> Floats:
    """Put the weights on their int8 grid one by one, the most sensitive first, refitting all the rest after each."""
    parameters = parameters.copy()
    step, free = np.zeros(len(parameters)), np.ones(len(parameters), bool)
    for weights, _ in places(len(parameters)):
        step[weights] = weight_steps(parameters[weights], by_row)
    # The largest weights define the grid, so they must stay at its ends.
    largest = (step > 0) & (np.abs(parameters) > 126.9 * step)
    parameters[largest], free[largest] = 127 * step[largest] * np.sign(parameters[largest]), False
    while (waiting := free & (step > 0)).any():
        sensitivity = np.linalg.norm(linearise(parameters, problem.inputs)[1], axis=1) * step
        escaping = np.abs(parameters) > 127 * step
        index = np.argmax(np.where(waiting, np.where(escaping, np.inf, sensitivity), -1))
        parameters[index] = np.clip(np.rint(parameters[index] / step[index]), -127, 127) * step[index]
        free[index] = False
        parameters = minimise(problem, parameters, REFIT_STEPS, free)
    return parameters
