"""Quaternion layers for torch. A tensor's channels are four blocks: the real parts, and then those of i, j and k."""

import math
from typing import Any

import torch
from torch import nn
from torch.nn import functional


def hamilton(weight: Any) -> Any:
    """From (4, outputs, inputs, ...), the real kernel that multiplies each input by its weight from the left."""
    r, i, j, k = weight
    rows = ((r, -i, -j, -k), (i, r, -k, j), (j, k, r, -i), (k, -j, i, r))
    return torch.cat([torch.cat(row, dim=1) for row in rows])


class _Layer(nn.Module):  # type: ignore[misc]
    """Sizes count real channels, as torch's own layers do, and are multiples of four."""

    def __init__(self, inputs: int, outputs: int, *kernel: int) -> None:
        super().__init__()
        reach = 1 / math.sqrt(inputs * math.prod(kernel))
        self.weight = nn.Parameter(torch.empty(4, outputs // 4, inputs // 4, *kernel).uniform_(-reach, reach))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-reach, reach))


class Dense(_Layer):
    def forward(self, x: Any) -> Any:
        return functional.linear(x, hamilton(self.weight), self.bias)


class Convolution(_Layer):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel)
        self.stride = stride

    def forward(self, x: Any) -> Any:
        return functional.conv1d(x, hamilton(self.weight), self.bias, self.stride)


class TransposedConvolution(Convolution):
    def forward(self, x: Any) -> Any:
        return functional.conv_transpose1d(x, hamilton(self.weight).transpose(0, 1), self.bias, self.stride)


class BatchNorm(nn.Module):  # type: ignore[misc]
    """Takes away each quaternion's mean and divides by one real deviation, so that its direction is kept.

    A real scale and a quaternion bias follow.
    """

    def __init__(self, channels: int, momentum: float = 0.1, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.momentum, self.epsilon = momentum, epsilon
        self.scale, self.bias = nn.Parameter(torch.ones(channels // 4)), nn.Parameter(torch.zeros(channels))
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("variance", torch.ones(channels // 4))

    def forward(self, x: Any) -> Any:
        mean, variance = self.mean, self.variance
        if self.training:
            by_part, mean = torch.var_mean(x, dim=(0, 2), correction=0)
            variance = by_part.view(4, -1).sum(dim=0)
            self.mean.lerp_(mean.detach(), self.momentum)
            self.variance.lerp_(variance.detach(), self.momentum)
        gain = (self.scale / (variance + self.epsilon).sqrt()).repeat(4)
        return x * gain[:, None] + (self.bias - mean * gain)[:, None]
