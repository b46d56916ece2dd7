"""The scores of the settings tried on one outer fold's inner folds."""

import json
import math
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np

from painnet.core.storage import DamagedFile, read_json, write_json
from painnet.protocol.balancing import class_weights, person_weights
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.search.space import Candidate

Score = Literal["mean_recall", "accuracy", "balanced_accuracy", "mse", "mae"]
ERRORS = ("mse", "mae")


class Trials:
    """Threads may record at once. Scores reach the disk every `seconds`, and on `save`."""

    def __init__(
        self, inner: list[Fold], problem: Problem, score: Score, path: Path, seconds: float
    ) -> None:
        self.inner, self._problem, self._score = inner, problem, score
        self._path, self._seconds = path, seconds
        self._lock, self._saved_at, self._unsaved = threading.Lock(), time.monotonic(), False
        rows = np.concatenate([fold.test for fold in inner])
        weights = _weights(score, problem.targets[rows], problem.subjects[rows])
        parts = np.split(weights, np.cumsum([len(fold.test) for fold in inner[:-1]]))
        self._weights = {fold.number: part for fold, part in zip(inner, parts, strict=True)}
        self.candidates: list[Candidate] = []  # in the order proposed
        self._scores: dict[str, dict[str, float | None]] = {}
        with suppress(DamagedFile):
            self._scores = {_key(t["settings"]): t["scores"] for t in read_json(path)}

    @property
    def recorded(self) -> int:
        return sum(map(len, self._scores.values()))

    def lacks(self, candidate: Candidate, fold: Fold) -> bool:
        return str(fold.number) not in self._scores.get(_key(candidate), ())

    def record(self, candidate: Candidate, fold: Fold, predicted: np.ndarray | None) -> None:
        """`predicted` is None where the fit failed."""
        score = math.nan if predicted is None else self._measure(fold, predicted)
        with self._lock:
            scores = self._scores.setdefault(_key(candidate), {})
            scores[str(fold.number)] = score if math.isfinite(score) else None
            self._unsaved = True
        if time.monotonic() - self._saved_at >= self._seconds:
            self.save()

    def save(self) -> None:
        with self._lock:
            if self._unsaved:
                trials = [{"settings": json.loads(k), "scores": s} for k, s in self._scores.items()]
                write_json(self._path, trials)
            self._saved_at, self._unsaved = time.monotonic(), False

    def merit(self, candidate: Candidate) -> float:
        """The mean score over the inner subjects, with a sign such that higher is better."""
        saved = self._scores[_key(candidate)]
        scores = np.array([saved[str(number)] for number in self._weights], float)
        mean = np.average(scores, weights=[own.sum() for own in self._weights.values()])
        if np.isnan(mean):
            return -math.inf
        # Rounded, so that equal scores tie whatever the order of their sums.
        return float(f"{-mean if self._score in ERRORS else mean:.12g}")

    def best(self) -> Candidate:
        return max(self.candidates, key=self.merit)

    def _measure(self, fold: Fold, predicted: np.ndarray) -> float:
        truth = self._problem.targets[fold.test]
        if self._score in ERRORS:
            outcomes = np.abs(predicted - truth) ** (2 if self._score == "mse" else 1)
        else:
            outcomes = predicted == truth
        return float(np.average(outcomes, weights=self._weights[fold.number]))


def _weights(score: Score, targets: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """What each sample counts for, among those of all the inner folds."""
    if score == "balanced_accuracy":
        return class_weights(targets)[targets]
    alike = targets if score == "mean_recall" else np.zeros(len(targets), int)
    return person_weights(alike, subjects)


def _key(candidate: Candidate) -> str:
    return json.dumps(candidate, sort_keys=True)
