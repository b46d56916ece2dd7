"""Feature tables in which a sample may lack a whole feature set or channel."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.datamodules.tables import TableDataModule
from painnet.features.column_groups import groups_of
from painnet.features.extraction import empty_rows
from painnet.protocol.cleaning import fit_cleaning


class BranchDataModule(TableDataModule):
    """Each set or channel is cleaned by the training samples that have it, and is NaN in the rest.

    The network is built with `groups`: the columns of each set, and of each channel.
    """

    @property
    def groups(self) -> dict[str, list[list[int]]]:
        sets = groups_of(self.problem.features, "set").values()
        ways = {"set": sets, "channel": self._channels}
        return {by: [columns.tolist() for columns in own] for by, own in ways.items()}

    def resident(self, values: np.ndarray) -> Tensor:
        """A gap in a group that is there is stored as infinite, so that NaN means absence alone."""
        marked = values.astype(np.float32)
        for columns in self._channels:
            gaps = np.isnan(_columns(marked, columns))
            rows, places = np.nonzero(gaps & ~gaps.all(axis=1, keepdims=True))
            marked[rows, columns[places]] = np.inf
        return super().resident(marked)

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        values = self.problem.features.values
        all_fitted: list[Arrays] = [{} for _ in trainings]
        for columns in self._channels:
            own = _columns(values, columns)
            present = ~empty_rows(own)
            having = [rows[present[rows]] if present[rows].any() else rows for rows in trainings]
            for fitted, cleaning in zip(all_fitted, fit_cleaning(own, having), strict=True):
                if not cleaning["factor"].any():  # nothing to learn from, so every sample lacks it
                    cleaning["offset"] = np.full(len(columns), np.nan)
                for name, array in cleaning.items():
                    fitted.setdefault(name, np.empty(values.shape[1]))[columns] = array
        return all_fitted

    def scale(self, batch: Tensor, training: bool) -> Tensor:
        batch.sub_(self.fitted["median"]).nan_to_num_(torch.nan, 0, 0)
        return torch.addcmul(self.fitted["offset"], batch, self.fitted["factor"], out=batch)

    @cached_property
    def _channels(self) -> list[np.ndarray]:
        return list(groups_of(self.problem.features, "channel").values())


def _columns(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """With no copy where they lie together, as a wide set's do."""
    together = columns[-1] - columns[0] + 1 == len(columns)
    return values[:, columns[0] : columns[-1] + 1] if together else values[:, columns]
