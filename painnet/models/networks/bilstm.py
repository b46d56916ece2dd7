"""The bidirectional LSTM that Shoukry et al. 2020 put on top of VGG16."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from painnet.config.settings import Share


class BiLSTM(nn.Module):
    """Reads (steps, width) embeddings both ways, and predicts from the two final states."""

    graph_safe = True

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        hidden: PositiveInt,
        layers: PositiveInt,
        dropout: Share,
    ) -> None:
        super().__init__()
        _, width = input_shape
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(width, hidden, layers, batch_first=True, bidirectional=True)
        self.head = nn.Sequential(nn.Dropout(dropout), nn.Linear(2 * hidden, outputs))

    def forward(self, embeddings: Tensor) -> Tensor:
        _, (final, _) = self.lstm(self.dropout(embeddings))
        return self.head(torch.cat([final[-2], final[-1]], dim=1))
