"""The headline and the other scores of classes, against scikit-learn, SciPy and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.utils.class_weight import compute_sample_weight

from benchmarks import coverage_studies
from painnet.evaluation.held_out import HeldOut, priors_of
from painnet.evaluation.intervals import mean_over_people
from painnet.evaluation.metrics import score
from painnet.protocol.positive import positive_class
from painnet.protocol.task import Task


def held_out(subjects, truth, chances, positive=None):
    classes = list("abcd"[: chances.shape[1]])
    names, folds = np.array(classes), pd.factorize(subjects)[0]
    table = pd.DataFrame({"sample": range(len(truth)), "subject": subjects, "fold": folds})
    table = table.assign(label=names[truth], prediction=names[chances.argmax(axis=1)])
    table[[f"p_{name}" for name in classes]] = chances
    return HeldOut(table, Task(classes), None, positive)


@pytest.mark.parametrize("count", [2, 4])
def test_scores_are_scikit_learns_and_undefined_ones_are_missing(count):
    random = np.random.default_rng(count)
    truth = random.integers(count, size=240)
    truth[:40] = 0
    chances = (random.dirichlet(np.ones(count), 240) + 0.3 * np.eye(count)[truth]) / 1.3
    chosen, subjects = chances.argmax(axis=1), np.repeat(list("uvwxyz"), 40)
    scored = score(held_out(subjects, truth, chances, "a"))
    stated = chances if count > 2 else chances[:, 1]
    references = {
        "accuracy": lambda r: metrics.accuracy_score(truth[r], chosen[r]),
        "balanced_accuracy": lambda r: metrics.balanced_accuracy_score(truth[r], chosen[r]),
        "f1": lambda r: metrics.f1_score(truth[r], chosen[r], average="macro"),
        "auroc": lambda r: metrics.roc_auc_score(truth[r], stated[r], multi_class="ovr"),
        "average_precision": lambda r: metrics.average_precision_score(
            truth[r] == 0, chances[r, 0]
        ),
        "brier": lambda r: metrics.brier_score_loss(
            truth[r], stated[r], sample_weight=compute_sample_weight("balanced", truth[r])
        ),
    }
    widening = np.sqrt(scored["headline"]["inflation"])
    for name, reference in references.items():
        own = [reference(subjects == s) for s in ("uvwxyz" if name == "accuracy" else "vwxyz")]
        interval = stats.t.interval(0.95, len(own) - 1, np.mean(own), widening * stats.sem(own))
        figures = scored["scores"][name]
        assert figures["subjects"] == len(own)
        assert figures["mean"] == pytest.approx(np.mean(own))
        assert figures["sd"] == pytest.approx(np.std(own, ddof=1))
        assert figures["interval"] == pytest.approx(np.clip(interval, 0, 1))
        assert figures["pooled"] == pytest.approx(reference(slice(None)))
        assert figures["pooled_interval"][0] < figures["pooled"] < figures["pooled_interval"][1]
    assert scored["by_subject"]["u"]["auroc"] is None
    assert scored["baseline"]["accuracy"]["pooled"] == np.mean(truth == 0)
    recalls = pd.Series(chosen == truth).groupby([truth, subjects]).mean()
    assert scored["headline"]["value"] == pytest.approx(recalls.groupby(level=0).mean().mean())
    assert scored["headline"]["chance"] == 1 / count


def test_two_groups_have_welchs_variance():
    random = np.random.default_rng(0)
    groups = random.random(5), random.random(14)
    scores = np.full((19, 2), np.nan)
    scores[:5, 0], scores[5:, 1] = groups
    estimate = mean_over_people(scores)
    assert estimate.variance == pytest.approx(sum(stats.sem(own) ** 2 for own in groups) / 4)
    assert 4 < estimate.freedom < 10


def test_pooled_intervals_keep_the_number_of_patients_fixed():
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    truth = subjects % 2
    shares = np.clip(0.4 + 0.1 * truth + random.normal(0, 0.1, 600), 0, 1)
    scored = score(held_out(subjects.astype(str), truth, np.c_[1 - shares, shares], "b"))
    right = np.bincount(subjects, (shares > 0.5) == truth) / 30
    error = np.hypot(stats.sem(right[::2]), stats.sem(right[1::2])) / 2
    reach = stats.t.ppf(0.975, 18) * error * np.sqrt(scored["headline"]["inflation"])
    assert np.ptp(scored["scores"]["accuracy"]["pooled_interval"]) == pytest.approx(2 * reach, 0.1)
    assert np.ptp(scored["scores"]["average_precision"]["pooled_interval"]) < 0.2


def test_a_model_that_knows_only_its_folds_prior_has_no_auroc():
    subjects = np.repeat(np.arange(10), 8).astype(str)
    truth = np.repeat(np.arange(10) % 2, 8)
    shares = np.array([truth[subjects != subject].mean() for subject in subjects])
    held = held_out(subjects, truth, np.c_[1 - shares, shares])
    assert metrics.roc_auc_score(truth, shares) == 0
    priors = priors_of(held.table, held.table, held.task)
    assert score(HeldOut(held.table, held.task, priors))["scores"]["auroc"]["pooled"] == 0.5


def test_a_few_people_who_all_agree_leave_doubt():
    truth = np.tile([0, 1], 6)
    headline = held_out(np.repeat(list("xyz"), 4), truth, np.eye(2)[truth]).headline
    assert headline.value == 1
    assert headline.interval[0] < 0.5


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (["pain", "rest"], "pain"),
        (["Pain", "pain-free"], "Pain"),
        (["NoPain", "Pain"], "Pain"),
        (["heat", "warm"], "heat"),
        (["high", "low"], "high"),
        (["high pain", "low pain"], "high pain"),
        (["control", "patient"], "patient"),
        (["fibromyalgia", "healthy"], "fibromyalgia"),
        (["0", "1"], "1"),
        (["T0", "T3"], "T3"),
        (["a", "b", "pain"], None),
    ],
)
def test_the_positive_class_is_pain(classes, positive):
    assert positive_class(classes, None) == positive


@pytest.mark.parametrize("features", [8, 300])
def test_the_coverage_benchmark_retrains_every_fold(features):
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(4), 10)
    values, aims = random.normal(size=(1, 40, features)), np.tile([-1.0, 1.0], 20)
    weights, tested = subjects != np.arange(4)[:, None], np.arange(40).reshape(4, 10)
    reference = Ridge(1 if features == 8 else features + 1, fit_intercept=False)
    inputs = np.c_[values[0], np.full(40, 10)]
    expected = cross_val_predict(reference, inputs, aims, groups=subjects, cv=LeaveOneGroupOut())
    assert coverage_studies.ridge(values, aims, weights, tested).ravel() == pytest.approx(expected)
