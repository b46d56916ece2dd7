"""Splits, and fold-fitted cleaning and scaling, against scikit-learn and SciPy."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from painnet.datamodules.tables import TableDataModule
from painnet.datamodules.windows import WindowDataModule
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.protocol import splits
from painnet.protocol.problem import Problem
from painnet.protocol.task import Task

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def scaled(kind, features, train, training=False):
    count = len(features.values)
    problem = Problem(features, np.arange(count) % 2, np.zeros(count), Task(["0", "1"]))
    data = kind(problem, torch.device("cpu"), balance_classes=False)
    data.use(data.fit_inputs([train, np.arange(count)]))
    return data.inputs(torch.arange(count).repeat(2, 1), training)[:count].numpy()


@seeded
@given(st.lists(st.integers(1, 9), min_size=6, max_size=15), st.integers(0, 99))
def test_subject_protocols_never_share_a_subject(sizes, seed):
    names = np.repeat([f"s{index}" for index in range(len(sizes))], sizes).astype(object)
    subjects = np.random.default_rng(seed).permutation(names)
    protocols = {
        "loso": splits.leave_one_subject_out(subjects, seed),
        "groups": splits.group_kfold(subjects, seed, 3),
        "holdout": splits.holdout(subjects, seed, 0.3, None),
    }
    for name, held_out in protocols.items():
        if name != "holdout":
            assert sorted(np.concatenate(held_out)) == list(range(len(subjects)))
        folds = splits.make_folds(subjects, held_out, 0.2, seed)
        assert not splits.mixes_subjects(subjects, folds)
        for fold in folds:
            parts = [set(subjects[rows]) for rows in (fold.train, fold.validation, fold.test)]
            assert all(parts)
            assert sum(map(len, parts)) == len(sizes)
            assert len(fold.train) + len(fold.validation) + len(fold.test) == len(subjects)
    assert len(protocols["loso"]) == len(sizes)
    assert sorted(np.concatenate(splits.kfold(subjects, seed, 3))) == list(range(len(subjects)))


@seeded
@given(st.integers(8, 60), st.integers(0, 999))
def test_cleaning_is_scikit_learns_on_the_training_rows(count, seed):
    random = np.random.default_rng(seed)
    values = random.normal(size=(count, 8)) * 10.0 ** random.integers(-9, 9, 8)
    values[:, 1] = random.integers(3, size=count)
    values[random.random(values.shape) < np.linspace(0, 0.45, 8)] = np.nan
    train = np.sort(random.permutation(count)[: count * 2 // 3])
    values[train, 2] = 0.1
    kept = np.isnan(values[train]).mean(axis=0) <= 0.25
    kept &= [len(set(column[~np.isnan(column)])) > 1 for column in values[train].T]
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    expected = reference.fit(values[train][:, kept]).transform(values[:, kept])
    actual = scaled(TableDataModule, Features(values, list("abcdefgh")), train)
    np.testing.assert_allclose(actual[:, kept], expected, atol=1e-4)
    assert not actual[:, ~kept].any()


def test_the_scalings_of_windows():
    values = np.random.default_rng(0).normal(5, np.arange(1, 11)[:, None, None], (10, 2, 30))
    train = np.arange(7)

    def by(scaling, training=False):
        features = Features(values.astype(np.float32), ["a", "b"], scaling)
        return scaled(WindowDataModule, features, train, training)

    low, high = values.min(axis=2, keepdims=True), values.max(axis=2, keepdims=True)
    np.testing.assert_allclose(by("paper", True), 2 * (values - low) / (high - low) - 1, atol=1e-5)
    low, high = low[train].mean(axis=0), high[train].mean(axis=0)
    np.testing.assert_allclose(by("paper"), 2 * (values - low) / (high - low) - 1, atol=1e-5)
    for training in (False, True):
        np.testing.assert_array_equal(by("range", training), by("paper", True))
    np.testing.assert_allclose(by("window"), stats.zscore(values, axis=2), atol=1e-5)
    spread = values.std(axis=2)
    np.testing.assert_allclose(by("amplitude").std(axis=2), spread / spread[train].mean(0), 1e-5)
    np.testing.assert_array_equal(by("amplitude"), by("amplitude", True))


def test_the_task_follows_from_the_labels():
    def of(*labels, kind="auto"):
        return Task.of(pd.Series([str(label) for label in labels]), kind).classes

    assert of(10, 2, -1.5) == ["-1.5", "2", "10"]
    assert of("T10", "T2") == ["T2", "T10"]
    assert of(*range(11)) is of(*range(10)) is of(*range(1, 8)) is of(0, 2, 3, 6) is None
    assert [len(of(*levels)) for levels in (range(6), (0, 100), (32, 44.5, 47))] == [6, 2, 3]
    with pytest.raises(PainnetError, match="Regression needs numbers, but the labels include low"):
        of(1, 2, "low", kind="regression")
    assert of(0, 1, kind="regression") is None
    assert len(of(*range(11), kind="classification")) == 11
