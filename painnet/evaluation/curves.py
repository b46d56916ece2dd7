"""ROC and precision-recall of one class against the others, from one sort."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curves:
    """Counts at each threshold, from the highest down. Both sides must have samples."""

    found: np.ndarray
    mistaken: np.ndarray

    @classmethod
    def of(cls, positive: np.ndarray, scores: np.ndarray) -> "Curves":
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        found = np.cumsum(positive[order])[ends]
        return cls(found, ends + 1 - found)

    @property
    def recall(self) -> np.ndarray:
        return np.r_[0, self.found / self.found[-1]]

    @property
    def false_rate(self) -> np.ndarray:
        return np.r_[0, self.mistaken / self.mistaken[-1]]

    @property
    def precision(self) -> np.ndarray:
        """Between each two recalls."""
        return self.found / (self.found + self.mistaken)

    @property
    def auroc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_rate))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall) @ self.precision)
