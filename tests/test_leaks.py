"""Nothing fitted sees the held-out subject."""

import numpy as np
import pytest
import toy
from toy import same

from painnet.models.classical import ridge
from painnet.training.estimators.learner import EstimatorLearner


def fold_of(result, subject):
    return result.predictions.set_index("subject")["fold"][subject].iloc[0]


@pytest.mark.parametrize("case", toy.CASES)
def test_a_fold_ignores_its_held_out_subject(tmp_path, case):
    original = toy.Study(tmp_path / "original", toy.cohort(), *toy.CASES[case])
    result = original.train()
    # All of the subject is replaced but one window. The pause after that window is replaced too.
    cohort = toy.cohort()
    kept = cohort.signals[1, :, 3, : toy.WINDOW].copy()
    cohort.signals[1] = 100 * toy.cohort(seed=9).signals[0] - 7
    cohort.signals[1, 0, 5] = np.nan
    cohort.signals[1, 1, 6] = 2.0
    cohort.signals[1, :, 3, : toy.WINDOW] = kept
    cohort.labels[1] = np.arange(16) > 11
    changed = toy.Study(tmp_path / "changed", cohort, *toy.CASES[case])
    other = changed.train()

    held_out = fold_of(result, "person1")
    assert same(original.fold(held_out).model.arrays, changed.fold(held_out).model.arrays)
    assert original.fold(held_out).model.chosen == changed.fold(held_out).model.chosen
    before, after = (
        r.predictions.set_index("sample").drop(columns="label") for r in (result, other)
    )
    assert before.loc["person1-3"].equals(after.loc["person1-3"])
    # The test can fail: where the subject is trained or validated on, the change shows.
    assert any(
        not same(original.fold(number).model.arrays, changed.fold(number).model.arrays)
        for number in range(4)
    )


@pytest.mark.parametrize("device", [None, "cpu"], ids=["NumPy", "torch"])
def test_so_do_the_solvers_of_large_tables(tmp_path, monkeypatch, device):
    monkeypatch.setattr(ridge, "_MOST_FACTORISED", 10)
    monkeypatch.setattr(EstimatorLearner, "_device", device)
    test_a_fold_ignores_its_held_out_subject(tmp_path, "auto")


@pytest.mark.parametrize("design", ["rare", "groups"])
@pytest.mark.parametrize(
    "settings",
    [["model=auto"], ["model=random_forest"], ["model=mlp", "patience=1", "ensemble=2"]],
    ids=["auto", "forest", "network"],
)
def test_balancing_ignores_the_held_out_subject_and_resumes(tmp_path, design, settings):
    cohort = toy.cohort(subjects=7, events=10)
    cohort.labels[:] = np.arange(10) % 5 == 0 if design == "rare" else np.arange(7)[:, None] > 3
    original = toy.Study(tmp_path / "original", cohort, *settings)
    held_out = fold_of(original.train(), "person1")
    cohort.signals[1], cohort.labels[1] = 100 * cohort.signals[1, :, ::-1], 1 - cohort.labels[1]
    changed = toy.Study(tmp_path / "changed", cohort, *settings)
    changed.train()
    assert same(original.fold(held_out).model.arrays, changed.fold(held_out).model.arrays)
    assert not same(original.fold(0).model.arrays, changed.fold(0).model.arrays)
    before = original.predictions()
    for name in ("predictions.csv", "folds/002.safetensors"):
        (original.run_dir / name).unlink()
    original.train()
    assert original.predictions() == before


@pytest.mark.parametrize("model", ["mlp", "cnn1d", "autoencoder"])
def test_shuffled_labels_score_no_better_than_chance(tmp_path, model):
    cohort = toy.cohort(subjects=8, events=40)
    real = toy.Study(tmp_path / "real", cohort, f"model={model}", "epochs=6").train()
    cohort.labels = np.random.default_rng(1).permuted(cohort.labels, axis=1)
    shuffled = toy.Study(tmp_path / "shuffled", cohort, f"model={model}", "epochs=6").train()
    assert toy.accuracy(real) > 0.7
    assert toy.accuracy(shuffled) < 0.5 + 2.6 * 0.5 / np.sqrt(320)


def test_labels_that_follow_the_subject_are_learnt_only_where_subjects_mix(tmp_path):
    cohort = toy.cohort(subjects=24, events=12, effect=0)
    cohort.labels[:] = np.arange(24)[:, None] % 2
    # Each person has a shape of their own, which tells nothing about anyone else.
    cohort.signals += np.random.default_rng(2).normal(size=(24, 2, 1, toy.SLOT)).cumsum(axis=-1)
    settings = ["epochs=15", "model.dropout=0", "model.learning_rate=0.01"]
    unseen = toy.Study(tmp_path / "loso", cohort, *settings).train()
    mixed = toy.Study(tmp_path / "kfold", cohort, *settings, "protocol=kfold").train()
    assert unseen.metrics["scores"]["accuracy"]["interval"][0] < 0.5
    assert toy.accuracy(unseen) < 0.65 < 0.9 < toy.accuracy(mixed)
    assert not unseen.metrics["caveats"]
    assert "no score on unseen people" in mixed.metrics["caveats"][0]


def test_subject_zscores_use_every_class_and_say_so(tmp_path):
    cohort, settings = (
        toy.cohort(classes=3, events=18),
        ["subject_zscore=true", "data.classes=[0,1]"],
    )
    first = toy.Study(tmp_path / "first", cohort, *settings).train()
    cohort.signals[0][:, cohort.labels[0] == 2] *= 3
    second = toy.Study(tmp_path / "second", cohort, *settings).train()
    assert set(first.predictions["label"]) == {"0", "1"}
    assert not np.allclose(toy.probabilities(first)[:12], toy.probabilities(second)[:12])
    assert "held-out one included" in first.metrics["caveats"][0]
