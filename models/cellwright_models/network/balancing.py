"""Rescales a ReLU network without changing what it computes, so that one scale for each layer's weights suits all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellwright_models.arrays import Floats
from cellwright_models.network.layers import Linear

ROUNDS = 10
LEAST_FACTOR = 1 / 32
"""An int16 input that is shrunk by this much keeps eleven bits."""


def balance(layers: Sequence[Linear], rows: Floats) -> tuple[list[Linear], Floats]:
    """The new layers, and what each input must be multiplied by first. Units that no row wakes are cut off."""
    weights, biases = [each.weights.copy() for each in layers], [each.bias.copy() for each in layers]
    for number in range(len(layers) - 1):
        rows = np.maximum(rows @ weights[number].T + biases[number], 0)
        dead = ~rows.any(axis=0)
        weights[number][dead] = biases[number][dead] = weights[number + 1][:, dead] = 0

    factors = np.ones(weights[0].shape[1])
    for _ in range(ROUNDS):
        peaks = np.abs(weights[0] * factors).max(axis=0)
        wanted = np.maximum(peaks / peaks.max(), LEAST_FACTOR)
        weights[0], factors = weights[0] * factors / wanted, wanted
        for number in range(len(layers) - 1):
            incoming, outgoing = np.abs(weights[number]).max(axis=1), np.abs(weights[number + 1]).max(axis=0)
            gains = np.sqrt(np.divide(outgoing, incoming, out=np.ones_like(incoming), where=incoming * outgoing > 0))
            weights[number] *= gains[:, None]
            biases[number] *= gains
            weights[number + 1] /= gains
    return [replace(each, weights=w, bias=b) for each, w, b in zip(layers, weights, biases, strict=True)], factors
