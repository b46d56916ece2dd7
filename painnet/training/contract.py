"""How any model meets the study: fit these folds, then predict these rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from painnet.corpora.corpus import LeftOut
from painnet.features.extraction import Features
from painnet.progress import Reporter
from painnet.protocol.splits import Fold
from painnet.storage import Arrays


@dataclass(frozen=True)
class FoldModel:
    """All that was fitted in one fold, as plain data."""

    number: int
    arrays: Arrays
    failure: str | None = None  # why the fold must not be scored
    left_out: list[LeftOut] = field(default_factory=list)
    curve: list[dict[str, Any]] = field(default_factory=list)
    chosen: dict[str, Any] = field(default_factory=dict)  # settings picked inside the fold
    # `rows` and `outputs` by inner fits that left their subjects out, if the fit made any.
    held_out: Arrays = field(default_factory=dict)

    def facts(self) -> dict[str, Any]:
        """What is saved beside its arrays, as JSON."""
        return {
            "failure": self.failure,
            "left_out": [asdict(item) for item in self.left_out],
            "curve": self.curve,
            "chosen": self.chosen,
        }

    @classmethod
    def restored(cls, facts: dict[str, Any], **others: Any) -> "FoldModel":
        others["left_out"] = [LeftOut(**item) for item in facts["left_out"]]
        return cls(**facts | others)


@dataclass(frozen=True)
class Predicted:
    targets: np.ndarray  # class positions, or numbers
    probabilities: np.ndarray  # (samples, classes); no columns for regression

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.targets).all() and np.isfinite(self.probabilities).all())


class Learner(Protocol):
    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        """Yield a model for each fold whose number is not in `done`.

        `workspace` outlives an interruption. A model is safe on disk once the next is asked for.
        """
        ...

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted: ...


class Predictor(Learner, Protocol):
    """The learner of a study with no search."""

    def switch_to(self, features: Features) -> None:
        """From now on, `predict` takes rows of these features."""
        ...


@runtime_checkable
class Relabelling(Protocol):
    """A learner that can share work between studies which differ only in their targets."""

    def try_labellings(self, folds: Sequence[Fold], labellings: np.ndarray) -> np.ndarray | None:
        """For (labellings, samples) targets, the held-out predictions: NaN where there is none.

        None if it has no quicker way than a study for each.
        """
        ...
