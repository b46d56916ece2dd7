"""A convolution of many folds as a few batched matrix products.

cuDNN takes the folds as groups, and spends most of its time rearranging them. With time as the
outer axis, (folds, time, batch, channels), each tap of a kernel reads a slice that needs no copy.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_TENSOR_CORE_WIDTH = 8


def convolve(inputs: Tensor, weight: Tensor, bias: Tensor | None, dilation: int) -> Tensor:
    """`weight` is (folds, taps, inputs, outputs) and `bias` (folds, outputs). Nothing is padded."""
    folds, taps, width, filters = weight.shape
    batch = inputs.shape[2]
    bias = weight.new_zeros(folds, filters) if bias is None else bias
    if torch.is_autocast_enabled(inputs.device.type):
        kind = torch.get_autocast_dtype(inputs.device.type)
        inputs, weight, bias = inputs.to(kind), weight.to(kind), bias.to(kind)
    product = _by_patches if taps * width < filters else _ByTaps.apply
    outputs: Tensor = product(inputs.flatten(1, 2), weight, bias[:, None], dilation * batch)
    return outputs.unflatten(1, (-1, batch))


def _slices(rows: Tensor, taps: int, shift: int) -> list[Tensor]:
    length = rows.shape[1] - (taps - 1) * shift
    return [rows.narrow(1, tap * shift, length) for tap in range(taps)]


def _by_patches(rows: Tensor, weight: Tensor, bias: Tensor, shift: int) -> Tensor:
    """For few input channels, where a copy for each tap is less than a pass over the outputs."""
    slices = _slices(rows, weight.shape[1], shift)
    weight = torch.cat([weight.flatten(1, 2), bias], dim=1)
    spare = -weight.shape[1] % _TENSOR_CORE_WIDTH
    ones = rows.new_ones(()).expand(*slices[0].shape[:2], 1 + spare)
    return torch.cat([*slices, ones], dim=2) @ functional.pad(weight, (0, 0, 0, spare))


class _ByTaps(torch.autograd.Function):
    """Autograd would fill a whole tensor with the gradient of each slice."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor, shift: int) -> Tensor:
        ctx.save_for_backward(rows, weight)
        ctx.shift = shift
        first, *others = zip(_slices(rows, weight.shape[1], shift), weight.unbind(1), strict=True)
        outputs = torch.baddbmm(bias, *first)
        for own, tap in others:
            outputs.baddbmm_(own, tap)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        rows, weight = ctx.saved_tensors
        gradient, taps = gradient.contiguous(), weight.shape[1]
        of_weight = torch.stack([own.mT @ gradient for own in _slices(rows, taps, ctx.shift)], 1)
        of_rows = None
        if ctx.needs_input_grad[0]:
            of_rows = rows.new_empty(rows.shape)
            of_rows[:, gradient.shape[1] :] = 0
            for tap, own in enumerate(_slices(of_rows, taps, ctx.shift)):
                own.baddbmm_(gradient, weight[:, tap].mT, beta=min(tap, 1))
        return of_rows, of_weight, gradient.sum(dim=1, keepdim=True), None
