"""What a network's outputs mean: the loss that trains them, and the predictions that they give."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from painnet.protocol.levels import median_levels
from painnet.protocol.task import Task

_LEAST_WIDTH = 1e-6


class Head:
    """One output for a number or for two classes, else a score for each class."""

    def __init__(self, task: Task) -> None:
        self.task = task

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self.task.classes is None:
            return functional.mse_loss(outputs.view(-1), targets, reduction="none")
        if self.task.outputs == 1:
            return functional.binary_cross_entropy_with_logits(
                outputs.view(-1), targets.float(), reduction="none"
            )
        return functional.cross_entropy(outputs, targets, reduction="none")

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return self.scores(outputs.double()).softmax(dim=1).numpy()

    def scores(self, outputs: Tensor) -> Tensor:
        """A logit for each class, or the number."""
        if self.task.classes is None:
            return outputs[:, 0]
        return functional.pad(outputs, (1, 0)) if outputs.shape[1] == 1 else outputs

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)


class OrdinalHead(Head):
    """A cumulative link: the first output is an intensity, on a line that is cut into levels.

    The next outputs are the widths of the inner levels. The last is spare, so that any classifier
    serves as it is.
    """

    def __init__(self, task: Task, ranks: Sequence[int], device: torch.device) -> None:
        super().__init__(task)
        self._ranks = np.array(ranks)
        self._ranks_on_device = torch.tensor(ranks, device=device)

    def losses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        levels = self._ranks_on_device.take(targets)
        return functional.nll_loss(_log_chances(outputs), levels, reduction="none")

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        return _log_chances(outputs.double()).exp().numpy()[:, self._ranks]

    def scores(self, outputs: Tensor) -> Tensor:
        return _log_chances(outputs).index_select(1, self._ranks_on_device)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return median_levels(probabilities, self._ranks)


def _log_chances(outputs: Tensor) -> Tensor:
    """Of each level, from the lowest: the chance of passing the cut below, less the cut above."""
    # A width of 1.3 at the start makes the levels about equally likely.
    widths = functional.softplus(outputs[:, 1:-1] + 1) + _LEAST_WIDTH
    cuts = functional.pad(widths.cumsum(dim=1), (1, 0))
    above = outputs[:, :1] - (cuts - cuts.mean(dim=1, keepdim=True))
    # sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), which cannot cancel.
    return (
        functional.pad(functional.logsigmoid(above), (1, 0))
        + functional.pad(functional.logsigmoid(-above), (0, 1))
        + functional.pad((-torch.expm1(-widths)).log(), (1, 1))
    )
