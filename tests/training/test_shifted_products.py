"""A GPU's convolutions by matrix products give each fold what its own `nn.Conv1d` would."""

import pytest
import torch
from torch import nn
from torch.func import functional_call

from painnet.training.networks.stacked_layers import StackedConv1d

FOLDS, BATCH, LENGTH = 3, 4, 17
LAYERS = [
    {"in_channels": 2, "out_channels": 16, "kernel_size": 3},
    {"in_channels": 1, "out_channels": 9, "kernel_size": 7, "padding": 3, "bias": False},
    {"in_channels": 6, "out_channels": 5, "kernel_size": 3},
    {"in_channels": 6, "out_channels": 5, "kernel_size": 1, "bias": False},
    {"in_channels": 5, "out_channels": 5, "kernel_size": 4, "dilation": 3, "padding": 2},
    {"in_channels": 5, "out_channels": 5, "kernel_size": 9, "dilation": 2},
]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("settings", LAYERS, ids=str)
def test_outputs_and_gradients_match(settings, device):
    torch.manual_seed(0)
    plain = nn.Conv1d(**settings).to(device, torch.float64)
    stacked = StackedConv1d(plain, FOLDS)
    for parameter in stacked.parameters():
        nn.init.normal_(parameter)
    inputs = plain.weight.new_empty(FOLDS, BATCH, plain.in_channels, LENGTH).normal_()
    leaves = [inputs.requires_grad_(), *stacked.parameters()]

    def of_fold(fold):
        own = {name: tensor.chunk(FOLDS)[fold] for name, tensor in stacked.named_parameters()}
        return functional_call(plain, own, inputs[fold])

    expected = torch.stack([of_fold(fold) for fold in range(FOLDS)])
    found = stacked.by_shifts(inputs.transpose(1, 2)).transpose(1, 2)
    torch.testing.assert_close(found, expected)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(o, leaves, upstream) for o in (found, expected))
    )


@pytest.mark.parametrize("settings", LAYERS[:3], ids=str)
def test_bf16_stays_near_float32_and_a_diverged_fold_spares_the_others(settings):
    torch.manual_seed(0)
    stacked = StackedConv1d(nn.Conv1d(**settings), FOLDS)
    inputs = torch.randn(FOLDS, settings["in_channels"], BATCH, LENGTH)
    inputs[0] = torch.nan
    with torch.autocast("cpu", torch.bfloat16):
        rounded = stacked.by_shifts(inputs)
    assert rounded.dtype == torch.bfloat16
    torch.testing.assert_close(
        rounded[1:].float(), stacked.by_groups(inputs)[1:], atol=0.03, rtol=0
    )
    rounded.float().square().sum().backward()
    assert [bool(own.isfinite().all()) for own in stacked.weight.grad.chunk(FOLDS)] == [0, 1, 1]
