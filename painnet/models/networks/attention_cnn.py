"""A compact multi-scale convolutional network with attention, after Lu et al. 2023."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from painnet.config.settings import Share

_SHORT, _LONG = 2, 9  # kernel lengths, in strides
_WAVES = 4  # cosines that tell a filter where in the window it is
_FLAT = 1e-3  # an SD below this share of the usual one is not magnified


class AttentionCNN(nn.Module):
    """Short and long kernels, squeeze-and-excitation, then attention over the window's moments.

    A convolution is a linear layer over patches here, since those stack well on a CPU too.
    """

    graph_safe = True

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        filters: PositiveInt,
        moments: PositiveInt,
        dropout: Share,
    ) -> None:
        super().__init__()
        channels, length = input_shape
        self.stride = math.ceil(math.sqrt(length) / 2)
        self.places = math.ceil(length / self.stride)
        self.moments = min(moments, self.places)
        views, width = 2 * channels, 2 * filters
        self.short = _filters(views * (_SHORT * self.stride + 1) + _WAVES, filters)
        self.long = _filters(views * (_LONG + 1) + _WAVES, filters)
        squeezed = max(1, width // 4)
        self.excitation = nn.Sequential(
            nn.Linear(width, squeezed), nn.ReLU(), nn.Linear(squeezed, width), nn.Sigmoid()
        )
        self.attention = nn.Linear(width, 1, bias=False)  # a softmax ignores any bias
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(self.moments * width, outputs))

    def forward(self, windows: Tensor) -> Tensor:
        views, sizes = _shapes_and_sizes(windows)
        views = _padded(views, self.places * self.stride)
        coarse = views.unflatten(2, (self.places, self.stride)).mean(dim=3)
        where = _waves(self.places, windows).expand(len(windows), -1, -1)
        context = torch.cat([sizes[:, None].expand(-1, self.places, -1), where], dim=2)
        short = self.short(_patches(views, _SHORT * self.stride, self.stride, context))
        long = self.long(_patches(coarse, _LONG, 1, context))
        found = torch.cat([short, long], dim=1).unflatten(0, (-1, self.places))
        if self.moments < self.places:
            found = functional.adaptive_avg_pool1d(found.mT, self.moments).mT
        found = found * self.excitation(found.mean(dim=1))[:, None]
        weights = self.attention(found.flatten(0, 1)).view(-1, self.moments).softmax(dim=1)
        # The moments stay apart, since a response is locked to its stimulus.
        return self.head((found * (self.moments * weights)[..., None]).flatten(1))


def _filters(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU())


def _shapes_and_sizes(windows: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel and its slope at unit SD, and the logarithms of their SDs.

    Sizes differ between people by orders of magnitude, and would drown the shapes.
    """
    views = torch.cat([windows, windows.diff(prepend=windows[..., :1])], dim=1)
    views = views - views.mean(dim=2, keepdim=True)
    sizes = views.square().mean(dim=2).add(_FLAT**2).sqrt()
    return views / sizes[..., None], sizes.log() / 2


def _padded(views: Tensor, length: int) -> Tensor:
    """Zeros would add false edges."""
    extra = length - views.shape[2]
    return functional.pad(views, (extra // 2, extra - extra // 2), "replicate") if extra else views


def _waves(places: int, like: Tensor) -> Tensor:
    times = (torch.arange(places, device=like.device, dtype=like.dtype) + 0.5) / places
    return (math.pi * times[:, None] * torch.arange(1, _WAVES + 1, device=like.device)).cos()


def _patches(views: Tensor, size: int, stride: int, context: Tensor) -> Tensor:
    """A row for each place in each window: the points around it, and its context."""
    patches = _padded(views, views.shape[2] + size - stride).unfold(2, size, stride)
    return torch.cat([patches.transpose(1, 2).flatten(2), context], dim=2).flatten(0, 1)
