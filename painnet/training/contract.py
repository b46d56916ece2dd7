"""How any model meets the study: fit these folds, then predict these rows."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from painnet.core.progress import Reporter
from painnet.core.storage import Arrays, DamagedFile, group_of, nest, read_arrays, write_arrays
from painnet.corpora.corpus import LeftOut
from painnet.features.extraction import Features
from painnet.protocol.splits import Fold

OWN_STEPS = "own_steps"  # among the arrays of a network that painnet did not optimise
LIGHTNING_FILES = "lightning"  # the folder of a workspace that is worth keeping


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

    def save(self, path: Path, about: dict[str, Any] | None = None, **beside: Arrays) -> None:
        """With further facts, and further groups of arrays, that `load` gives back."""
        facts = {
            "number": self.number,
            "failure": self.failure,
            "left_out": [asdict(item) for item in self.left_out],
            "curve": self.curve,
            "chosen": self.chosen,
        }
        write_arrays(path, nest(model=self.arrays, **beside), {"model": facts, **(about or {})})

    @classmethod
    def load(cls, path: Path) -> tuple["FoldModel", Arrays, dict[str, Any]]:
        arrays, about = read_arrays(path)
        try:
            facts = {"number": 0} | about.get("model", about)  # format 1 nests only a final model's
            facts["left_out"] = [LeftOut(**item) for item in facts.get("left_out", ())]
            parts = {"arrays": group_of(arrays, "model"), "held_out": group_of(arrays, "held_out")}
            return cls(**facts | parts), arrays, about
        except (AttributeError, TypeError) as error:
            raise DamagedFile(path) from error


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
