"""What a learner is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from painnet.features.extraction import Features
from painnet.protocol.task import Task


@dataclass(frozen=True)
class OtherData:
    """Rows that are only trained on. A person who is also in the study has their name there."""

    values: np.ndarray
    targets: np.ndarray
    subjects: np.ndarray


@dataclass(frozen=True)
class Start:
    """The weights from which a network starts."""

    weights: dict[str, np.ndarray]
    new_head: bool
    model: str  # the name of the one that they are from


@dataclass(frozen=True)
class Problem:
    """Everything that there is to learn from, one row for each sample."""

    features: Features
    targets: np.ndarray
    subjects: np.ndarray
    task: Task
    # The same samples under other `features` settings, for a search over those.
    with_features: Callable[[dict[str, Any]], Features] | None = None
    # Whether most people have one class. Like the splits, it is decided once for the corpus.
    between_people: bool = False
    spans: np.ndarray | None = None  # from `overlaps.spans_of`, where some windows overlap
    also: OtherData | None = None
    start: Start | None = None

    @property
    def strata(self) -> np.ndarray | None:
        """What groups of people must hold in proportion."""
        return self.targets if self.between_people else None

    def weighs_classes(self, class_weight: str | None) -> bool:
        """Between people it is no choice: a class's share would tell who is held out."""
        return bool(self.task.classes) and (self.between_people or class_weight == "balanced")
