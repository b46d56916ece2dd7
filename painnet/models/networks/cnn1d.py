"""The one-dimensional convolutional network of Shoukry et al. 2020."""

from itertools import pairwise

from pydantic import PositiveInt
from torch import Tensor, nn


class CNN1d(nn.Module):
    graph_safe = True

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        filters: list[PositiveInt],
        width: PositiveInt,
    ) -> None:
        super().__init__()
        channels, length = input_shape
        # Zero padding would add false edges, so it is kept for windows too short to do without.
        padding = 0 if length > len(filters) * (width - 1) else width // 2
        widths = [channels, *filters]
        self.layers = nn.Sequential()
        for before, after in pairwise(widths):
            convolution = nn.Conv1d(before, after, width, padding=padding)
            self.layers.extend([convolution, nn.ReLU()])
        self.layers.extend([nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(widths[-1], outputs)])

    def forward(self, windows: Tensor) -> Tensor:
        return self.layers(windows)
