"""Sequences of frozen embeddings, (steps, width), standardised for each fold."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.datamodules.base import FoldDataModule

# Of the mean variance. A unit that training barely excites must not swamp a new person's input.
_VARIANCE_FLOOR = 0.01


class SequenceDataModule(FoldDataModule):
    form = "embedding sequences"

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        return _fit_standardisation(self.problem.features.values, trainings)

    def scale(self, batch: Tensor, training: bool) -> Tensor:
        return torch.addcmul(self.fitted["offset"], batch, self.fitted["factor"], out=batch)


class ViewDataModule(SequenceDataModule):
    """(views, steps, width): a clip as it is, then augmented copies, which only training sees."""

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[2:])

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        return _fit_standardisation(self.problem.features.values[:, 0], trainings)

    def inputs(self, rows: Tensor, training: bool) -> Tensor:
        # One draw serves all folds, each of which would have made it alone.
        views = self.values.shape[1]
        view = torch.randint(views, rows.shape[1:], device=self.device) if training else 0
        return self.scale(self.values[rows, view], training).flatten(0, 1)


def _fit_standardisation(embeddings: np.ndarray, trainings: Sequence[np.ndarray]) -> list[Arrays]:
    """A factor and an offset for each unit, over the steps of each set of rows."""
    means = embeddings.mean(axis=1, keepdims=True, dtype=float)
    variances = np.stack([steps.var(axis=0, keepdims=True, dtype=float) for steps in embeddings])
    all_fitted = []
    for rows in trainings:
        variance = means[rows].var(axis=0) + variances[rows].mean(axis=0)
        factor = (variance + (_VARIANCE_FLOOR * variance.mean() or 1)) ** -0.5
        all_fitted.append({"factor": factor, "offset": -means[rows].mean(axis=0) * factor})
    return all_fitted
