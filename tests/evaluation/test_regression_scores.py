import numpy as np
import pandas as pd
import pytest
from scipy import stats

from painnet.evaluation.held_out import HeldOut
from painnet.evaluation.metrics import score
from painnet.protocol.task import Task


def scored(truth, predicted, subjects):
    table = pd.DataFrame({"label": truth, "prediction": predicted, "subject": map(str, subjects)})
    table["fold"] = subjects
    means = {str(s): [truth[subjects != s].mean()] for s in np.unique(subjects)}
    return score(HeldOut(table, Task(None), means))


def trivial_for(truth, subjects):
    return np.array([np.mean(truth[subjects != subject]) for subject in subjects])


def icc_by_anova(truth, predicted):
    """Shrout and Fleiss 1979, for two raters."""
    ratings = np.stack([truth, predicted], axis=1)
    residuals = ratings - ratings.mean(0) - ratings.mean(1, keepdims=True) + ratings.mean()
    between, error = 2 * ratings.mean(1).var(ddof=1), (residuals**2).sum() / (len(truth) - 1)
    return (between - error) / (between + error)


REFERENCES = {
    "mae": lambda x, y: np.abs(x - y).mean(),
    "mse": lambda x, y: np.square(x - y).mean(),
    "pcc": lambda x, y: np.corrcoef(x, y)[0, 1],
    "icc": icc_by_anova,
}


@pytest.fixture
def cohort():
    random = np.random.default_rng(0)
    subjects = np.repeat(np.arange(25), random.integers(2, 15, 25))
    truth = random.integers(0, 6, len(subjects)).astype(float)
    noise = random.normal(size=25)[subjects] + random.normal(0, 0.5, len(subjects))
    return truth, 0.6 * truth + 1 + noise, subjects


@pytest.mark.parametrize("offset", [0, 1e8])
def test_pooled_scores_match_their_definitions(cohort, offset):
    truth, predicted, subjects = cohort
    scores = scored(truth + offset, predicted + offset, subjects)["scores"]
    trivial = trivial_for(truth, subjects)
    for name, reference in REFERENCES.items():
        expected = reference(truth - trivial, predicted - trivial)
        assert scores[name]["pooled"] == pytest.approx(expected)


def test_the_headline_is_the_error_over_the_trivial_one(cohort):
    truth, predicted, subjects = cohort
    own, plain = (
        pd.Series((guess - truth) ** 2).groupby(subjects).mean().mean()
        for guess in (predicted, trivial_for(truth, subjects))
    )
    headline = scored(*cohort)["headline"]
    assert (headline["name"], headline["chance"]) == ("relative_mse", 1)
    assert headline["interval"][0] < headline["value"] < headline["interval"][1]
    assert headline["value"] == pytest.approx(own / plain)


def test_a_model_that_knows_only_its_training_mean_has_no_correlation(cohort):
    subjects, random = cohort[2], np.random.default_rng(1)
    truth = random.normal(5, 2, 25)[subjects] + random.normal(size=len(subjects))
    predicted = trivial_for(truth, subjects) + random.normal(0, 0.02, len(truth))
    assert np.corrcoef(truth, predicted)[0, 1] < -0.7
    assert abs(scored(truth, predicted, subjects)["scores"]["pcc"]["pooled"]) < 0.15


def test_a_persons_own_level_is_not_forgiven(cohort):
    truth, _, subjects = cohort
    shifted = truth + 5 * np.random.default_rng(1).normal(size=25)[subjects]
    assert scored(truth, shifted, subjects)["scores"]["pcc"]["pooled"] < 0.6


@pytest.mark.parametrize("name", REFERENCES)
def test_intervals_are_scipys_bootstrap_of_subjects_widened(cohort, name):
    truth, predicted, subjects = cohort
    rows_of = [np.flatnonzero(subjects == subject) for subject in range(25)]

    def statistic(drawn):
        rows = np.concatenate([rows_of[subject] for subject in drawn])
        return REFERENCES[name](truth[rows], predicted[rows])

    settings = {"n_resamples": 2000, "method": "percentile", "random_state": 1}
    low, high = stats.bootstrap([np.arange(25)], statistic, **settings).confidence_interval
    interval = scored(*cohort)["scores"][name]["pooled_interval"]
    widening = np.sqrt(scored(*cohort)["headline"]["inflation"]) * stats.t.ppf(0.975, 24) / 1.96
    assert np.ptp(interval) == pytest.approx(widening * (high - low), rel=0.15)


def test_undefined_correlations_are_missing(cohort):
    truth, predicted, subjects = cohort
    truth[subjects == 3] = 0.1
    metrics = scored(truth, predicted, subjects)
    for name in ("pcc", "icc"):
        assert metrics["by_subject"]["3"][name] is None
        assert metrics["baseline"][name]["pooled"] is None
    constant = scored(truth, trivial_for(truth, subjects), subjects)["scores"]["pcc"]
    assert constant["pooled"] is constant["pooled_interval"] is None
