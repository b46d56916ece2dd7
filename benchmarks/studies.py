"""What the benchmarks share: a prepared study, timing and the verdict."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores
from painnet.protocol.preparation import Prepared, prepare, read_corpus
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.learners import make_learner


def settings_of(*overrides: str) -> Settings:
    return check(Settings, compose_settings(overrides))


def prepared_study(*overrides: str) -> Prepared:
    settings = settings_of("model=svm_rbf", *overrides)
    return prepare(read_corpus(settings), settings, Reporter())


def cross_predict(
    settings: Settings, problem: Problem, folds: Sequence[Fold], output: str = "targets"
) -> np.ndarray:
    """All that a study does between features and metrics: cleaning, fitting and predicting."""
    learner = make_learner(settings, problem)
    tests = {fold.number: fold.test for fold in folds}
    with tempfile.TemporaryDirectory() as workspace:
        predicted = {
            model.number: getattr(learner.predict(model, tests[model.number]), output)
            for model in learner.fit(folds, (), Path(workspace), Reporter())
        }
    return np.concatenate([predicted[fold.number] for fold in folds])


def on_folds(predict: Callable[[Fold], np.ndarray], folds: Sequence[Fold]) -> np.ndarray:
    """What `cross_val_predict` does, which itself refuses a subset of the folds."""
    return np.concatenate(Parallel(count_cores(None))(delayed(predict)(fold) for fold in folds))


def race(jobs: Sequence[Callable[[], Any]], rounds: int) -> tuple[list[float], list[Any]]:
    """Each job's median seconds over interleaved rounds, and its last outcome."""
    seconds: list[list[float]] = [[] for _ in jobs]
    outcomes: list[Any] = [None] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            start = perf_counter()
            outcomes[index] = job()
            seconds[index].append(perf_counter() - start)
    return [median(own) for own in seconds], outcomes


def speed_up(title: str, theirs: float, ours: float, target: float) -> tuple[str, bool]:
    line = f"{title}: {theirs:.2f} s against {ours:.2f} s, {theirs / ours:.1f}× (at least {target})"
    return line, theirs / ours >= target


def verdict(checks: Sequence[tuple[str, bool]]) -> bool:
    for line, passed in checks:
        print("ok    " if passed else "FAILED", line, flush=True)
    return all(passed for _, passed in checks)
