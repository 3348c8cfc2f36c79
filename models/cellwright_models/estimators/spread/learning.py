"""Trains the two-layer GRU or LSTM in torch."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from cellwright_models.arrays import Floats
from cellwright_models.network.layers import Gru, Layer, Linear, Lstm
from cellwright_models.network.torch_training import seeded

WINDOW_H, SETTLING_H, BATCH = 72, 12, 32
LEARNING_RATE, DROPOUT, CHECK_EVERY, PATIENCE = 0.01, 0.1, 20, 6
STOPPING_SHARE = 0.15


def learn(
    is_lstm: bool, units: int, steps: int, inputs: Floats, targets: Floats, seed: int, progress: Callable[[float], None]
) -> list[Layer]:
    """On one sequence of hours. A target is NaN where it was not observed. The last hours only choose when to stop."""
    x, y = (torch.tensor(each, dtype=torch.float32) for each in (inputs, targets))
    scored = np.flatnonzero(np.isfinite(targets[:, 0]))
    split = int(scored[int((1 - STOPPING_SHARE) * len(scored))])
    fitted, ahead = y.clone(), torch.arange(len(y))[:, None] + torch.arange(y.shape[1])
    fitted[ahead >= split] = torch.nan
    length = min(WINDOW_H, split)
    settled = min(SETTLING_H, length // 4)
    with seeded(seed):
        cells = (nn.LSTM if is_lstm else nn.GRU)(x.shape[1], units, 2, batch_first=True, dropout=DROPOUT)
        network = nn.ModuleList([cells, head := nn.Linear(units, y.shape[1])])

        def loss(rows: Any, wanted: Any, first: int) -> Any:
            errors = (head(cells(x[rows])[0]) - wanted[rows].nan_to_num())[:, first:]
            counted = wanted[rows][:, first:].isfinite()
            return (errors.square() * counted).sum() / counted.sum().clamp(1)

        optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        held_out = torch.arange(split - settled, len(x), length - settled)[:, None] + torch.arange(length)
        held_out = (
            held_out[held_out[:, -1] < len(x)] if held_out[0, -1] < len(x) else held_out[:1, : len(x) - split + settled]
        )
        best, best_step, kept = np.inf, 0, network.state_dict()
        for step in range(1, steps + 1):
            optimiser.zero_grad()
            loss(torch.randint(split - length + 1, (BATCH, 1)) + torch.arange(length), fitted, settled).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            if step % CHECK_EVERY == 0 or step == steps:
                progress(step / steps)
                network.eval()
                if (error := loss(held_out, y, settled).item()) < best:
                    best, best_step, kept = error, step, copy.deepcopy(network.state_dict())
                network.train()
                if step - best_step >= PATIENCE * CHECK_EVERY:
                    break
    values = {name: tensor.double().numpy() for name, tensor in kept.items()}

    def linear(weights: str) -> Linear:
        return Linear(values[weights], values[weights.replace("weight", "bias")])

    kind = Lstm if is_lstm else Gru
    return [*(kind(linear(f"0.weight_ih_l{i}"), linear(f"0.weight_hh_l{i}")) for i in range(2)), linear("1.weight")]
