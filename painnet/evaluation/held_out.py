"""A study's predictions as arrays, beside what each fold knew before it saw a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from painnet.core.ordering import natural_order
from painnet.evaluation.headline import Headline
from painnet.protocol.task import Task

# By fold: its training mean, or its classes' shares. None where classes weighed the same.
Priors = dict[str, list[float]] | None


def priors_of(predictions: pd.DataFrame, samples: pd.DataFrame, task: Task) -> Priors:
    """`samples` are all of the study's. A fold trained on those that it did not predict."""
    outcomes = pd.DataFrame(task.outcomes(task.encode(samples["label"])), index=samples["sample"])
    tested = outcomes.loc[predictions["sample"]].groupby(predictions["fold"].to_numpy())
    means = (outcomes.sum() - tested.sum()).div(len(outcomes) - tested.size(), axis=0)
    return {str(fold): row.tolist() for fold, row in means.fillna(outcomes.mean()).iterrows()}


@dataclass(frozen=True)
class HeldOut:
    table: pd.DataFrame
    task: Task
    priors: Priors = None
    positive: str | None = None

    @classmethod
    def of(cls, predictions: pd.DataFrame, metrics: Mapping[str, Any]) -> "HeldOut":
        return cls(predictions, Task(metrics["classes"]), metrics["priors"], metrics["positive"])

    @cached_property
    def truth(self) -> np.ndarray:
        return self.task.encode(self.table["label"])

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.task.encode(self.table["prediction"])

    @cached_property
    def subjects(self) -> list[str]:
        return sorted(self.table["subject"].unique(), key=natural_order)

    @cached_property
    def people(self) -> np.ndarray:
        """Each row's place in `subjects`."""
        return pd.Index(self.subjects).get_indexer(self.table["subject"])

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.table[[f"p_{name}" for name in self.task.classes or ()]].to_numpy(float)

    @cached_property
    def evidence(self) -> np.ndarray:
        """The probabilities under equal priors, which can be ranked across folds.

        A fold that holds out much of a class has learnt that the class is rarer.
        """
        if self.priors is None:
            return self.probabilities
        ratios = self.probabilities / np.where(self._prior > 0, self._prior, np.inf)
        return np.round(ratios / ratios.sum(axis=1, keepdims=True), 12)

    @property
    def trivial(self) -> np.ndarray:
        """For ratings: the mean that each row's model was trained on."""
        return self._prior[:, 0]

    @property
    def detected(self) -> list[int]:
        """The classes whose precision is of interest."""
        classes = self.task.classes or []
        return [classes.index(self.positive)] if self.positive else list(range(len(classes)))

    @cached_property
    def headline(self) -> Headline:
        known = self.people, self.truth, self.predicted
        if self.task.classes:
            headline = Headline.of_classes(*known, len(self.task.classes))
        else:
            headline = Headline.of_ratings(*known, self.trivial)
        return replace(
            headline, retrained="fold" in self.table and self.table["fold"].nunique() > 1
        )

    def only(self, rows: np.ndarray | pd.Series) -> "HeldOut":
        return replace(self, table=self.table[rows])

    def headline_by_subject(self) -> pd.Series:
        """The mean recall of a person's classes, or their error over everyone's trivial one."""
        if self.task.classes:
            return pd.Series(np.nanmean(self.headline.scores, axis=1), self.subjects)
        own, plain = (
            np.bincount(self.people, (guess - self.truth) ** 2) / np.bincount(self.people)
            for guess in (self.predicted, self.trivial)
        )
        return pd.Series(own / (plain.mean() or np.nan), self.subjects)

    @cached_property
    def _prior(self) -> np.ndarray:
        """The final model on other data has no folds, and one prior."""
        assert self.priors is not None
        folds = self.table["fold"].astype(str) if "fold" in self.table else ["0"] * len(self.table)
        return np.array(list(self.priors.values()))[pd.Index(self.priors).get_indexer(folds)]
