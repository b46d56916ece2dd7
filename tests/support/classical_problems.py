"""Small tables with gaps and useless columns, and a study's inner loop over them."""

from functools import cache

import numpy as np

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.features.extraction import Features
from painnet.protocol.problem import Problem
from painnet.protocol.splits import leave_one_subject_out, make_folds
from painnet.protocol.task import Task
from painnet.training.learners import make_learner

USEFUL = 8  # the columns after these are dropped by cleaning


@cache
def settings_of(*overrides):
    return check(Settings, compose_settings(["workers=2", *overrides]))


def make_problem(classes=2, people=5, each=24, seed=0):
    """`classes=None` is regression. The classes are unbalanced."""
    random = np.random.default_rng(seed)
    count = people * each
    levels = (random.random(count) ** 1.3 * (classes or 6)).astype(int)
    values = random.normal(size=(count, USEFUL + 2)) + 0.7 * np.outer(levels, random.random(10))
    values *= 10.0 ** random.integers(-2, 3, USEFUL + 2)
    values[random.random(values.shape) < 0.03] = np.nan
    values[:, -2], values[::2, -1] = 3, np.nan
    subjects = np.repeat([f"s{i}" for i in range(people)], each).astype(object)
    task = Task([str(c) for c in range(classes)] if classes else None)
    features = Features(values, [f"f{i}" for i in range(USEFUL + 2)])
    return Problem(features, levels if classes else levels.astype(float), subjects, task)


def folds_of(problem, validation=0):
    return make_folds(problem.subjects, leave_one_subject_out(problem.subjects, 0), validation, 0)


def fit(settings, problem, workspace=None, done=()):
    learner = make_learner(settings, problem)
    models = learner.fit(folds_of(problem), done, workspace, Reporter())
    return learner, {model.number: model for model in models}


def cross_predict(settings, problem, workspace=None):
    learner, models = fit(settings, problem, workspace)
    outputs = [learner.predict(models[fold.number], fold.test) for fold in folds_of(problem)]
    return (
        np.concatenate([output.targets for output in outputs]),
        np.concatenate([output.probabilities for output in outputs]),
    )


def fingerprint(model):
    return {name: array.tobytes() for name, array in model.arrays.items()}, model.chosen
