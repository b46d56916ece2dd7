"""The autoencoder of Shoukry et al. 2020, with a small head on its code."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from painnet.models.networks.layers import dense_block


class Autoencoder(nn.Module):
    """Having `reconstruct`, it first learns to reproduce its input, and then the labels."""

    graph_safe = True

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        hidden: PositiveInt,
        code: PositiveInt,
        head: PositiveInt,
        fine_tune: bool,
    ) -> None:
        super().__init__()
        inputs = math.prod(input_shape)
        self.fine_tune = fine_tune
        self.encoder = nn.Sequential(
            nn.Flatten(), *dense_block(inputs, hidden), *dense_block(hidden, code)
        )
        self.decoder = nn.Sequential(*dense_block(code, hidden), nn.Linear(hidden, inputs))
        self.head = nn.Sequential(*dense_block(code, head), nn.Linear(head, outputs))

    def reconstruct(self, windows: Tensor) -> Tensor:
        return self.decoder(self.encoder(windows)).reshape(windows.shape)

    def forward(self, windows: Tensor) -> Tensor:
        if self.fine_tune:
            return self.head(self.encoder(windows))
        self.encoder.eval()  # a frozen encoder keeps its normalisation statistics too
        with torch.no_grad():
            code = self.encoder(windows)
        self.encoder.train(self.training)
        return self.head(code)
