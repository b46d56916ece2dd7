"""Which rows a fold trains on at each step. That depends on the fold and the seed alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch

from painnet.protocol.splits import Fold

USUAL_LENGTH = 30, 1500  # epochs, and the fewest steps


@dataclass(frozen=True)
class Schedule:
    """The same for every fold of a study, so that folds of different sizes share steps."""

    epochs: int
    steps: int  # in each epoch
    batch_size: int
    seed: int

    @classmethod
    def of(
        cls,
        folds: Sequence[Fold],
        epochs: int | None,
        batch_size: int,
        seed: int,
        usual: tuple[int, int] = USUAL_LENGTH,
    ) -> "Schedule":
        sizes = [len(fold.train) for fold in folds if not fold.final]
        batch_size = max(2, min(batch_size, *sizes))
        steps = math.ceil(sum(sizes) / len(sizes) / batch_size)
        epochs = epochs or max(usual[0], math.ceil(usual[1] / steps))
        return cls(epochs, steps, batch_size, seed)

    def rows(self, train: np.ndarray, epoch: int) -> np.ndarray:
        """An epoch's batches, cut from an endless series of shuffles of the training rows."""
        length = self.steps * self.batch_size
        first_pass, skip = divmod(epoch * length, len(train))
        passes = range(first_pass, first_pass + math.ceil((skip + length) / len(train)))
        order = np.concatenate([_shuffle(self.seed, number, len(train)) for number in passes])
        return train[order[skip : skip + length]].reshape(self.steps, self.batch_size)

    def rows_of(self, fold: Fold, epoch: int) -> np.ndarray:
        """Each member of an ensemble has its own shuffles."""
        own = replace(self, seed=member_seed(self.seed, fold.member)) if fold.member else self
        return own.rows(fold.drawn_from, epoch)

    def dropout_seeds(self, epoch: int) -> np.ndarray:
        """One for each step, so that training resumes at any step with no random state saved."""
        return np.random.default_rng([self.seed, epoch, 1]).integers(2**32, size=self.steps)


@dataclass(frozen=True)
class AdaptingSchedule(Schedule):
    """A share of each batch is the held-out person's. The rest guards against forgetting."""

    share: float

    def rows_of(self, fold: Fold, epoch: int) -> np.ndarray:
        rows = super().rows_of(fold, epoch)
        if len(fold.adapt):
            count = math.ceil(self.share * self.batch_size)
            shuffled = fold.adapt[_shuffle(self.seed, epoch, len(fold.adapt))]
            rows[:, :count] = np.resize(shuffled, (self.steps, count))
        return rows


def micro_batches(rows: torch.Tensor, count: int) -> Sequence[torch.Tensor]:
    """The batches whose gradients make up one step."""
    return rows.tensor_split(count, dim=-1) if count > 1 else [rows]


def member_seed(seed: int, member: int) -> int:
    """The first member has the study's seed. No other is a member under a neighbouring seed."""
    return int(np.random.default_rng([seed, member, 3]).integers(2**32)) if member else seed


@lru_cache(maxsize=64)
def _shuffle(seed: int, number: int, size: int) -> np.ndarray:
    return np.random.default_rng([seed, number, 2]).permutation(size)
