"""Trains the generator on free-running roll-outs, by the masked context loss and the adversarial prior loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from cellwright_models.arrays import Floats
from cellwright_models.errors import CheckError
from cellwright_models.network.layers import Linear
from cellwright_models.network.torch_training import seeded
from cellwright_models.papers.qgan import quaternions
from cellwright_models.papers.qgan.generator import DIRECT
from cellwright_models.papers.qgan.parameters import (
    GAINS,
    INPUTS,
    KNOTS,
    LAGS_S,
    LEAST_SIGMA_V,
    VOLTS_PER_OUTPUT,
    Settings,
)

WINDOW_S, RUN_IN_S, BATCH, NEAR_S = 32, 12, 128, 7
OUTPUTS, CRITIC_CHANNELS = 12, 16
CONTEXT_PER_V, SIGMA_WEIGHT, BEND_WEIGHT = 50, 0.05, 1


@dataclass(frozen=True)
class Seconds:
    """The training runs end to end, a row a second."""

    inputs: Floats
    terms: Floats
    soc: Floats
    voltage_v: Floats
    """NaN where it is not to be learned: unknown, unlabelled, or just after a break."""


def _layers(settings: Settings) -> tuple[Any, Any, Any, Any]:
    if settings.layers == "real":
        return nn.Conv1d, nn.ConvTranspose1d, nn.BatchNorm1d, nn.Linear
    return quaternions.Convolution, quaternions.TransposedConvolution, quaternions.BatchNorm, quaternions.Dense


class Generator(nn.Module):  # type: ignore[misc]
    """Its inputs are two quaternions in a row: (SOC, temperature, two quick lags) and (four slower ones)."""

    def __init__(self, settings: Settings, ocv_v: Floats) -> None:
        super().__init__()
        convolution, transposed, norm, dense = _layers(settings)
        step = 2 if settings.layers == "real" else 8
        width = -(-settings.width // step) * step
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(nn.Unflatten(1, (2, 4)), _Swap(), convolution(4, width, 2), norm(width), nn.Flatten()),
                nn.Sequential(
                    nn.Unflatten(1, (width, 1)), transposed(width, width // 2, 2), norm(width // 2), nn.Flatten()
                ),
                dense(width, OUTPUTS),
            ]
        )
        self.ocv_v = nn.Parameter(torch.tensor(ocv_v, dtype=torch.float32))
        gain, age = 1 / (LAGS_S[0] + 0.5), torch.arange(WINDOW_S)[None] - torch.arange(WINDOW_S)[:, None]
        self.carry = gain * (1 - gain) ** age.clamp(0) * (age >= 0)

    def forward(self, inputs: Any, terms: Any, soc: Any) -> tuple[Any, Any, Any]:
        """For windows: the OCV, the drop from it, and the sigma. U starts at 0 in each."""
        x = inputs.flatten(0, 1)
        x = self.blocks[2](self.blocks[1](self.blocks[0](x).relu()).relu())
        found = VOLTS_PER_OUTPUT * x.abs().unflatten(0, soc.shape)
        products, place = found[..., :GAINS] * terms, (soc * (KNOTS - 1)).clamp(0, KNOTS - 1.001)
        open_circuit_v = torch.lerp(self.ocv_v[place.long()], self.ocv_v[place.long() + 1], place.frac())
        # U(s) = (1 - g) U(s - 1) + g drop(s), unrolled.
        drop_v = products[..., :DIRECT].sum(-1) + products[..., DIRECT:].sum(-1) @ self.carry
        return open_circuit_v, drop_v, found[..., GAINS] + LEAST_SIGMA_V

    def expanded(self) -> list[Linear]:
        """Each block is affine once its normalisation is fixed, so unit inputs show its real matrix."""
        layers, width = [], INPUTS
        for number, block in enumerate(self.double().eval().blocks):
            with torch.no_grad():
                bias, *columns = block(torch.eye(width + 1, dtype=torch.float64)[:, 1:]).numpy()
            rows = slice(GAINS + 1) if number == 2 else slice(None)
            layers.append(Linear((np.array(columns) - bias).T[rows], bias[rows], None if number == 2 else "RELU"))
            width = len(bias)
        return layers


class _Swap(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return x.transpose(1, 2)


def discriminator(settings: Settings) -> Any:
    """Judges a window in which each second is one quaternion: the voltage's drop, the C-rate, SOC and temperature."""
    convolution, _, _, dense = _layers(settings)
    channels, length = CRITIC_CHANNELS, ((WINDOW_S - RUN_IN_S - 4) // 2 + 1 - 3) // 2 + 1
    return nn.Sequential(
        *(convolution(4, channels, 4, 2), nn.LeakyReLU(0.2), convolution(channels, channels, 3, 2), nn.LeakyReLU(0.2)),
        *(nn.Flatten(), dense(channels * length, 4), nn.LeakyReLU(0.2), nn.Linear(4, 1)),
    )


def context_weights(mask: Any) -> Any:
    """0 where the voltage is masked. Beside a hole it counts up to double, as it is all that is known of that place."""
    return mask * (1 + functional.avg_pool1d(1 - mask[:, None], NEAR_S, 1, NEAR_S // 2)[:, 0])


def parameter_count(settings: Settings) -> int:
    with seeded(0):
        return sum(each.numel() for each in Generator(settings, np.zeros(KNOTS)).parameters())


def learn(
    settings: Settings, seconds: Seconds, ocv_v: Floats, seed: int, progress: Callable[[float], None]
) -> tuple[list[Linear], Floats]:
    """The expanded network, and the OCV at each knot."""
    inputs, terms, soc, measured_v = (torch.tensor(each, dtype=torch.float32) for each in vars(seconds).values())
    firsts = torch.nonzero(measured_v[RUN_IN_S : RUN_IN_S - WINDOW_S].isfinite())
    with seeded(seed):
        generator, critic, rate = Generator(settings, ocv_v), discriminator(settings), settings.learning_rate
        groups = [{"params": generator.blocks.parameters()}, {"params": [generator.ocv_v], "weight_decay": 0}]
        optimiser = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [rate, rate / 5], settings.steps, pct_start=0.1)
        critic_optimiser = torch.optim.Adam(critic.parameters(), 1e-3, betas=(0.5, 0.999), fused=True)
        for step in range(settings.steps):
            # Late in training the normalisation is fixed, so that the weights settle on the one that ships.
            generator.train(step < settings.steps // 2)
            rows = firsts[torch.randint(len(firsts), (BATCH,))] + torch.arange(WINDOW_S)
            open_circuit_v, drop_v, sigma_v = (
                each[:, RUN_IN_S:] for each in generator(inputs[rows], terms[rows], soc[rows])
            )
            rows = rows[:, RUN_IN_S:]
            mask, real_v = measured_v[rows].isfinite().float(), measured_v[rows].nan_to_num() - open_circuit_v
            weights, errors_v = context_weights(mask), (drop_v - real_v).abs()
            loss = CONTEXT_PER_V * errors_v + SIGMA_WEIGHT * (errors_v.detach() / sigma_v + sigma_v.log())
            loss = (weights * loss).sum() / weights.sum() + BEND_WEIGHT * generator.ocv_v.diff(2).square().sum()
            if settings.adversarial:
                shown = [terms[rows, 0], inputs[rows, 0], inputs[rows, 1]]
                real, made = (torch.stack([10 * each * mask, *shown], dim=1) for each in (real_v.detach(), drop_v))
                critic_optimiser.zero_grad()
                (functional.softplus(-critic(real)) + functional.softplus(critic(made.detach()))).mean().backward()
                critic_optimiser.step()
                loss = loss + settings.adversarial * functional.logsigmoid(-critic(made)).mean()
            if not loss.isfinite():
                raise CheckError(f"training diverged at step {step + 1}, so no gauge was written. Lower learning_rate.")
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(generator.parameters(), 5)
            optimiser.step()
            schedule.step()
            if step % 100 == 0:
                progress(step / settings.steps)
        return generator.expanded(), generator.ocv_v.detach().numpy()
