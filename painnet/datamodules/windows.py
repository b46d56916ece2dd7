"""Raw windows of shape (channels, time), scaled in one of four ways."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.datamodules.base import FoldDataModule


class WindowDataModule(FoldDataModule):
    """`amplitude` centres each window and divides by the channel's mean SD in training.

    `window` z-scores each window, and `range` maps its extremes to -1 and 1. `paper` does that in
    training alone, and uses the mean training extremes for any other window.
    """

    form = "raw windows"

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        return [
            {name: values[rows].mean(axis=0) for name, values in self._statistics.items()}
            for rows in trainings
        ]

    def scale(self, batch: Tensor, training: bool) -> Tensor:
        scaling = self.problem.features.window_scaling
        if scaling in ("range", "paper"):
            if training or scaling == "range":
                low, high = batch.aminmax(dim=-1, keepdim=True)
            else:
                low, high = self.fitted["low"], self.fitted["high"]
            return batch.sub_((high + low) / 2).mul_(_reciprocal((high - low) / 2))
        # The first value goes first, so that a flat window becomes exactly zero.
        batch.sub_(batch[..., :1].clone())
        batch.sub_(batch.mean(dim=-1, keepdim=True))
        if scaling == "window":
            return batch.mul_(_reciprocal(batch.std(dim=-1, correction=0, keepdim=True)))
        return batch.mul_(_reciprocal(self.fitted["sd"]))

    @cached_property
    def _statistics(self) -> Arrays:
        values = self.problem.features.values
        blocks = np.array_split(values, max(1, values.size // 4_000_000))
        return {
            name: np.concatenate([measure(b.astype(float), axis=2, keepdims=True) for b in blocks])
            for name, measure in (("low", np.min), ("high", np.max), ("sd", np.std))
        }


def _reciprocal(spread: Tensor) -> Tensor:
    return torch.nan_to_num(1 / spread, posinf=0)
