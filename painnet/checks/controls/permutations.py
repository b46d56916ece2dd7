"""An exact test against chance: the whole study again, many times, on shuffled labels."""

import shutil
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.checks.controls.refitting import headline_of, held_out_targets
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.core.storage import DamagedFile, read_json, write_json
from painnet.protocol.preparation import Prepared, with_validation
from painnet.protocol.shuffling import Shuffler
from painnet.training.contract import Relabelling
from painnet.training.learners import make_learner

_SECONDS_BETWEEN_SAVES = 10
_MOST_AT_ONCE, _LABELS_AT_ONCE = 256, 2**20


def permutation_test(
    prepared: Prepared,
    in_files: np.ndarray,
    settings: Settings,
    path: Path,
    workspace: Path,
    reporter: Reporter,
) -> dict[str, Any]:
    """`path` keeps each study's headline, so the test resumes, and more can be added later.

    The first study has the true labels, and is fitted just as the others are.
    """
    studies, scores = _Studies(prepared, in_files, settings, workspace), []
    with suppress(DamagedFile):
        scores = read_json(path)
    total, size = settings.permutations + 1, 8
    most = int(np.clip(_LABELS_AT_ONCE // len(prepared.samples), 1, _MOST_AT_ONCE))
    with reporter.progress("Permutations", total, min(len(scores), total)) as advance:
        while len(scores) < total:
            began = time.monotonic()
            more = studies.headlines(range(len(scores), min(len(scores) + min(size, most), total)))
            write_json(path, scores := scores + more)
            shutil.rmtree(workspace, ignore_errors=True)
            advance(len(more))
            size = max(1, int(_SECONDS_BETWEEN_SAVES * len(more) / (time.monotonic() - began)))
    sign = 1 if prepared.problem.task.classes else -1
    observed, *shuffled = sign * np.array(scores[:total], float)
    # A study that failed counts against the result.
    as_good = int(np.count_nonzero(~(np.array(shuffled) < observed - 1e-12)))
    return {
        "count": settings.permutations,
        "as_good": as_good,
        "p": (as_good + 1) / total,
        "trials": studies.shuffler.trials,
    }


class _Studies:
    def __init__(
        self, prepared: Prepared, in_files: np.ndarray, settings: Settings, workspace: Path
    ) -> None:
        self.problem, self.folds = prepared.problem, prepared.folds
        self.settings, self.workspace = settings, workspace
        self.people = pd.factorize(self.problem.subjects)[0]
        self.fold_of = np.full(len(self.people), -1)
        for fold in self.folds:
            self.fold_of[fold.test] = fold.number
        # Where labels shaped the splits, a shuffle must leave each part with the labels it has.
        pools = (self.fold_of < 0).astype(int) if settings.adapt else np.zeros_like(self.people)
        if self.problem.between_people and all(
            self._holds_whole_people(f.test) for f in self.folds
        ):
            pools = self.fold_of + 1
        self.shuffler = Shuffler(prepared.samples, self.problem.targets, in_files, pools)
        self.learner = make_learner(settings, self.problem)

    def headlines(self, numbers: range) -> list[float | None]:
        """Of these studies, or only of the first if they share no work."""
        if isinstance(self.learner, Relabelling):
            labellings = np.array([*map(self._labelling, numbers)])
            if (predicted := self.learner.try_labellings(self.folds, labellings)) is not None:
                return [*map(self._headline, labellings, predicted)]
        problem = replace(self.problem, targets=self._labelling(numbers[0]))
        folds = self.folds
        if problem.between_people and not self.settings.adapt:  # validation goes by the labels
            folds = with_validation(problem, [fold.test for fold in folds], self.settings)
        folder = self.workspace / str(numbers[0])
        return [
            self._headline(
                problem.targets, held_out_targets(problem, folds, self.settings, folder, Reporter())
            )
        ]

    def _holds_whole_people(self, rows: np.ndarray) -> bool:
        """Several, as a stratified fold does."""
        people = np.unique(self.people[rows])
        return len(people) > 1 and np.isin(self.people, people).sum() == len(rows)

    def _labelling(self, number: int) -> np.ndarray:
        return (
            self.shuffler.labelling(self.settings.seed, number) if number else self.problem.targets
        )

    def _headline(self, truth: np.ndarray, predicted: np.ndarray) -> float | None:
        headline = headline_of(self.problem, self.folds, truth, predicted)
        return None if headline is None or np.isnan(headline.value) else headline.value
