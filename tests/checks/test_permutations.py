"""The exact test against chance: what is shuffled, its level, its shortcuts and resuming."""

from dataclasses import replace

import classical_problems as problems
import numpy as np
import pandas as pd
import pytest
from designs import table, train

from painnet.checks.controls import permutations
from painnet.core.storage import read_json
from painnet.protocol.shuffling import Shuffler
from painnet.training.learners import make_learner

WHO, PLACE = np.repeat(np.arange(6), 24), np.tile(np.arange(24), 6)


def shuffles(labels, **columns):
    samples = pd.DataFrame({"subject": WHO, **columns})
    shuffler = Shuffler(samples, labels, np.arange(len(WHO)), np.zeros(len(WHO), int))
    return np.array([shuffler.labelling(0, number) for number in range(1, 30)])


def test_labels_are_shuffled_within_people():
    shuffled = shuffles(PLACE % 2).reshape(-1, 6, 24)
    assert (shuffled.sum(axis=2) == 12).all()
    assert len(np.unique(shuffled, axis=0)) == len(shuffled)


def test_patients_and_controls_trade_groups():
    shuffled = shuffles(WHO % 2).reshape(-1, 6, 24)
    assert (shuffled == shuffled[..., :1]).all()
    assert (shuffled[..., 0].sum(axis=1) == 3).all()
    assert len(np.unique(shuffled, axis=0)) > 10


@pytest.mark.parametrize("named", [False, True])
def test_the_windows_of_a_trial_stay_together(named):
    shuffled = shuffles(PLACE // 4 % 2, **({"trial": PLACE // 4} if named else {}))
    windows = shuffled.reshape(len(shuffled), -1, 4)
    assert (windows == windows[..., :1]).all()
    assert len(np.unique(shuffled, axis=0)) == len(shuffled)


def test_a_smooth_rating_stays_smooth():
    shuffled = shuffles(np.sin(2 * np.pi * PLACE / 24 + WHO)).reshape(-1, 6, 24)
    assert np.abs(np.diff(shuffled)).max() < 0.3
    assert shuffled[:, 0, 0].std() > 0.4


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", ["logistic_regression", "naive_bayes", "ridge", "svm_rbf"])
def test_many_labellings_at_once_equal_a_study_of_each(model, classes):
    problem, settings = problems.make_problem(classes), problems.settings_of(f"model={model}")
    labellings = np.random.default_rng(0).permuted(np.tile(problem.targets, (3, 1)), axis=1)
    together = make_learner(settings, problem).try_labellings(
        problems.folds_of(problem), labellings
    )
    alone = [
        problems.cross_predict(settings, replace(problem, targets=own))[0] for own in labellings
    ]
    assert np.mean(together == alone) > 0.99


def test_noise_cut_into_overlapping_windows_keeps_its_level(tmp_path):
    """Shuffling windows would make nearly every such study look real."""
    p = []
    for seed in range(12):
        of_trials = np.random.default_rng(seed).normal(size=36)[np.arange(len(WHO)) // 4]
        data = table(WHO, PLACE // 4 % 2, 20 * of_trials, seed)
        result = train(tmp_path / str(seed), data, "model=naive_bayes", "permutations=19")
        assert result.metrics["permutations"]["trials"] == 36
        p.append(result.metrics["permutations"]["p"])
    assert 0.3 < np.mean(p) < 0.75


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (PLACE % 2, ["model=logistic_regression", "permutations=19"]),
        (PLACE % 7, ["model=ridge", "permutations=19"]),
        (PLACE % 2, ["model=mlp", "epochs=4", "model.learning_rate=0.03", "permutations=3"]),
    ],
)
def test_a_real_effect_gets_the_least_p(tmp_path, labels, settings):
    metrics = train(tmp_path, table(WHO, labels, 2.0 * labels), *settings).metrics
    test = metrics["permutations"]
    assert test["p"] == 1 / (test["count"] + 1)
    assert f"0 of {test['count']} studies did as well" in metrics["verdict"][1]
    assert read_json(tmp_path / "run/permutations.json")[0] == pytest.approx(
        metrics["headline"]["value"], abs=0.02
    )


def test_it_resumes_and_grows_without_repeating_a_study(tmp_path, monkeypatch):
    data = table(WHO, PLACE % 2, 0.2 * (PLACE % 2))
    whole = train(tmp_path / "whole", data, "model=ridge", "permutations=40")
    method, done = permutations._Studies.headlines, []

    def cut_short_once(self, numbers):
        if numbers[0] and None not in done:
            done.append(None)
            raise KeyboardInterrupt
        done.extend(numbers)
        return method(self, numbers)

    monkeypatch.setattr(permutations._Studies, "headlines", cut_short_once)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "cut", data, "model=ridge", "permutations=20")
    assert (tmp_path / "cut/run/predictions.csv").exists()
    for count in (20, 40, 40, 0):
        cut = train(tmp_path / "cut", data, "model=ridge", f"permutations={count}")
    assert [number for number in done if number is not None] == list(range(41))
    assert cut.metrics["permutations"] == whole.metrics["permutations"]
    assert read_json(cut.run_dir / "permutations.json") == read_json(
        whole.run_dir / "permutations.json"
    )
