"""What a classical model is: fitted to plain arrays, from which alone it predicts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from painnet.core.storage import Arrays
from painnet.models.classical.cleaned_table import CleanedTable
from painnet.protocol.design import subject_groups

Fraction = Annotated[float, Field(gt=0, le=1)]

_WEIGHTS_AT_ONCE = 2**19


@dataclass
class Training:
    """The rows of a table that a model learns from. The other fields have one entry a row."""

    table: CleanedTable
    rows: np.ndarray
    targets: np.ndarray  # numbers, or positions among the classes, each of which is present
    subjects: np.ndarray
    weights: np.ndarray | None
    classes: int | None  # None for regression
    seed: int
    threads: int = 1
    share: float = 1  # of the fold's training samples, where these are a balanced subset
    memo: dict[Any, Any] = field(default_factory=dict)  # work that the next model may reuse
    device: str | None = None  # a GPU, where the table is large enough to repay one

    @property
    def values(self) -> np.ndarray:
        return self.table.values[self.rows]

    def groups(self, count: int) -> list[np.ndarray]:
        """Positions, split into inner groups of whole subjects."""
        targets = self.targets if self.classes else self.targets.astype(float)
        return subject_groups(self.subjects, targets, count, self.seed)


class Outputs(NamedTuple):
    targets: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> "Outputs":
        return cls(numbers, np.empty((len(numbers), 0)))

    @classmethod
    def of_probabilities(cls, probabilities: np.ndarray) -> "Outputs":
        return cls(probabilities.argmax(axis=1), probabilities)

    @classmethod
    def averaged(cls, each: "list[Outputs]") -> "Outputs":
        """Of the classifiers that were fitted on a fold's balanced subsets."""
        if len(each) == 1:
            return each[0]
        return cls.of_probabilities(np.mean([own.probabilities for own in each], axis=0))


class Fitted(NamedTuple):
    arrays: Arrays
    chosen: dict[str, Any] = {}  # settings that the model picked for itself
    held_out: Outputs | None = None  # for each row by a fit without its subject, if that came free


class ClassicalModel(ABC):
    """Holds settings only, so that threads share one. Arrays may come from a stranger's file."""

    classifies = True
    regresses = True
    wants_standardised = True
    uses_gpu = False
    weights_suffice = False  # true if weights alone make it predict a rare class as readily

    @abstractmethod
    def fit(self, training: Training) -> Fitted: ...

    @abstractmethod
    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs: ...

    def try_on(self, training: Training, rows: np.ndarray) -> Outputs:
        """The outputs for other rows of the table, by a model that is not kept."""
        return self.predict(self.fit(training).arrays, training.table.values[rows])

    def try_each(self, trainings: Sequence[Training], rows: np.ndarray) -> Iterator[Outputs]:
        """As `try_on`, for many labellings of one table. A model may fit them all at once."""
        for training in trainings:
            yield self.try_on(training if training.share == 1 else replace(training, memo={}), rows)

    def working_bytes(self, rows: int, columns: int) -> int:
        """About how much memory one fit takes."""
        return 16 * rows * columns


def in_batches(trainings: Sequence[Training]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The table's rows that any of these classifiers has, and a batch of them as weights.

    The weights are (trainings, classes, rows), and zero but for a row's own class.
    """
    used = np.zeros(len(trainings[0].table.values), bool)
    for training in trainings:
        used[training.rows] = True
    places = np.cumsum(used) - 1
    for classes, group in groupby(trainings, lambda training: training.classes or 1):
        alike, size = list(group), max(1, _WEIGHTS_AT_ONCE // (classes * int(used.sum())))
        for batch in (alike[first : first + size] for first in range(0, len(alike), size)):
            weights = np.zeros((len(batch), classes, used.sum()))
            for own, training in zip(weights, batch, strict=True):
                own[training.targets, places[training.rows]] = (
                    1 if training.weights is None else training.weights
                )
            yield np.flatnonzero(used), weights
