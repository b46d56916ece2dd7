"""One fold as an ordinary LightningDataModule."""

from collections.abc import Sequence

import numpy as np
import torch
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from painnet.core.storage import Arrays
from painnet.datamodules.augmentation import Augmenter
from painnet.datamodules.base import FoldDataModule
from painnet.protocol.splits import Fold

Batch = tuple[Tensor, ...]


class SubjectDataModule(LightningDataModule):
    """Its loaders yield `(inputs, labels)`, scaled by the fold's training subjects alone.

    Labels are positions in `classes`, or numbers less `target_mean` and over `target_sd`.
    """

    folds: int  # in its study

    def __init__(
        self,
        data: FoldDataModule,
        fold: Fold,
        fitted: Arrays,
        batch_size: int,
        augment: Augmenter | None,
    ) -> None:
        super().__init__()
        data.use([fitted])
        self._data, self._fold, self._augment = data, fold, augment
        self.batch_size, self.input_shape = batch_size, data.input_shape
        self.classes, self.outputs = data.problem.task.classes, data.problem.task.outputs
        self.target_mean = float(fitted.get("target_mean", 0))
        self.target_sd = float(fitted.get("target_sd", 1))
        self.class_weights, self.validation_weights = (
            data.fitted[name][0, 0] if name in fitted else None
            for name in ("class_weights", "validation_weights")
        )
        self.rows = {"train": fold.drawn_from, "val": fold.validation, "test": fold.test}
        self.subjects = {
            part: list(dict.fromkeys(data.problem.subjects[rows]))
            for part, rows in self.rows.items()
        }

    def batch(self, rows: Tensor, training: bool) -> Batch:
        """After mixup, a third tensor holds the share of each sample's partner."""
        rows = rows[None].to(self._data.device)
        inputs, labels = self._data.inputs(rows, training), self._data.labels(rows)[0][0]
        if not (training and self._augment):
            return inputs, labels
        changed, shares = self._augment(inputs[None])
        return (changed[0], labels) if shares is None else (changed[0], labels, shares)

    def train_dataloader(self) -> DataLoader[Batch]:
        rows = self.rows["train"]
        lone_last = len(rows) % self.batch_size == 1  # batch normalisation needs two samples
        return DataLoader(_Samples(self, rows, True), self.batch_size, True, drop_last=lone_last)

    def val_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(_Samples(self, self.rows["val"], False), self.batch_size)

    def test_dataloader(self) -> DataLoader[Batch]:
        return DataLoader(_Samples(self, self.rows["test"], False), self.batch_size)

    predict_dataloader = test_dataloader


class _Samples(Dataset[Batch]):
    def __init__(self, owner: SubjectDataModule, rows: np.ndarray, training: bool) -> None:
        self._owner, self._rows, self._training = owner, torch.from_numpy(rows), training

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, place: int) -> Batch:
        return self.__getitems__([place])[0]

    def __getitems__(self, places: Sequence[int]) -> list[Batch]:
        batch = self._owner.batch(self._rows[list(places)], self._training)
        return list(zip(*batch, strict=True))
