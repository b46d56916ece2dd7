"""Layers that hold the weights of several folds, each tensor with a leading fold axis.

A network sees rows, (folds × batch, channels, …), as if they were one batch, so its own `forward`
runs unchanged. The layers compute on (folds, channels, batch, …), where normalisation needs no
copy and each core keeps to its own folds. A `Sequential` stays in that layout between layers.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from painnet.training.networks.shifted_products import convolve
from painnet.training.networks.stacked_lstm import StackedLSTM

_ELEMENTWISE = (nn.ReLU, nn.ELU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.Tanh, nn.Sigmoid, nn.Identity)
# On a GPU, cuDNN is faster for fewer folds or longer kernels.
_FEWEST_SHIFTED_FOLDS, _MOST_SHIFTED_TAPS = 2, 9


def _to_channels(rows: Tensor, folds: int) -> Tensor:
    return rows.unflatten(0, (folds, -1)).transpose(1, 2)


def _to_rows(channels: Tensor) -> Tensor:
    return channels.transpose(1, 2).contiguous().flatten(0, 1)


class StackedLayer(nn.Module):
    weight: Tensor
    bias: Tensor | None

    def __init__(self, layer: Any, folds: int) -> None:
        super().__init__()
        self.folds = folds
        self.training = layer.training
        # In a tuple, so that its tensors do not count as this layer's.
        self._plain = (layer,)
        for name, parameter in layer._parameters.items():
            if parameter is not None:
                parameter = nn.Parameter(self._repeat(parameter), parameter.requires_grad)
            self.register_parameter(name, parameter)
        for name, buffer in layer._buffers.items():
            self.register_buffer(name, None if buffer is None else self._repeat(buffer))

    @property
    def plain(self) -> Any:
        return self._plain[0]

    def forward(self, rows: Tensor) -> Tensor:
        return _to_rows(self.compute(_to_channels(rows, self.folds)))

    def compute(self, channels: Tensor) -> Tensor:
        raise NotImplementedError

    def _repeat(self, tensor: Tensor) -> Tensor:
        return torch.cat([torch.atleast_1d(tensor.detach())] * self.folds)


class StackedSequential(nn.Sequential):
    def forward(self, values: Tensor) -> Tensor:
        as_rows = True
        for layer in self._modules.values():
            assert layer is not None
            if isinstance(layer, StackedLayer):
                values = layer.compute(_to_channels(values, layer.folds) if as_rows else values)
                as_rows = False
            elif as_rows or type(layer) in _ELEMENTWISE:
                values = layer(values)
            else:
                values, as_rows = layer(_to_rows(values)), True
        return values if as_rows else _to_rows(values)


class StackedLinear(StackedLayer):
    def compute(self, channels: Tensor) -> Tensor:
        if channels.ndim > 3:  # a sequence, whose last axis is the one to transform
            outputs = self.compute(channels.flatten(1, -2).mT)
            return outputs.mT.unflatten(1, channels.shape[1:-1])
        if self.bias is None:
            return torch.bmm(self.weight, channels)
        return torch.baddbmm(self.bias, self.weight, channels)

    def _repeat(self, tensor: Tensor) -> Tensor:
        return torch.stack([tensor.detach().view(len(tensor), -1)] * self.folds)


class StackedConv1d(StackedLayer):
    def compute(self, channels: Tensor) -> Tensor:
        plain = self.plain
        suits = plain.stride == (1,) and plain.groups == 1 and not isinstance(plain.padding, str)
        suits &= self.folds >= _FEWEST_SHIFTED_FOLDS and plain.kernel_size[0] <= _MOST_SHIFTED_TAPS
        return self.by_shifts(channels) if channels.is_cuda and suits else self.by_groups(channels)

    def by_shifts(self, channels: Tensor) -> Tensor:
        (padding,), (dilation,) = self.plain.padding, self.plain.dilation
        inputs = channels.transpose(1, 3)
        inputs = functional.pad(inputs, (0, 0, 0, 0, padding, padding)) if padding else inputs
        weight = self.weight.unflatten(0, (self.folds, -1)).transpose(1, 3).contiguous()
        bias = None if self.bias is None else self.bias.view(self.folds, -1)
        return convolve(inputs, weight, bias, dilation).transpose(1, 3)

    def by_groups(self, channels: Tensor) -> Tensor:
        plain = self.plain
        outputs = functional.conv2d(
            _to_pictures(channels),
            self.weight.unsqueeze(2),
            self.bias,
            (1, *plain.stride),
            plain.padding if isinstance(plain.padding, str) else (0, *plain.padding),
            (1, *plain.dilation),
            plain.groups * self.folds,
        )
        return _from_pictures(outputs, self.folds)


class StackedAveragePool(StackedLayer):
    def compute(self, channels: Tensor) -> Tensor:
        size = self.plain.output_size
        if size == 1 and channels.is_cuda:  # a sum's gradient takes no pass of its own
            return channels.sum(3, keepdim=True, dtype=channels.dtype) / channels.shape[3]
        pictures = _to_pictures(channels)
        if size == 1:  # as a mean, its gradient would come back channels-first
            return _from_pictures(functional.avg_pool2d(pictures, pictures.shape[2:]), self.folds)
        return _from_pictures(functional.adaptive_avg_pool2d(pictures, (1, size)), self.folds)


def _to_pictures(channels: Tensor) -> Tensor:
    """(batch, folds × channels, 1, time), channels last, where convolution kernels are fastest."""
    return channels.permute(2, 3, 0, 1).contiguous().flatten(2)[:, None].permute(0, 3, 1, 2)


def _from_pictures(pictures: Tensor, folds: int) -> Tensor:
    return pictures.permute(0, 2, 3, 1).squeeze(1).unflatten(2, (folds, -1)).permute(2, 3, 0, 1)


class StackedBatchNorm(StackedLayer):
    running_mean: Tensor | None
    running_var: Tensor | None

    def compute(self, channels: Tensor) -> Tensor:
        return functional.batch_norm(
            channels.reshape(1, -1, *channels.shape[2:]),
            self.running_mean,
            self.running_var,
            self.weight,
            self.bias,
            self.training or self.running_mean is None,
            self.plain.momentum,
            self.plain.eps,
        ).view(channels.shape)


class StackedDropout(StackedLayer):
    """All folds share the mask that each would have drawn alone."""

    def compute(self, channels: Tensor) -> Tensor:
        if not self.training or not self.plain.p:
            return channels
        _, width, batch, *rest = channels.shape
        mask = functional.dropout(channels.new_ones(batch, width, *rest), self.plain.p)
        return channels * mask.transpose(0, 1).contiguous()


STACKED: dict[type[nn.Module], Callable[[Any, int], nn.Module]] = {
    nn.Linear: StackedLinear,
    nn.Conv1d: StackedConv1d,
    nn.AdaptiveAvgPool1d: StackedAveragePool,
    nn.BatchNorm1d: StackedBatchNorm,
    nn.BatchNorm2d: StackedBatchNorm,
    nn.Dropout: StackedDropout,
    nn.LSTM: StackedLSTM,
}
