"""A dense network with a branch for each feature set or channel, any of which may be missing."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from painnet.config.settings import Share

_MOST_SDS = 5
_WIDE = 256  # columns
_WIDE_PACE = 4  # a wide branch learns as fast as one of this many columns


class Branches(nn.Module):
    """The head sees the mean of the branches that a sample has. It lacks one that is all NaN."""

    graph_safe = True
    takes_groups = True  # see `BranchDataModule`

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        groups: Mapping[str, Sequence[np.ndarray]],
        by: Literal["auto", "set", "channel"],
        hidden: Annotated[list[PositiveInt], Field(min_length=1)],
        dropout: Share,
        branch_dropout: Share,
    ) -> None:
        """`groups` holds the columns of each branch, for each way of dividing them."""
        super().__init__()
        if by == "auto":
            by = "set" if len(groups["set"]) > 1 else "channel"
        self.branches = nn.ModuleList(_Branch(columns, hidden, dropout) for columns in groups[by])
        self.branch_dropout = nn.Dropout(branch_dropout)
        self.head = nn.Linear(hidden[-1], outputs)

    def forward(self, features: Tensor) -> Tensor:
        codes = [branch(features) for branch in self.branches]
        return self.head(mean_of_present(codes, self.branch_dropout))


def mean_of_present(branches: Sequence[tuple[Tensor, Tensor]], dropout: nn.Module) -> Tensor:
    """Each branch gives its code, and which samples have it. `dropout` never takes them all."""
    codes, presences = zip(*branches, strict=True)
    present = torch.stack(presences, dim=1).to(codes[0].dtype)
    kept = dropout(present).sign()
    kept = kept.where(kept.any(dim=1, keepdim=True), present)
    shares = kept / kept.sum(dim=1, keepdim=True).clamp_min(1)
    return (torch.stack(codes, dim=1) * shares[..., None]).sum(dim=1)


class _Branch(nn.Module):
    """It has no batch normalisation, whose statistics would count the samples that lack it."""

    def __init__(self, columns: np.ndarray, hidden: list[int], dropout: float) -> None:
        super().__init__()
        stretches = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
        self.spans = [slice(int(own[0]), int(own[-1]) + 1) for own in stretches]
        # Adam moves every weight alike, so a wide branch would learn its samples by heart before
        # a narrow one had begun.
        self.pace = _WIDE_PACE / len(columns) if len(columns) > _WIDE else 1
        self.layers = nn.Sequential()
        for before, after in pairwise([len(columns), *hidden]):
            self.layers.extend([nn.Linear(before, after), nn.ELU(), nn.Dropout(dropout)])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        own = torch.cat([features[:, span] for span in self.spans], dim=1)
        present = ~own.isnan().all(dim=1)
        return self.layers(own.nan_to_num_().clamp_(-_MOST_SDS, _MOST_SDS).mul_(self.pace)), present
