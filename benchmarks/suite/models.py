"""Models: all that a study does between features and metrics, under leave-one-subject-out.

Classical models meet a scikit-learn pipeline for each fold, spread over all cores as by
`cross_val_predict`. Networks meet a bare torch loop with the same weights, batches and masks.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from sklearn import ensemble, linear_model, naive_bayes, svm
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from benchmarks.studies import cross_predict, on_folds, settings_of
from benchmarks.suite.contest import SIZES, WARM_UP, Case, Contest, Peer, Size
from benchmarks.suite.limits import operations_of
from painnet.config.parts import CONFIGS
from painnet.core.threads import count_cores
from painnet.features.extraction import Block, Features
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, leave_one_subject_out, make_folds
from painnet.protocol.task import Task

_SHAPES = {"table": (100,), "windows": (2, 50), "sequence": (10, 512)}
_MOST_STACKED, _MOST_STEPS, _OPERATIONS_FOR_A_ROW = 40, 200, 1e10


def problem_of(size: Size, usual: int, form: str, regression: bool = False) -> Problem:
    """Each person has an offset, and each class shifts a tenth of the values."""
    random, (subjects, labels) = np.random.default_rng(0), size.samples(usual)
    shape = list(_SHAPES[form])
    shape[form == "windows"] *= size.length
    values = random.normal(size=(len(labels), *shape))
    values += 0.3 * random.normal(size=(size.subjects, *shape)).repeat(size.each(usual), axis=0)
    values += 0.6 * (random.random((size.classes, *shape)) < 0.1)[labels]
    names = [f"channel{n % 4}.f{n}" for n in range(shape[form == "sequence"])]
    features = Features(values.astype(np.float32), names)
    if form == "table":
        features = Features(values, names, blocks=[Block("table", slice(0, len(names)), True)])
    if form == "sequence":
        features = Features(features.values, names, sequence="embeddings")
    if regression:
        return Problem(features, labels.astype(float), subjects, Task(None))
    return Problem(features, labels, subjects, Task([str(n) for n in range(size.classes)]))


def folds_of(problem: Problem) -> list[Fold]:
    return make_folds(problem.subjects, leave_one_subject_out(problem.subjects, 0), 0, 0)


def scaling_note(problem: Problem, done: int, folds: int) -> str:
    shape = " × ".join(f"{length:,}" for length in problem.features.values.shape)
    return f"{shape}; {done} of {folds} folds"


def forest() -> ensemble.RandomForestClassifier:
    return ensemble.RandomForestClassifier(random_state=0)


def lightgbm_trees(**settings: Any) -> Any:
    import lightgbm

    return lightgbm.LGBMClassifier(
        subsample_freq=1, n_jobs=1, verbosity=-1, random_state=0, **settings
    )


def boosted_trees() -> Any:
    section = settings_of("model=boosted_trees").model
    skipped = ("_target_", "_name_", "family", "form")
    return lightgbm_trees(**{key: value for key, value in section.items() if key not in skipped})


def histogram_forest() -> Any:
    shape = {"max_depth": 20, "num_leaves": 63, "min_child_samples": 5, "max_bin": 31}
    return lightgbm_trees(boosting_type="rf", subsample=0.632, colsample_bytree=0.3, **shape)


def with_probabilities(machine: svm.SVC) -> Any:
    """One fit to all rows, and four that hold rows out for calibration, as in painnet."""
    from sklearn.calibration import CalibratedClassifierCV

    return CalibratedClassifierCV(machine, cv=4, ensemble=False)


def voting() -> ensemble.VotingClassifier:
    members = {
        "svm": with_probabilities(svm.SVC()),
        "logistic": linear_model.LogisticRegression(max_iter=5000),
        "bayes": naive_bayes.GaussianNB(),
        "forest": forest(),
    }
    return ensemble.VotingClassifier(list(members.items()), voting="soft")


def stacking() -> ensemble.StackingClassifier:
    curves = make_pipeline(SplineTransformer(n_knots=2), linear_model.RidgeClassifierCV())
    return ensemble.StackingClassifier([("ridge", curves), ("trees", boosted_trees())], cv=5)


def classical(
    estimator: Callable[[], Any],
    *overrides: str,
    peer: str = "scikit-learn",
    exact: bool = True,
    folds_a_core: int = 3,
    slow_sizes: tuple[str, ...] = (),
    needs_gram: bool = False,
) -> Case:
    """Unless the peer is the `exact` same method, it may only be little more accurate."""

    def contests(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
        settings = settings_of(f"model={name}", *overrides)
        problem = problem_of(size, 80, "table", settings.task == "regression")
        every = folds_of(problem)
        folds = every[: folds_a_core * count_cores(None)]
        values, targets = problem.features.values, problem.targets
        truth = targets[np.concatenate([fold.test for fold in folds])]

        def predict(fold: Fold) -> np.ndarray:
            steps = SimpleImputer(strategy="median"), StandardScaler(), estimator()
            pipeline = make_pipeline(*steps).fit(values[fold.train], targets[fold.train])
            return pipeline.predict(values[fold.test])

        def gap(ours: np.ndarray, theirs: np.ndarray) -> float:
            if exact:
                return np.mean(np.abs(ours - theirs) > 0.01)
            return np.mean(theirs == truth) - np.mean(ours == truth)

        scale, most_gap = len(every) / len(folds), 0.02 if exact else 1 / np.sqrt(len(truth))
        shape = len(folds[0].train), values.shape[1]
        yield Contest(
            lambda _: cross_predict(settings, problem, folds),
            scaling_note(problem, len(folds), len(every)),
            [Peer(peer, partial(on_folds, predict, folds), scale, gap, most_gap)],
            scale=scale,
            operations=needs_gram * len(every) * max(shape) * min(shape) ** 2,
        )

    return Case(contests, slow_sizes=slow_sizes)


def network(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    import torch

    from benchmarks import loops
    from painnet.datamodules.schedule import Schedule
    from painnet.training.networks.learner import NetworkLearner

    settings = settings_of(f"model={name}", "device=cpu", "final_model=false")
    form = settings.model["form"]
    problem = problem_of(size, 40, form)
    every = folds_of(problem)
    values = torch.tensor(problem.features.values, dtype=torch.float32)
    labels = torch.tensor(problem.targets, dtype=torch.float32)
    module = NetworkLearner(settings, problem).network
    loop = partial(loops.bare_loop, module, values, labels, every[0], device=torch.device("cpu"))
    scale = loops.scaled_sequences if form == "sequence" else loops.scaled
    adam = {"lr": settings.model["learning_rate"], "weight_decay": settings.model["weight_decay"]}
    loop = partial(loop, scale=scale, **adam)

    # A heavy network gets fewer epochs, and then fewer folds.
    one = Schedule.of(every, 1, settings.batch_size, settings.seed)
    # The difference leaves out the predictions that follow training.
    counts = [operations_of(partial(loop, Schedule(1, n, one.batch_size, 0))) for n in (1, 2)]
    epoch = one.steps * (counts[1] - counts[0])
    affordable = 0 if size is WARM_UP else _OPERATIONS_FOR_A_ROW / epoch
    folds = every[: int(np.clip(affordable, 2, _MOST_STACKED))]
    epochs = max(1, int(min(affordable / len(folds), _MOST_STEPS / one.steps)))
    settings = settings.model_copy(update={"epochs": epochs})
    schedule = Schedule.of(folds, epochs, settings.batch_size, settings.seed)

    def gap(ours: np.ndarray, theirs: np.ndarray) -> float:
        return np.abs(ours[: len(theirs), -1] - theirs).mean()

    yield Contest(
        lambda _: cross_predict(settings, problem, folds, "probabilities"),
        f"{scaling_note(problem, len(folds), len(every))}, and 1 for the peer; {epochs} epochs",
        [Peer("torch loop", partial(loop, schedule), len(every), gap, loops.MOST_GAP)],
        scale=len(every) / len(folds),
        operations=epoch * epochs * len(every),
    )


def networks() -> list[str]:
    sections = {p.stem: yaml.safe_load(p.read_bytes()) for p in (CONFIGS / "model").glob("*.yaml")}
    return [name for name, section in sections.items() if "optimizer" in section]


CASES = {
    "logistic_regression": classical(
        partial(linear_model.LogisticRegression, max_iter=5000), folds_a_core=10
    ),
    "naive_bayes": classical(naive_bayes.GaussianNB, folds_a_core=10),
    "random_forest": classical(forest),
    "boosted_trees": classical(boosted_trees, peer="LightGBM", exact=False),
    "histogram_forest": classical(histogram_forest, peer="LightGBM", exact=False),
    "svm_rbf": classical(svm.SVC),
    "svm_poly": classical(partial(svm.SVC, kernel="poly")),
    "svm_linear": classical(partial(svm.SVC, kernel="linear", C=0.01), "model.C=0.01"),
    "svr": classical(partial(svm.SVR, kernel="linear", C=0.01), "model.C=0.01", "task=regression"),
    "voting": classical(voting, exact=False, slow_sizes=("samples",)),
    "ridge": classical(
        partial(linear_model.RidgeClassifierCV, np.geomspace(1, 1e5, 11)),
        exact=False,
        needs_gram=True,
    ),
    "auto": classical(
        stacking,
        "data=feature_table",
        "data.root=.",
        exact=False,
        slow_sizes=tuple(SIZES)[1:],
        needs_gram=True,
    ),
    **dict.fromkeys(networks(), Case(network)),
}
