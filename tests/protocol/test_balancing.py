"""Subsets, weights and splits that hold the classes alike."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.class_weight import compute_sample_weight

from painnet.protocol import balancing, splits
from painnet.protocol.design import subject_groups

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
groups = given(st.lists(st.integers(3, 12), min_size=2, max_size=4), st.integers(0, 99))


def people_in(sizes, seed):
    """Subjects and labels, where each person has one class and their own number of samples."""
    classes = np.repeat(np.arange(len(sizes)), sizes)
    counts = np.random.default_rng(seed).integers(1, 20, len(classes))
    who = np.repeat(np.arange(len(classes)), counts)
    return np.array([f"s{n}" for n in who], object), classes[who]


@seeded
@groups
def test_weights_make_classes_and_their_people_count_the_same(sizes, seed):
    subjects, labels = people_in(sizes, seed)
    expected = compute_sample_weight("balanced", labels)
    np.testing.assert_allclose(balancing.class_weights(labels)[labels], expected)
    weights = pd.Series(balancing.person_weights(labels, subjects))
    np.testing.assert_allclose(weights.groupby(labels).sum(), len(labels) / len(sizes))
    assert weights.groupby([labels, subjects]).sum().groupby(level=0).std().max() < 1e-9


@seeded
@groups
def test_a_subset_of_people_has_as_many_samples_of_each_class(sizes, seed):
    subjects, labels = people_in(sizes, seed)
    subsets = balancing.subsets_of_people(labels, subjects, seed)
    for rows in subsets:
        assert len(set(rows)) == len(rows)
        assert len(set(np.bincount(labels[rows], minlength=len(sizes)))) == 1
        assert pd.Series(subjects[rows]).groupby(labels[rows]).nunique().max() <= min(sizes)
    assert len(set(subjects[np.concatenate(subsets)])) >= 0.7 * sum(sizes)


@seeded
@given(st.integers(2, 40), st.integers(1, 60), st.integers(0, 99))
def test_subsets_of_samples_use_every_sample_and_each_hold_the_rare_ones(rare, ratio, seed):
    labels = np.random.default_rng(seed).permutation(np.arange(rare * (1 + ratio)) < rare)
    subsets = balancing.subsets_of_samples(labels.astype(int), np.arange(len(labels)) % 5, seed)
    assert len(subsets) == min(ratio, balancing.MOST_SUBSETS)
    assert all(labels[rows].sum() == rare for rows in subsets)
    assert set(np.concatenate(subsets)) == set(range(len(labels)))


@seeded
@groups
def test_splits_of_people_are_stratified(sizes, seed):
    subjects, labels = people_in(sizes, seed)

    def people_of(rows):
        return np.array([len(set(subjects[rows][labels[rows] == c])) for c in range(len(sizes))])

    outer = splits.group_kfold(subjects, seed, 3, labels)
    for parts in outer, subject_groups(subjects, labels, 3, seed):
        assert sorted(np.concatenate(parts)) == list(range(len(labels)))
        assert np.ptp([people_of(rows) for rows in parts], axis=0).max() <= 1
    (held,) = splits.holdout(subjects, seed, 0.3, None, labels)
    assert (people_of(held) > 0).all()
    assert people_of(held) == pytest.approx(0.3 * np.array(sizes), abs=1.5)
    for fold in splits.make_folds(subjects, outer, 0.2, seed, labels):
        assert people_of(fold.train).all() and people_of(fold.validation).all()
