import io
import signal
import subprocess
import sys
import threading
import zipfile
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from classical_problems import (
    USEFUL,
    cross_predict,
    fingerprint,
    fit,
    folds_of,
    make_problem,
    settings_of,
)
from sklearn import ensemble
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from painnet.core.threads import as_finished
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.models.classical import ClassicalModel, smo
from painnet.models.classical import cleaned_table as table
from painnet.protocol.balancing import subsets_of_samples
from painnet.protocol.task import Task
from painnet.training.learners import make_learner

UNWEIGHTED = "class_weight=null"
FOREST = ("model=random_forest", "model.n_estimators=5")
PAPER_FOREST = {
    "criterion": "entropy",
    "max_depth": 20,
    "max_features": None,
    "min_samples_split": 10,
}
BOOSTED = {
    "n_estimators": 10,
    "learning_rate": 0.03,
    "num_leaves": 15,
    "subsample": 0.8,
    "subsample_freq": 1,
    "colsample_bytree": 0.3,
    "reg_lambda": 1.0,
    "max_bin": 63,
    "random_state": 0,
    "n_jobs": 1,
    "verbosity": -1,
}
BINNED = BOOSTED | {
    "boosting_type": "rf",
    "subsample": 0.632,
    "num_leaves": 63,
    "max_depth": 20,
    "min_child_samples": 5,
    "reg_lambda": 0,
    "max_bin": 31,
}
TREES = ensemble.RandomForestClassifier, ensemble.RandomForestRegressor, lightgbm.LGBMModel


def with_sklearn(estimator, problem, method="predict"):
    scaling = [] if isinstance(estimator, TREES) else [StandardScaler()]
    pipeline = make_pipeline(SimpleImputer(strategy="median"), *scaling, estimator)
    values, groups = problem.features.values[:, :USEFUL], problem.subjects
    return cross_val_predict(
        pipeline, values, problem.targets, groups=groups, cv=LeaveOneGroupOut(), method=method
    )


def own(target, **arguments):
    section = {"_target_": target, "family": "estimator", "form": "table", **arguments}
    return settings_of("model=svm_rbf").model_copy(update={"model": section})


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("overrides", "reference"),
    [
        (["model=svm_rbf"], SVC()),
        (["model=svm_rbf", "model.C=2", "model.gamma=auto"], SVC(C=2, gamma="auto")),
        (["model=svm_rbf", "class_weight=balanced"], SVC(class_weight="balanced")),
        (["experiment=physio_svm_rbf"], SVC(C=2000, gamma=2e-5)),
        (["model=svm_poly", "model.coef0=1"], SVC(kernel="poly", coef0=1)),
        (["model=svm_linear", "model.C=1"], SVC(kernel="linear")),
        (["model=naive_bayes"], GaussianNB()),
        (["model=logistic_regression"], LogisticRegression()),
        (["model=logistic_regression", "model.C=0.02"], LogisticRegression(C=0.02)),
        (
            ["experiment=physio_random_forest", "model.n_estimators=5", "seed=3"],
            ensemble.RandomForestClassifier(5, random_state=3, **PAPER_FOREST),
        ),
        (
            [*FOREST, "class_weight=balanced"],
            ensemble.RandomForestClassifier(5, random_state=0, class_weight="balanced"),
        ),
        (["model=boosted_trees", "model.n_estimators=10"], lightgbm.LGBMClassifier(**BOOSTED)),
    ],
)
def test_classifiers_equal_a_plain_pipeline(overrides, reference, classes, monkeypatch):
    problem = make_problem(classes)
    monkeypatch.setattr(ClassicalModel, "weights_suffice", True)  # subsets have their own test
    labels, probabilities = cross_predict(settings_of(UNWEIGHTED, *overrides), problem)
    np.testing.assert_array_equal(labels, with_sklearn(reference, problem))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    if not isinstance(reference, SVC):
        expected = with_sklearn(reference, problem, "predict_proba")
        np.testing.assert_allclose(probabilities, expected, atol=1e-7)


def test_a_rare_class_gets_the_mean_of_fits_on_balanced_subsets():
    problem = make_problem(5)
    problem = replace(problem, targets=1 * (problem.targets == 4), task=Task(["0", "1"]))
    fold, values = folds_of(problem)[0], problem.features.values[:, :USEFUL]
    scaling = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    values, labels = scaling.fit(values[fold.train]).transform(values), problem.targets
    subsets = subsets_of_samples(labels[fold.train], problem.subjects[fold.train], 0)
    model = LogisticRegression(class_weight="balanced")
    each = [
        model.fit(values[rows], labels[rows]).predict_proba(values[fold.test])
        for rows in (fold.train[own] for own in subsets)
    ]
    found = cross_predict(settings_of("model=logistic_regression"), problem)[1]
    assert len(each) > 2
    np.testing.assert_allclose(found[fold.test], np.mean(each, axis=0), atol=1e-6)


@pytest.mark.parametrize(
    ("overrides", "reference"),
    [
        (["model=svr", "model.C=1"], SVR(kernel="linear")),
        (["model=svm_rbf", "model.epsilon=0.3"], SVR(epsilon=0.3)),
        (FOREST, ensemble.RandomForestRegressor(5, max_features="sqrt", random_state=0)),
        (["model=boosted_trees", "model.n_estimators=10"], lightgbm.LGBMRegressor(**BOOSTED)),
        (["model=histogram_forest", "model.n_estimators=10"], lightgbm.LGBMRegressor(**BINNED)),
    ],
)
def test_regressors_equal_a_plain_pipeline(overrides, reference):
    problem = make_problem(None)
    numbers, probabilities = cross_predict(settings_of(*overrides), problem)
    np.testing.assert_allclose(numbers, with_sklearn(reference, problem), atol=1e-6)
    assert probabilities.shape == (len(numbers), 0)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_histogram_forest_gives_shares_of_the_classes(classes):
    problem = make_problem(classes)
    settings = settings_of("model=histogram_forest", "model.n_estimators=10", UNWEIGHTED)
    indicators = [replace(problem, targets=1.0 * (problem.targets == c)) for c in range(classes)]
    shares = np.stack([with_sklearn(lightgbm.LGBMRegressor(**BINNED), p) for p in indicators], 1)
    expected = shares / shares.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(cross_predict(settings, problem)[1], expected, atol=1e-6)


def test_trees_that_find_no_split_predict_the_mean():
    problem = make_problem(None)
    means = np.repeat([problem.targets[fold.train].mean() for fold in folds_of(problem)], 24)
    for overrides in (
        ["model=histogram_forest", "model.min_samples_leaf=500"],
        ["model=boosted_trees", "model.min_child_samples=500"],
    ):
        np.testing.assert_allclose(cross_predict(settings_of(*overrides), problem)[0], means)


def test_voting_counts_the_labels_of_the_four_members():
    problem = make_problem()
    forest = ensemble.RandomForestClassifier(5, random_state=0)
    members = [SVC(), LogisticRegression(), GaussianNB(), make_pipeline(forest)]
    votes = sum(with_sklearn(member, problem) for member in members)
    overrides = "model=voting", "model.n_estimators=5", UNWEIGHTED
    labels, probabilities = cross_predict(settings_of(*overrides, "model.voting=hard"), problem)
    np.testing.assert_array_equal(labels[votes != 2], votes[votes != 2] > 2)
    others = sum(with_sklearn(member, problem, "predict_proba") for member in members[1:])
    svm = cross_predict(settings_of("model=svm_rbf", UNWEIGHTED), problem)[1]
    np.testing.assert_allclose(probabilities, (others + svm) / 4, atol=1e-6)
    soft = cross_predict(settings_of(*overrides), problem)[0]
    np.testing.assert_array_equal(soft, probabilities.argmax(axis=1))


def gap_to_libsvm(seed):
    random = np.random.default_rng(seed)
    count, cost = int(random.integers(4, 300)), 10 ** random.uniform(-2, 2)
    values = random.normal(size=(count, 5)).round(seed % 3)  # rounding makes duplicates and ties
    signs = np.where(np.arange(count) < count // 3, 1.0, -1.0)
    values[:, 0] += signs
    kernel, weights = values @ values.T, random.choice([0.5, 1, 2], count)
    bounds = signs * cost * weights
    ours, intercept = smo.solve(
        kernel.astype(np.float32), kernel.diagonal().copy(), np.arange(count), signs, bounds
    )
    theirs = SVC(kernel="precomputed", C=cost).fit(kernel, -signs, weights)
    return np.abs(kernel @ ours + intercept + theirs.decision_function(kernel)).max()


def test_the_solver_takes_the_steps_of_libsvm():
    """Rounding can break a tie the other way. Both then stop within libsvm's tolerance."""
    gaps = np.array([gap_to_libsvm(seed) for seed in range(20)])
    assert gaps.max() < 5e-3
    assert np.mean(gaps < 1e-6) >= 0.8


@pytest.mark.parametrize("classes", [3, None])
def test_tables_too_long_for_a_matrix_give_the_same_svm(classes, monkeypatch):
    problem, settings = make_problem(classes), settings_of("model=svm_rbf", "class_weight=balanced")
    expected = cross_predict(settings, problem)
    monkeypatch.setattr(table, "MOST_ROWS_PAIRED", 10)
    for ours, theirs in zip(cross_predict(settings, problem), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_svm_probabilities_are_calibrated_on_unseen_subjects():
    """A model that recognises its subjects is sure of them, and must not be of new ones."""
    problem = make_problem(people=12, each=20)
    random, person = np.random.default_rng(1), np.repeat(np.arange(12), 20)
    values = 3 * random.normal(size=(12, 30))[person] + random.normal(size=(240, 30))
    problem = replace(problem, features=Features(values, []), targets=person % 2)
    labels, probabilities = cross_predict(settings_of("model=svm_rbf"), problem)
    assert log_loss(problem.targets, probabilities) < 1
    np.testing.assert_array_equal(labels, probabilities.argmax(axis=1))


def histograms(scale=1.0):
    problem = make_problem(None, people=6, each=8)
    random = np.random.default_rng(0)
    values = random.random((48, 3000)) + 0.05 * np.outer(problem.targets, random.random(3000))
    features = Features((scale * values).astype(np.float32), [], standardise=False)
    return replace(problem, features=features)


def test_histograms_are_not_scaled_and_share_one_gram_matrix(monkeypatch):
    problem, calls, multiply = histograms(), [], table.dot_products
    monkeypatch.setattr(table, "dot_products", lambda *both: calls.append(1) or multiply(*both))
    learner, models = fit(settings_of("model=svr"), problem)
    assert len(calls) == 1
    for fold in folds_of(problem):
        model, values = models[fold.number], problem.features.values
        assert sum(array.size for array in model.arrays.values()) == 3001
        reference = SVR(kernel="linear", C=model.chosen["model.C"])
        expected = reference.fit(values[fold.train], problem.targets[fold.train]).predict(values)
        np.testing.assert_allclose(
            learner.predict(model, np.arange(48)).targets, expected, atol=1e-6
        )


def test_the_automatic_cost_follows_the_scale_of_the_features():
    usual, tiny = (cross_predict(settings_of("model=svr"), histograms(s))[0] for s in (1, 1e-3))
    np.testing.assert_allclose(usual, tiny, atol=0.01)
    assert np.corrcoef(usual, histograms().targets)[0, 1] > 0.9


@pytest.mark.parametrize("overrides", [FOREST, ["model=svm_rbf"], ["model=naive_bayes"]])
@pytest.mark.parametrize("others", [[0, 2], [2, 2]])
def test_a_class_that_training_lacks_has_probability_zero(overrides, others):
    problem = make_problem()
    targets = np.array(others)[problem.targets]
    targets[:24:2] = 1  # only the first subject has this class
    problem = replace(make_problem(3), features=problem.features, targets=targets)
    learner, models = fit(settings_of(*overrides), problem, done={1, 2, 3, 4})
    predicted = learner.predict(models[0], np.arange(120))
    assert not predicted.probabilities[:, 1].any()
    np.testing.assert_array_equal(predicted.targets, predicted.probabilities.argmax(axis=1))
    assert np.mean(predicted.targets[24:] == targets[24:]) > 0.7


def test_validation_subjects_are_trained_on_and_dropped_columns_named():
    problem = make_problem()
    learner = make_learner(settings_of("model=svm_linear"), problem)
    whole, split = (learner.fit_fold(folds_of(problem, share)[0]) for share in (0, 0.3))
    assert fingerprint(whole) == fingerprint(split)
    assert [column.name for column in whole.left_out] == ["f8", "f9"]


@pytest.mark.parametrize(
    ("model", "classes", "advice"),
    [("svr", 2, "task=regression"), ("naive_bayes", None, "task=classification")],
)
def test_a_model_that_cannot_do_the_task_says_so(model, classes, advice):
    with pytest.raises(PainnetError, match=advice):
        make_learner(settings_of(f"model={model}"), make_problem(classes))


@pytest.mark.parametrize(("name", "value"), [("children", 0), ("children", 10**6), ("column", 99)])
def test_a_forged_tree_is_refused(name, value):
    learner, models = fit(settings_of(*FOREST), make_problem(), done={1, 2, 3, 4})
    models[0].arrays[f"estimator.{name}"][0] = value
    with pytest.raises(PainnetError, match="saved model of fold 0"):
        learner.predict(models[0], np.arange(24))


@pytest.mark.parametrize(
    "reference",
    [
        ensemble.ExtraTreesClassifier(n_estimators=3),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
        ensemble.BaggingClassifier(n_estimators=3, max_features=0.5),
        KNeighborsClassifier(),
    ],
)
def test_an_own_estimator_is_saved_alike_twice_and_equals_a_pipeline(reference):
    problem, kind = make_problem(), type(reference)
    changed = {k: v for k, v in reference.get_params().items() if v != kind().get_params()[k]}
    settings = own(f"{kind.__module__}.{kind.__name__}", **changed)
    settings = settings.model_copy(update={"class_weight": None})
    (learner, first), (_, second) = (fit(settings, problem, done={1, 2, 3, 4}) for _ in range(2))
    assert fingerprint(first[0]) == fingerprint(second[0])
    seeded = clone(reference)
    if "random_state" in seeded.get_params():
        seeded.set_params(random_state=0)
    expected = with_sklearn(seeded, problem, "predict_proba")[:24]
    np.testing.assert_allclose(learner.predict(first[0], np.arange(24)).probabilities, expected)


def forged(model, change):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(model.arrays["estimator.skops"].tobytes())) as source,
        zipfile.ZipFile(buffer, "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, change(name, source.read(name)))
    archive = np.frombuffer(buffer.getvalue(), np.uint8)
    return replace(model, arrays=model.arrays | {"estimator.skops": archive})


def test_a_forged_archive_of_an_own_estimator_is_refused():
    def stray_child(name, content):
        if name.endswith(".npy") and (nodes := np.load(io.BytesIO(content))).dtype.names:
            nodes["left_child"][0] = 10**9
            np.save(buffer := io.BytesIO(), nodes)
            return buffer.getvalue()
        return content

    settings = own("sklearn.tree.DecisionTreeClassifier")
    learner, models = fit(settings, make_problem(), done={1, 2, 3, 4})
    with pytest.raises(PainnetError, match="points outside"):
        learner.predict(forged(models[0], stray_child), np.arange(24))
    foreign = forged(
        models[0], lambda _, text: text.replace(b"sklearn.tree._classes", b"elsewhere")
    )
    with pytest.raises(PainnetError, match="cannot be loaded safely"):
        learner.predict(foreign, np.arange(24))


def test_a_quick_job_does_not_wait_for_a_slow_one():
    release = threading.Event()
    outcomes = as_finished(lambda slow: slow and release.wait(30), [True, False], 2)
    assert next(outcomes) is False
    release.set()
    assert list(outcomes) == [True]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
def test_sigterm_ends_the_process_while_a_fit_goes_on():
    program = """
import sys, numpy as np
from painnet.cli import program as cli
from painnet.core.threads import as_finished
def endless(_):
    matrix = np.ones((1500, 1500))
    print(flush=True)
    while True:
        matrix @ matrix
cli.main = lambda _: cli.guarded(lambda _: list(as_finished(endless, [0, 1], 2)), [])
sys.exit(cli.process())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            process.terminate()
            assert process.wait(60) == 128 + signal.SIGTERM
        finally:
            process.kill()
