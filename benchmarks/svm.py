"""SVMs against scikit-learn on the same cores: plain, searched, and on wide histograms.

Run as ``python -m benchmarks.svm [key=value ...]``. Both sides fit the same first folds of the
simulated cohort. scikit-learn's table is cleaned of unusable columns beforehand, and it gives no
probabilities; painnet's time includes both.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.studies import (
    cross_predict,
    on_folds,
    prepared_study,
    race,
    settings_of,
    speed_up,
    verdict,
)
from painnet.core.threads import count_cores
from painnet.features.extraction import Features
from painnet.protocol.preparation import Prepared
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, leave_one_subject_out, make_folds
from painnet.protocol.task import Task
from painnet.training.inner_folds import inner_folds

CORES = count_cores(None)
MODELS = {
    "model=svm_rbf": {},
    "experiment=physio_svm_rbf": {"C": 2000, "gamma": 2e-5},
    "experiment=physio_svm_poly": {"kernel": "poly", "C": 20, "gamma": 2e-3},
}
GRID = {"C": [2.0, 20.0, 200.0, 2000.0], "gamma": [2e-5, 2e-4, 2e-3]}

Checks = list[tuple[str, bool]]


def pipeline(**settings: object) -> Pipeline:
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), SVC(**settings))


def compare(title: str, jobs: list[Callable[[], np.ndarray]], rounds: int, target: int) -> Checks:
    seconds, (theirs, ours) = race(jobs, rounds)
    differing = int((~np.isclose(theirs, ours, rtol=0, atol=1e-3)).sum())
    agreement = f"{title}: {differing} of {len(ours)} predictions differ (none may)"
    return [speed_up(title, *seconds, target), (agreement, differing == 0)]


def usable_values(study: Prepared) -> np.ndarray:
    values = study.problem.features.values
    values = values[:, np.isnan(values).mean(axis=0) <= 0.25]
    return values[:, np.nanstd(values, axis=0) > 0]


def plain(study: Prepared, model: str, count: int, rounds: int) -> Checks:
    values, targets, folds = usable_values(study), study.problem.targets, study.folds[:count]

    def theirs(fold: Fold) -> np.ndarray:
        fitted = pipeline(**MODELS[model]).fit(values[fold.train], targets[fold.train])
        return fitted.predict(values[fold.test])

    jobs = [partial(on_folds, theirs), partial(cross_predict, settings_of(model), study.problem)]
    for job in jobs:  # starts the processes, and loads compiled code
        job(folds[:CORES])
    return compare(f"{model}, {len(folds)} folds", [partial(j, folds) for j in jobs], rounds, 2)


def searched(study: Prepared, rounds: int) -> Checks:
    problem, values, fold = study.problem, usable_values(study), study.folds[0]
    space = [f"+search.space.model.{key}={axis}" for key, axis in GRID.items()]
    settings = settings_of("model=svm_rbf", "search=grid", "search.folds=3", *space)
    splits = [
        (np.searchsorted(fold.train, inner.train), np.searchsorted(fold.train, inner.test))
        for inner in inner_folds(fold, problem, 3, settings.seed)
    ]

    def theirs() -> np.ndarray:
        grid = {f"svc__{key}": axis for key, axis in GRID.items()}
        search = GridSearchCV(pipeline(), grid, cv=splits, n_jobs=CORES)
        search.fit(values[fold.train], problem.targets[fold.train])
        return search.predict(values[fold.test])

    ours = partial(cross_predict, settings, problem, [fold])
    ours()
    return compare("12 settings of C and γ, one outer fold", [theirs, ours], rounds, 5)


def histograms(rounds: int) -> Checks:
    """200 clips of 25 people, as 864 histograms of 59 bins."""
    random = np.random.default_rng(0)
    targets, subjects = random.integers(6, size=200).astype(float), np.repeat(np.arange(25), 8)
    shape = (200, 864, 59)
    rates = np.exp(0.03 * targets[:, None, None] * random.normal(size=shape[1:]))
    counts = random.gamma(2, size=shape) * rates
    values = (counts / counts.sum(axis=2, keepdims=True)).reshape(200, -1).astype(np.float32)
    names = subjects.astype(str).astype(object)
    problem = Problem(Features(values, [], standardise=False), targets, names, Task(None))
    folds = make_folds(names, leave_one_subject_out(names, 0), 0, 0)
    fixed = partial(cross_predict, settings_of("model=svr", "model.C=1"), problem, folds)
    splits = [(fold.train, fold.test) for fold in folds]
    theirs = partial(
        cross_val_predict, SVR(kernel="linear"), values, targets, cv=splits, n_jobs=CORES
    )
    fixed()
    checks = compare("Linear SVR on 200 × 50,976, 25 folds", [theirs, fixed], rounds, 30)
    (seconds,), _ = race([partial(cross_predict, settings_of("model=svr"), problem, folds)], rounds)
    return [*checks, (f"With C chosen inside each fold, painnet takes {seconds:.2f} s", True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="such as data=heat_pain data.root=DIR")
    parser.add_argument("--folds", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    study = prepared_study(*options.settings)
    print(f"{study.problem.features.values.shape} features, {CORES} cores; scikit-learn first")
    passed = [verdict(plain(study, model, options.folds, options.rounds)) for model in MODELS]
    passed += [verdict(searched(study, options.rounds)), verdict(histograms(options.rounds))]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
