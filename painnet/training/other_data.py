"""The learner that adds other corpora to each fold's training samples, for any model."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.protocol.balancing import subsets_of_people
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel, Learner, Predicted


class OtherDataLearner:
    """The other rows come after the study's, which so keep their numbers."""

    def __init__(
        self, settings: Settings, problem: Problem, make: Callable[[Settings, Problem], Learner]
    ) -> None:
        assert problem.also is not None
        self._own, self._other, self._seed = problem, problem.also, settings.seed
        values = np.concatenate([problem.features.values, self._other.values])
        joined = replace(
            problem,
            features=replace(problem.features, values=values),
            targets=np.r_[problem.targets, self._other.targets],
            subjects=np.r_[problem.subjects, self._other.subjects],
            with_features=None,
            spans=None,
            also=None,
        )
        self._learner = make(settings, joined)

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        return self._learner.fit([*map(self._widened, folds)], done, workspace, reporter)

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        return self._learner.predict(model, rows)

    def _widened(self, fold: Fold) -> Fold:
        own, train = self._own, fold.train
        if own.between_people:
            # Or the model could learn which class this corpus is short of: the held-out one.
            train = train[subsets_of_people(own.targets[train], own.subjects[train], self._seed)[0]]
        held_out = set(own.subjects[np.r_[fold.test, fold.validation, fold.adapt]])
        others = np.flatnonzero([name not in held_out for name in self._other.subjects])
        return replace(fold, train=np.r_[train, len(own.targets) + others])
