"""The multi-layer perceptron of Shoukry et al. 2020."""

from itertools import pairwise

from pydantic import PositiveInt
from torch import Tensor, nn

from painnet.config.settings import Share
from painnet.models.networks.layers import dense_block


class MLP(nn.Module):
    graph_safe = True

    def __init__(
        self, input_shape: tuple[int, ...], outputs: int, hidden: list[PositiveInt], dropout: Share
    ) -> None:
        super().__init__()
        widths = [input_shape[0], *hidden]
        self.layers = nn.Sequential()
        for before, after in pairwise(widths):
            self.layers.extend([*dense_block(before, after), nn.Dropout(dropout)])
        self.layers.append(nn.Linear(widths[-1], outputs))

    def forward(self, features: Tensor) -> Tensor:
        return self.layers(features)
