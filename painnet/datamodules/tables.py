"""Feature tables, cleaned and standardised for each fold."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from painnet.core.storage import Arrays
from painnet.corpora.corpus import LeftOut
from painnet.datamodules.base import FoldDataModule
from painnet.protocol.cleaning import dropped_columns, fit_cleaning


class TableDataModule(FoldDataModule):
    form = "a feature table"

    def fit_inputs(self, trainings: Sequence[np.ndarray]) -> list[Arrays]:
        return fit_cleaning(self.problem.features.values, trainings)

    def scale(self, batch: Tensor, training: bool) -> Tensor:
        batch.sub_(self.fitted["median"])
        if self._has_gaps:
            batch.nan_to_num_(0, 0, 0)
        return torch.addcmul(self.fitted["offset"], batch, self.fitted["factor"], out=batch)

    def left_out(self, fitted: Arrays) -> list[LeftOut]:
        return dropped_columns(fitted, self.problem.features.names)

    @cached_property
    def _has_gaps(self) -> bool:
        return not np.isfinite(self.problem.features.values.sum(dtype=np.float32))
