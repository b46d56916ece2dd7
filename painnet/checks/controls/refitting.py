"""Held-out predictions by models that are not kept."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.evaluation.headline import Headline
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel
from painnet.training.learners import make_learner
from painnet.training.model_store import ModelStore


def held_out_targets(
    problem: Problem, folds: Sequence[Fold], settings: Settings, folder: Path, reporter: Reporter
) -> np.ndarray:
    """For each sample, NaN if no fold predicted it. Until `folder` is deleted, this resumes."""
    learner, store = make_learner(settings, problem), ModelStore(folder)
    done = {fold.number for fold in folds if store.has(f"{fold.number}")}
    tested = {fold.number: fold.test for fold in folds}
    for model in learner.fit(folds, done, store.workspace("work"), reporter):
        predicted = learner.predict(model, tested[model.number])
        usable = not model.failure and predicted.is_finite()
        held_out = {"outputs": predicted.targets} if usable else {}
        store.put(f"{model.number}", FoldModel(model.number, {}, held_out=held_out))
    shutil.rmtree(folder / "work", ignore_errors=True)
    targets = np.full(len(problem.targets), np.nan)
    for number, rows in tested.items():
        targets[rows] = store.get(f"{number}").held_out.get("outputs", np.nan)
    return targets


def headline_of(
    problem: Problem, folds: Sequence[Fold], truth: np.ndarray, predicted: np.ndarray
) -> Headline | None:
    """None if nothing was predicted."""
    if not (known := ~np.isnan(predicted)).any():
        return None
    own = pd.factorize(problem.subjects)[0][known], truth[known], predicted[known]
    if classes := problem.task.classes:
        return Headline.of_classes(*own, len(classes))
    trivial = np.empty(len(truth))
    for fold in folds:
        trivial[fold.test] = (truth.sum() - truth[fold.test].sum()) / (len(truth) - len(fold.test))
    return Headline.of_ratings(*own, trivial[known])
