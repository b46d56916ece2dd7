"""Ridge regression, its curves and its calibration, against scikit-learn and SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial.legendre import legval
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn import linear_model
from sklearn.metrics import balanced_accuracy_score

from painnet.errors import PainnetError
from painnet.models.classical import Training, ridge
from painnet.models.classical import rank_curves as curves
from painnet.models.classical.calibration import fit_scaling, fit_sharpness
from painnet.models.classical.cleaned_table import CleanedTable
from painnet.models.classical.ridge import Ridge

SHAPES = {"tall": (200, 12), "wide": (60, 300), "tall in float32": (1300, 1100)}


def training_of(values, targets, classes=None, weights=None, people=10):
    rows = np.arange(len(values))
    return Training(CleanedTable(values), rows, targets, rows % people, weights, classes, 0)


def linear_problem(shape, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=shape) + random.normal(size=shape[1])
    numbers = values[:, :5].sum(axis=1) + random.normal(size=shape[0]) + 7
    return values, numbers, random.uniform(0.3, 3, shape[0])


@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_and_held_out_outputs_are_scikit_learns(shape):
    values, numbers, weights = linear_problem(SHAPES[shape])
    training = training_of(values, numbers, weights=weights)
    fitted = Ridge(40.0).fit(training)
    new = values[:9] + 1
    reference = linear_model.Ridge(40.0).fit(values, numbers, weights)
    predicted = Ridge(40.0).predict(fitted.arrays, new).targets
    np.testing.assert_allclose(predicted, reference.predict(new), atol=1e-3)
    for held in training.groups(ridge.INNER_FOLDS):
        rest = np.delete(np.arange(len(values)), held)
        reference.fit(values[rest], numbers[rest], weights[rest])
        expected = reference.predict(values[held])
        np.testing.assert_allclose(fitted.held_out.targets[held], expected, atol=5e-3)


@pytest.mark.parametrize("shape", [(400, 150), (150, 400)])
@pytest.mark.parametrize(("classes", "alpha"), [(None, "auto"), (2, "auto"), (None, 1e-2)])
def test_a_subspace_gives_what_factorising_does(shape, classes, alpha, monkeypatch):
    values, numbers, weights = linear_problem(shape)
    targets = (numbers > np.quantile(numbers, 0.7)).astype(int) if classes else numbers
    training = training_of(values, targets, classes, weights)
    exact = Ridge(alpha).fit(training)
    monkeypatch.setattr(ridge, "_MOST_FACTORISED", 100)
    found = Ridge(alpha).fit(training)
    assert found.chosen == exact.chosen
    column = int(bool(classes))
    for own, other in (
        (found.held_out, exact.held_out),
        [Ridge(alpha).predict(fitted.arrays, values + 1) for fitted in (found, exact)],
    ):
        np.testing.assert_allclose(own[column], other[column], atol=0.01 * other[column].std())


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(
    ("shape", "classes"), [((200, 12), 3), ((60, 300), 3), ((300, 150), 2), ((1100, 1050), 3)]
)
def test_torch_solves_as_numpy_does(device, shape, classes, monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_FACTORISED", 100)
    values, numbers, weights = linear_problem(shape)
    training = training_of(
        values, numbers.argsort().argsort() * classes // (shape[0] + 1), classes, weights
    )
    exact, found = (Ridge().fit(own) for own in (training, replace(training, device=device)))
    assert found.chosen == exact.chosen
    np.testing.assert_allclose(found.held_out[1], exact.held_out[1], atol=1e-3)
    np.testing.assert_allclose(found.arrays["weights"], exact.arrays["weights"], atol=1e-3)


def test_a_full_gpu_leaves_the_fit_to_the_host(monkeypatch):
    import torch

    def put(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(ridge.TorchAlgebra, "put", put)
    training = training_of(*linear_problem((200, 12))[:2])
    fitted = [Ridge().fit(own).arrays for own in (training, replace(training, device="cpu"))]
    np.testing.assert_array_equal(*(own["weights"] for own in fitted))


@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_two_classes_are_ranked_as_scikit_learn_ranks_them(shape):
    values, numbers, _ = linear_problem(SHAPES[shape])
    labels = (numbers > np.quantile(numbers, 0.6)).astype(int)
    fitted = Ridge().fit(training_of(values, labels, 2))
    new = np.random.default_rng(1).normal(values.mean(axis=0), 1, (100, values.shape[1]))
    reference = linear_model.RidgeClassifier(fitted.chosen["alpha"]).fit(values, labels)
    logits = np.diff(np.log(Ridge().predict(fitted.arrays, new).probabilities))[:, 0]
    assert np.corrcoef(logits, reference.decision_function(new))[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("shares", [(0.55, 0.45), (0.8, 0.2), (0.66, 0.17, 0.17)])
def test_rare_classes_are_predicted_as_often_as_they_should_be(shares):
    random, classes = np.random.default_rng(0), len(shares)
    labels = random.choice(classes, 2000, p=shares)
    values = random.normal(size=(2000, 200)) + 0.15 * random.normal(size=(classes, 200))[labels]
    fitted = Ridge().fit(training_of(values[:500], labels[:500], classes))
    outputs = Ridge().predict(fitted.arrays, values[500:])
    assert balanced_accuracy_score(labels[500:], outputs.targets) > 0.78
    np.testing.assert_allclose(outputs.probabilities.mean(axis=0), shares, atol=0.06)


def test_the_penalty_grows_with_the_noise_whatever_the_units():
    values, numbers, _ = linear_problem((200, 40))
    noisy = numbers + 15 * np.random.default_rng(1).normal(size=200)
    clean, rough, scaled = (
        Ridge().fit(training_of(v, y)).chosen["alpha"]
        for v, y in [(values, numbers), (values, noisy), (100 * values, numbers)]
    )
    assert rough >= 10 * clean
    assert scaled == pytest.approx(1e4 * clean)


def test_a_middle_level_is_predicted():
    random = np.random.default_rng(0)
    levels = random.integers(0, 3, 900)
    values = 4.0 * levels[:, None] + random.normal(size=(900, 2))
    fitted = Ridge().fit(training_of(values, levels, 3))
    masked = linear_model.RidgeClassifier().fit(values, levels).score(values, levels)
    assert masked < 0.8 < 0.95 < np.mean(Ridge().predict(fitted.arrays, values).targets == levels)


def test_curves_fit_a_bend_that_a_line_cannot():
    values = np.random.default_rng(0).normal(size=(600, 4))
    labels = (np.abs(values[:, 0]) > 0.67).astype(int)
    values = np.exp(3 * values)

    def accuracy(model):
        fitted = model.fit(training_of(values[:400], labels[:400], 2))
        return np.mean(model.predict(fitted.arrays, values[400:]).targets == labels[400:])

    assert accuracy(Ridge()) < 0.65 < 0.9 < accuracy(Ridge(degree=2))


@pytest.mark.parametrize("seed", range(3))
def test_curves_are_legendre_polynomials_of_ranks(seed):
    random = np.random.default_rng(seed)
    values = np.c_[random.lognormal(size=4000), random.integers(0, 3, 4000), random.random(4000)]
    expanded = curves.expand(values, curves.fit_knots(values), 3).reshape(4000, 3, 3)
    ranks = expanded[:, 0] / np.sqrt(3)
    np.testing.assert_allclose(ranks, 2 * rankdata(values, axis=0) / 4000 - 1, atol=0.065)
    for degree in (2, 3):
        expected = 0.8 * np.sqrt(2 * degree + 1) * legval(ranks, [0] * degree + [1])
        np.testing.assert_allclose(expanded[:, degree - 1], expected, atol=1e-5)
    far = curves.expand(np.array([[1e300] * 3, [-1e300] * 3]), curves.fit_knots(values), 1)
    np.testing.assert_allclose(far, np.sqrt(3) * np.array([[1] * 3, [-1] * 3]), rtol=1e-6)


def test_sharpness_recovers_the_true_scale():
    random = np.random.default_rng(0)
    logits = 2 * random.normal(size=(20_000, 3))
    labels = (softmax(logits, axis=1).cumsum(axis=1) < random.random((20_000, 1))).sum(axis=1)
    assert fit_sharpness(logits / 5, labels, None) == pytest.approx(5, rel=0.03)


def test_scaling_is_logistic_regression_on_the_score():
    random = np.random.default_rng(0)
    labels = (random.random(5000) < 0.2).astype(int)
    score, weights = 0.01 * (labels + random.normal(size=5000)), random.uniform(1, 2, 5000)
    factor, biases = fit_scaling(np.c_[np.zeros(5000), score], labels, weights)
    reference = linear_model.LogisticRegression(C=1e9, tol=1e-9).fit(
        score[:, None], labels, weights
    )
    assert factor == pytest.approx(reference.coef_[0, 0], rel=0.01)
    assert biases[1] - biases[0] == pytest.approx(reference.intercept_[0], abs=0.01)


def test_one_training_subject_is_enough():
    values, numbers, _ = linear_problem((40, 6))
    labels = (numbers > np.median(numbers)).astype(int)
    fitted = Ridge().fit(training_of(values, labels, 2, people=1))
    assert fitted.held_out is None
    assert np.mean(Ridge().predict(fitted.arrays, values).targets == labels) > 0.75


def test_a_table_that_is_both_too_long_and_too_wide_is_refused(monkeypatch):
    monkeypatch.setattr(ridge, "MOST_PAIRED", 20)
    with pytest.raises(PainnetError, match="at most 20 samples or as many columns"):
        Ridge(degree=3).fit(training_of(*linear_problem((40, 7))[:2]))
