"""`model=deep`: for each feature set, a curve through every column beside one hidden layer."""

from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import PositiveInt
from torch import Tensor, nn

from painnet.config.settings import Share
from painnet.models.networks.branches import mean_of_present

_KNEE = 1.5  # SDs, beyond which a value counts for little more
_GAIN = 1.88  # gives a squashed normal variable an SD near one
_MOST_SDS = 5
# Wider sets have few samples for each column, and no room for a curve through each.
_MOST_CURVED_COLUMNS = 4096


class Deep(nn.Module):
    """Its score is the mean over the sets that a sample has.

    Each layer's output is divided by the root of its width. So a set of any width learns at one
    pace, and gradient descent finds first what many columns agree on, as ridge regression does.
    """

    graph_safe = True
    takes_groups = True  # see `BranchDataModule`
    usual_length = 6, 200  # epochs, and the fewest steps

    def __init__(
        self,
        input_shape: tuple[int, ...],
        outputs: int,
        groups: Mapping[str, Sequence[np.ndarray]],
        hidden: PositiveInt,
        branch_dropout: Share,
    ) -> None:
        super().__init__()
        self.spans = [slice(int(own[0]), int(own[-1]) + 1) for own in groups["set"]]
        self.branches = nn.ModuleList(
            _Curved(len(own), hidden, outputs)
            if len(own) <= _MOST_CURVED_COLUMNS
            else _Straight(len(own), outputs)
            for own in groups["set"]
        )
        self.branch_dropout = nn.Dropout(branch_dropout)

    def forward(self, features: Tensor) -> Tensor:
        sets = [features[:, span] for span in self.spans]
        scores = [
            (branch(own.nan_to_num()), ~own[:, 0].isnan())
            for branch, own in zip(self.branches, sets, strict=True)
        ]
        return mean_of_present(scores, self.branch_dropout)


class _Straight(nn.Module):
    def __init__(self, columns: int, outputs: int) -> None:
        super().__init__()
        self.line, self.pace = nn.Linear(columns, outputs), 4 * columns**-0.5
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, own: Tensor) -> Tensor:
        scores: Tensor = self.line(own.clamp_(-_MOST_SDS, _MOST_SDS))
        return scores * self.pace


class _Curved(nn.Module):
    def __init__(self, columns: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.hidden, self.pace = hidden, columns**-0.5
        # Among few columns, it is worth looking harder for those that act together.
        self.pace_of_units = hidden**-0.5 * float(np.clip((128 / columns) ** 0.5, 1, 3))
        # One product gives the hidden units and the straight line.
        self.first = nn.Linear(columns, hidden + outputs, bias=False)
        self.square, self.cube = (nn.Linear(columns, outputs, bias=False) for _ in range(2))
        self.last = nn.Linear(hidden, outputs)
        for weight in self.parameters():
            nn.init.zeros_(weight)
        nn.init.normal_(self.first.weight[:hidden])

    def forward(self, own: Tensor) -> Tensor:
        own = own.div_(_KNEE).tanh_().mul_(_GAIN)
        # Polynomials that are nearly uncorrelated for a normal variable.
        square = own.square().sub_(1)
        cube = (square - 0.9).mul_(own)
        first = self.first(own) * self.pace
        units = nn.functional.gelu(first[:, : self.hidden]) * self.pace_of_units
        curves = (self.square(square) + self.cube(cube)) * self.pace
        scores: Tensor = first[:, self.hidden :] + curves + self.last(units)
        return scores * 2
