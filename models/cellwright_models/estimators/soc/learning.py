"""Trains the observer through the filter, so that it learns both SOC and when to be believed.

With no process noise, the filter is a weighted regression on time of the observer's SOC less the count. That is a few
running sums, which torch differentiates for a whole episode at once.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from cellwright_models.arrays import Floats
from cellwright_models.estimators.soc import observer
from cellwright_models.estimators.soc.episodes import Episode
from cellwright_models.network.layers import Linear
from cellwright_models.network.torch_training import seeded

HIDDEN = (32, 16)
BATCH_EPISODES, BATCHES_A_STEP = 12, 2
LEARNING_RATE, WEIGHT_DECAY = 0.02, 0.01
OWN_ERROR_WEIGHT, SIGMA_WEIGHT = 0.3, 0.2
WHITENING_FLOOR = 0.01


def learn(
    episodes: Sequence[Episode],
    inputs: Sequence[Floats],
    steps: int,
    offset_rate: float,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> list[Linear]:
    """`inputs` has each episode's normalised features. The layers take those, and give the four outputs."""
    rows = np.concatenate(inputs)
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    values, vectors = np.linalg.eigh(np.cov(((rows - mean) * scale).T))
    whitening = scale[:, None] * (vectors * (np.abs(values) + WHITENING_FLOOR) ** -0.5) @ vectors.T

    # Episodes of like length share a batch, so that little is padding.
    order = np.argsort([len(each) for each in inputs], kind="stable")
    batches = [
        _batch([episodes[i] for i in part], [(inputs[i] - mean) @ whitening for i in part])
        for part in np.array_split(order, max(1, len(order) // BATCH_EPISODES))
    ]
    with seeded(int(random.integers(2**31))):
        linears = _train(batches, steps, offset_rate, random, progress)

    weights, biases = (
        [getattr(each, name).detach().double().numpy() for each in linears] for name in ("weight", "bias")
    )
    weights[0] = weights[0] @ whitening.T
    biases[0] = biases[0] - weights[0] @ mean
    return [
        Linear(w, b, "RELU" if i < len(HIDDEN) else None) for i, (w, b) in enumerate(zip(weights, biases, strict=True))
    ]


def _batch(episodes: Sequence[Episode], inputs: Sequence[Floats]) -> list[Any]:
    columns = [
        (x, each.soc, each.counted, each.hours, each.frames[:, observer.LENGTH_MS] / observer.FRAME_MS)
        for x, each in zip(inputs, episodes, strict=True)
    ]
    return [
        nn.utils.rnn.pad_sequence([torch.tensor(each, dtype=torch.float32) for each in column], True)
        for column in zip(*columns, strict=True)
    ]


def _train(
    batches: Sequence[Any],
    steps: int,
    offset_rate: float,
    random: np.random.Generator,
    progress: Callable[[float], None],
) -> list[Any]:
    linears = [nn.Linear(*shape) for shape in itertools.pairwise((batches[0][0].shape[-1], *HIDDEN, 4))]
    network = nn.Sequential(*[part for each in linears for part in (each, nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        optimiser.zero_grad()
        for index in random.integers(len(batches), size=BATCHES_A_STEP):
            inputs, *truth = batches[index]
            _loss(network(inputs), *truth, offset_rate=offset_rate).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3)
        optimiser.step()
        schedule.step()
        if step % 100 == 0:
            progress(step / steps)
    return linears


def _loss(outputs: Any, soc: Any, counted: Any, hours: Any, length: Any, *, offset_rate: float) -> Any:
    """The outputs mean what they do on the chip. Padding has no length, and so no weight."""
    measured, log2_variance = 0.5 + outputs[..., 0] / 4, 4 * outputs[..., 1] - 8
    sigma, lasting = (2 ** (2 * outputs[..., 2:] - 6).clamp(-12, 1)).unbind(-1)
    weight, level, t = (
        (length * 2 ** -log2_variance.clamp(-23, 8)).double(),
        (measured - counted).double(),
        hours.double(),
    )
    w, wt, wtt, wy, wty = torch.stack([weight, weight * t, weight * t * t, weight * level, weight * t * level]).cumsum(
        2
    )
    wtt = wtt + offset_rate**-2
    fused = counted + ((wtt * wy - wt * wty + (w * wty - wt * wy) * t) / (w * wtt - wt * wt)).float()

    share = length / length.sum(1, keepdim=True)

    def rmse(estimate: Any) -> Any:
        return 100 * (((estimate - soc) ** 2 * share).sum(1) + 1e-9).sqrt().mean()

    def misfit(estimate: Any, spread: Any) -> Any:
        """Of the estimate's error, under a Laplace distribution."""
        return (((estimate - soc).detach().abs() / spread + spread.log()) * share).sum(1).mean()

    # The filter averages `lasting` as it does the observer's SOC, which gives the spread of its own error.
    averaged = ((weight.detach() * lasting).cumsum(1) / w.detach()).float()
    spreads = misfit(measured, sigma) + misfit(fused, averaged)
    return rmse(fused) + OWN_ERROR_WEIGHT * rmse(measured) + SIGMA_WEIGHT * spreads
