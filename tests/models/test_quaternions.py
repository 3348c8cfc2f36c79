"""The quaternion layers against numpy-quaternion."""

import numpy as np
import pytest
import quaternion
import torch
from hypothesis import given
from hypothesis import strategies as st

from cellwright_models.network.float_run import run_float
from cellwright_models.network.layers import step_graph
from cellwright_models.papers.qgan import quaternions
from cellwright_models.papers.qgan.learning import Generator, context_weights
from cellwright_models.papers.qgan.parameters import Settings

SMALL = st.integers(1, 3)


def as_quaternions(tensor):
    """From a first axis of four blocks."""
    values = tensor.detach().numpy()
    return quaternion.as_quat_array(np.moveaxis(values.reshape(4, -1, *values.shape[1:]), 0, -1))


def weights_of(layer):
    return quaternion.as_quat_array(np.moveaxis(layer.weight.detach().numpy(), 0, -1)), as_quaternions(layer.bias)


def assert_close(tensor, expected):
    np.testing.assert_allclose(
        quaternion.as_float_array(as_quaternions(tensor)), quaternion.as_float_array(expected), atol=1e-5
    )


@given(SMALL, SMALL)
def test_a_dense_layer_sums_hamilton_products(inputs, outputs):
    torch.manual_seed(0)
    layer, x = quaternions.Dense(4 * inputs, 4 * outputs), torch.randn(4 * inputs)
    weights, bias = weights_of(layer)
    assert_close(layer(x), (weights * as_quaternions(x)).sum(axis=1) + bias)


@given(SMALL, SMALL, SMALL, SMALL)
def test_a_convolution_slides_them_and_a_transposed_one_spreads_them(inputs, outputs, kernel, stride):
    torch.manual_seed(0)
    x = torch.randn(4 * inputs, 7)
    values = as_quaternions(x)
    layer = quaternions.Convolution(4 * inputs, 4 * outputs, kernel, stride)
    weights, bias = weights_of(layer)
    slid = [(weights * values[:, at : at + kernel]).sum(axis=(1, 2)) + bias for at in range(0, 8 - kernel, stride)]
    assert_close(layer(x), np.array(slid).T)

    layer = quaternions.TransposedConvolution(4 * inputs, 4 * outputs, kernel, stride)
    weights, bias = weights_of(layer)
    spread = np.tile(bias[:, None], (1, 6 * stride + kernel))
    for at in range(7):
        spread[:, at * stride : at * stride + kernel] += (weights * values[:, at, None]).sum(axis=1)
    assert_close(layer(x), spread)


def test_batch_normalisation_centres_and_scales_each_quaternion_as_a_whole():
    torch.manual_seed(0)
    norm, x = quaternions.BatchNorm(8, momentum=1), torch.randn(1, 8, 50) * torch.arange(1.0, 9)[:, None] + 3
    centred = as_quaternions(x[0]) - as_quaternions(x[0]).mean(axis=1, keepdims=True)
    expected = centred / np.sqrt(np.mean(np.abs(centred) ** 2, axis=1, keepdims=True))
    assert_close(norm(x)[0], expected)
    assert_close(norm.eval()(x[:, :, :2])[0], expected[:, :2])


@pytest.mark.parametrize("layers", ["real", "quaternion"])
def test_the_expanded_generator_computes_what_the_trained_one_does(layers):
    torch.manual_seed(0)
    generator, inputs = Generator(Settings(layers=layers), np.zeros(33)), torch.rand(5, 32, 8)
    arguments = inputs, torch.zeros(5, 32, 8), inputs[..., 0]
    for _ in range(5):
        generator(*arguments)
    sigma_v = generator.eval()(*arguments)[2].detach().numpy()
    outputs = run_float(step_graph(generator.expanded()), inputs.numpy())
    np.testing.assert_allclose(0.1 * np.abs(outputs[..., 8]) + 0.002, sigma_v, atol=1e-6)


def test_the_context_loss_leaves_out_a_hole_and_weighs_its_edges_more():
    weights = context_weights(torch.tensor([[1.0] * 8 + [0] * 3 + [1] * 8]))[0]
    assert weights[[0, 4, 7, 8, 11, 18]].tolist() == pytest.approx([1, 1, 1 + 3 / 7, 0, 1 + 3 / 7, 1])
