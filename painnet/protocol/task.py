"""What is predicted: one of several classes, or a number."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from painnet.config.settings import Settings
from painnet.core.ordering import natural_order
from painnet.errors import PainnetError, listed

MOST_CLASSES = 1000
FEWEST_LEVELS_OF_RATING = 7


@dataclass(frozen=True)
class Task:
    classes: list[str] | None  # None for regression

    @classmethod
    def of(cls, labels: pd.Series, kind: str = "auto") -> "Task":
        distinct = sorted(labels.unique(), key=natural_order)
        if len(distinct) < 2:
            raise PainnetError(
                f"Every sample has the label {listed(distinct)}, and a study needs at least two "
                "classes. Check the label column and data.classes."
            )
        numbers = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)
        words = [label for label, n in zip(distinct, numbers, strict=True) if not np.isfinite(n)]
        if kind == "regression" or (kind == "auto" and _is_rating(numbers[np.isfinite(numbers)])):
            if words:
                raise PainnetError(
                    f"Regression needs numbers, but the labels include {listed(words)}. "
                    "Correct them, or set task=classification."
                )
            return cls(None)
        if len(distinct) > MOST_CLASSES:
            raise PainnetError(
                f"There are {len(distinct):,} different labels, and the limit is {MOST_CLASSES:,} "
                "classes. Check the label column, or set task=regression."
            )
        return cls(distinct if words else [distinct[i] for i in np.argsort(numbers)])

    @property
    def outputs(self) -> int:
        """A network's outputs: one for a number or for two classes, else one for each class."""
        return len(self.classes) if self.classes and len(self.classes) > 2 else 1

    def encode(self, labels: pd.Series) -> np.ndarray:
        """Positions in `classes`, or the numbers themselves."""
        if self.classes is None:
            return labels.astype(float).to_numpy()
        return np.asarray(pd.Index(self.classes).get_indexer(labels), np.int64)

    def decode(self, targets: np.ndarray) -> np.ndarray:
        return targets if self.classes is None else np.array(self.classes, object)[targets]

    def outcomes(self, targets: np.ndarray) -> np.ndarray:
        """(samples, outcomes): the number, or an indicator of each class."""
        return targets[:, None] if self.classes is None else np.eye(len(self.classes))[targets]

    def trivial_prediction(self, targets: np.ndarray) -> float:
        """The mean, or the commonest class."""
        return float(targets.mean() if self.classes is None else np.bincount(targets).argmax())


def task_kind(settings: Settings) -> str:
    """Asking for ordered classes, or naming a few, says that numbers are classes."""
    named = len(settings.data.get("classes") or ())
    of_classes = settings.ordinal or 0 < named < FEWEST_LEVELS_OF_RATING
    return "classification" if settings.task == "auto" and of_classes else settings.task


def _is_rating(numbers: np.ndarray) -> bool:
    """Nobody need have given every level of a scale. Two values are two classes, however coded."""
    whole = len(numbers) > 2 and (numbers == numbers.round()).all()
    return bool((np.ptp(numbers) + 1 if whole else len(numbers)) >= FEWEST_LEVELS_OF_RATING)
