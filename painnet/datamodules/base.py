"""One copy of the data on the device, from which each fold of a stack draws its own batches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.corpora.corpus import LeftOut
from painnet.datamodules.residence import on_device
from painnet.protocol.balancing import class_weights
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold


class FoldDataModule(ABC):
    """Rows come as (folds, batch), and inputs as (folds × batch, …).

    What a fold fitted is applied to its batch, so the data is never copied for a fold.
    """

    form: ClassVar[str]  # what it serves, in the words of `datamodules.augmentation`

    def __init__(self, problem: Problem, device: torch.device, balance_classes: bool) -> None:
        self.problem = problem
        self.device = device
        self.balance_classes = balance_classes and problem.task.classes is not None
        self.values = self.resident(problem.features.values)
        self.targets = torch.tensor(problem.targets, device=device)
        self.fitted: dict[str, Tensor] = {}

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of one sample, as the network sees it."""
        return tuple(self.values.shape[1:])

    @property
    def groups(self) -> dict[str, list[list[int]]] | None:
        """For a network that takes them, the columns of each set and of each channel."""
        return None

    @property
    def backbone(self) -> dict[str, Any] | None:
        """The settings of a backbone to train under the network."""
        return None

    def resident(self, values: np.ndarray) -> Tensor:
        return on_device(values.astype(np.float32, copy=False), self.device)

    @abstractmethod
    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        """Fit the input scaling on each of these sets of rows."""

    @abstractmethod
    def scale(self, batch: Tensor, training: bool) -> Tensor:
        """Scale a (folds, batch, …) tensor with `self.fitted`; in place, if that helps."""

    def left_out(self, fitted: Arrays) -> list[LeftOut]:
        return []

    def fit(self, folds: Sequence[Fold]) -> list[Arrays]:
        task = self.problem.task
        all_fitted = self.fit_inputs([fold.train for fold in folds])
        for fold, fitted in zip(folds, all_fitted, strict=True):
            targets = self.problem.targets[fold.train]
            if task.classes is None:
                fitted["target_mean"] = np.array(targets.mean())
                fitted["target_sd"] = np.array(targets.std() or 1.0)
            elif self.balance_classes:
                for name, rows in (("class", fold.drawn_from), ("validation", fold.validation)):
                    fitted[f"{name}_weights"] = self._class_weights(rows)
        return all_fitted

    def _class_weights(self, rows: np.ndarray) -> np.ndarray:
        classes = len(self.problem.task.classes or ())
        return class_weights(self.problem.targets[rows], classes) if len(rows) else np.ones(classes)

    def use(self, all_fitted: Sequence[Arrays]) -> None:
        """Serve the folds that fitted these."""
        self.fitted = {
            name: torch.from_numpy(np.stack([f[name][None] for f in all_fitted])).to(
                self.device, torch.float64 if name.startswith("target") else torch.float32
            )
            for name in all_fitted[0]
        }

    def inputs(self, rows: Tensor, training: bool) -> Tensor:
        batch = self.values.index_select(0, rows.reshape(-1)).unflatten(0, rows.shape)
        return self.scale(batch, training).flatten(0, 1)

    def labels(self, rows: Tensor, training: bool = True) -> tuple[Tensor, Tensor | None]:
        """Targets and their weights, shaped like `rows`. Numbers are standardised."""
        targets = self.targets.take(rows)
        if self.problem.task.classes is None:
            return ((targets - self.fitted["target_mean"]) / self.fitted["target_sd"]).float(), None
        if self.balance_classes:
            weights = self.fitted["class_weights" if training else "validation_weights"]
            return targets, weights[:, 0].gather(1, targets)
        return targets, None

    def padded_batches(
        self, rows_of_folds: Sequence[np.ndarray], size: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Rows for evaluation, and which of them are real. Padding repeats a fold's own rows."""
        longest = max(map(len, rows_of_folds))
        rows = np.stack([np.resize(rows, longest) for rows in rows_of_folds])
        real = np.arange(longest) < np.array([[len(rows)] for rows in rows_of_folds])
        yield from zip(
            torch.from_numpy(rows).to(self.device).split(size, dim=1),
            torch.from_numpy(real).to(self.device).split(size, dim=1),
            strict=True,
        )
