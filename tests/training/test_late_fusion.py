"""Late fusion, calibration and `model=auto`."""

from dataclasses import replace

import classical_problems as problems
import numpy as np
import pandas as pd
import pytest
import toy
from crashes import Crash, at_call, crash
from scipy.special import expit
from sklearn.metrics import log_loss

import painnet
from painnet.config.composition import compose_settings
from painnet.errors import PainnetError
from painnet.features.column_groups import BETWEEN
from painnet.features.extraction import Block, Features
from painnet.models.auto import recipe
from painnet.protocol.problem import Problem
from painnet.protocol.task import Task
from painnet.training.estimators.learner import EstimatorLearner
from painnet.training.fusion.pooling import fit_pooling, pool

FUSED = ("features.of=[physio,audio]", "late_fusion=set")


def two_blocks(strengths, missing=(0, 0), numbers=False, people=8, each=60):
    random = np.random.default_rng(0)
    count = people * each
    labels = random.integers(0, 2, count)
    values = random.normal(size=(count, 6)) + np.outer(labels, np.repeat(strengths, 3))
    for place, share in enumerate(missing):
        values[random.random(count) < share, 3 * place : 3 * place + 3] = np.nan
    blocks = [Block("physio", slice(0, 3), True), Block("audio", slice(3, 6), True)]
    features = Features(values, list("abcdef"), blocks=blocks)
    subjects = np.repeat([f"s{i}" for i in range(people)], each).astype(object)
    task = Task(None if numbers else ["0", "1"])
    return Problem(features, labels.astype(float) if numbers else labels, subjects, task)


def of_logits(*logits):
    return np.stack([np.c_[expit(-own), expit(own)] for own in logits])


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_pooling_finds_the_bayes_rule_for_independent_members(share):
    random, prior = np.random.default_rng(0), np.log(share / (1 - share))
    labels = (random.random(40_000) < share).astype(int)
    true = [d * (random.normal(size=len(labels)) + d * (labels - 0.5)) for d in (1.5, 0.8)]
    outputs = of_logits(1.5 * (true[0] + prior), true[1] / 4)  # too sure, and too unsure
    pooling = fit_pooling(outputs, labels, False, np.array([1 - share, share]))
    both = pool(outputs, pooling).probabilities[:, 1]
    np.testing.assert_allclose(both, expit(sum(true) + prior), atol=0.04)
    outputs[0], outputs[1, 0] = np.nan, np.nan
    alone = pool(outputs, pooling).probabilities[:, 1]
    np.testing.assert_allclose(alone, [share, *expit(true[1][1:] + prior)], atol=0.03)


def test_numbers_are_weighed_by_their_precision():
    random = np.random.default_rng(0)
    truth = random.normal(size=5000)
    outputs = np.stack([truth + sd * random.normal(size=5000) for sd in (1, 2)])[..., None]
    shares = fit_pooling(outputs, truth, False, np.zeros(1))["shares"]
    np.testing.assert_allclose(shares, [0.8, 0.2], atol=0.02)


@pytest.mark.parametrize("model", ["ridge", "logistic_regression"])
def test_fusion_beats_each_member_and_uses_a_block_that_most_samples_lack(tmp_path, model):
    problem = two_blocks([0.5, 1.5], missing=(0.1, 0.6))
    settings = problems.settings_of(f"model={model}", *FUSED)
    right = problems.cross_predict(settings, problem, tmp_path)[0] == problem.targets
    physio, audio = ~np.isnan(problem.features.values[:, [0, 3]].T)
    assert right[audio].mean() > 0.87
    assert 0.6 < right[physio & ~audio].mean() < 0.75
    assert (~physio & ~audio).any()
    assert not list(tmp_path.iterdir())


def test_a_useless_member_of_numbers_gets_a_small_share(tmp_path):
    settings = problems.settings_of("model=ridge", *FUSED)
    _, models = problems.fit(settings, two_blocks([2, 0], numbers=True), tmp_path)
    assert all(model.chosen["physio: share"] > 0.9 for model in models.values())


def test_a_block_that_only_the_held_out_person_has_is_not_used(tmp_path):
    problem = two_blocks([1, 1])
    problem.features.values[60:, 3:] = np.nan
    learner, models = problems.fit(problems.settings_of("model=ridge", *FUSED), problem, tmp_path)
    before = learner.predict(models[0], np.arange(60)).probabilities
    learner.switch_to(
        replace(problem.features, values=problem.features.values * [1, 1, 1, 9, 9, 9])
    )
    assert np.array_equal(learner.predict(models[0], np.arange(60)).probabilities, before)


def test_calibration_lowers_the_log_loss_and_keeps_the_labels(tmp_path):
    problem = two_blocks([0.6, 0.6])
    copies = Features(np.tile(problem.features.values, 10), list(map(str, range(60))))
    problem = replace(problem, features=copies)  # naive Bayes counts each copy as new evidence
    plain, calibrated = (
        problems.cross_predict(problems.settings_of("model=naive_bayes", s), problem, tmp_path)
        for s in ("calibrate=false", "calibrate=true")
    )
    assert np.array_equal(plain[0], calibrated[0])
    assert log_loss(problem.targets, calibrated[1]) < 0.5 * log_loss(problem.targets, plain[1])


@pytest.mark.parametrize("call", [3, 9, 24])
def test_no_finished_fit_is_repeated_after_a_crash(tmp_path, call):
    settings = ["model=naive_bayes", "late_fusion=channel", "workers=1"]
    whole, cut = (toy.Study(tmp_path / name, toy.cohort(), *settings) for name in ("whole", "cut"))
    with pytest.MonkeyPatch.context() as patch:
        every = at_call(patch, EstimatorLearner, "fit_fold", 0, None)
        whole.train()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_call(patch, EstimatorLearner, "fit_fold", call, crash)
        cut.train()
    with pytest.MonkeyPatch.context() as patch:
        rest = at_call(patch, EstimatorLearner, "fit_fold", 0, None)
        result = cut.train()
    assert len(rest) == len(every) - call + 1
    assert cut.predictions() == whole.predictions()
    assert cut.evaluate().predictions.equals(result.predictions)


@pytest.mark.parametrize("model", ["svm_rbf", "auto"])
def test_a_classical_model_learns_from_the_persons_labelled_samples(tmp_path, model):
    cohort = toy.cohort(subjects=5, events=32)
    cohort.labels[0] = 1 - cohort.labels[0]  # responds the other way round
    cohort.signals[0] += 3 * np.sin(np.arange(toy.SLOT))
    settings = [f"model={model}", "adapt=fine_tune", "adapt.samples=8", "adapt.weight=50"]
    unadapted, adapted = (
        toy.Study(tmp_path / use, cohort, *settings, f"adapt.use={use}")
        .train()
        .predictions.query("subject == 'person0'")
        .eval("label == prediction")
        for use in ("false", "true")
    )
    assert len(adapted) == 16
    assert adapted.mean() > unadapted.mean() + 0.3


def test_a_calibrated_search_needs_no_more_subjects_than_a_search(tmp_path):
    settings = ["model=svm_rbf", "calibrate=true", "search=random", "search.trials=2"]
    assert len(toy.Study(tmp_path, toy.cohort(subjects=3), *settings).train().predictions) == 48


def test_a_sets_missing_weights_are_named_as_the_command_line_takes_them(tmp_path):
    settings = ["model=auto", "data.modalities=[video]", "data.people=2", "data.events=2"]
    with pytest.raises(PainnetError, match=r"sets.face_maps.weights=no.*of=\[lbp_top\]"):
        painnet.train(*settings, "features.sets.face_maps.weights=no", quiet=True)


def test_a_channel_is_one_member_and_one_part_whatever_describes_it(tmp_path):
    sets = ["model=ridge", "features.of=[physio,course]", "late_fusion=channel"]
    cohort = ["data.people=3", "data.events=4", "data.channels=[eda,rsp]", f"run_dir={tmp_path}"]
    chosen = painnet.train(*sets, *cohort, quiet=True).metrics["chosen"][0]
    assert {k for k in chosen if "share" in k} == {f"{c}: share" for c in ("eda", "rsp", BETWEEN)}
    table = painnet.explain(f"run_dir={tmp_path}", "repeats=1", quiet=True)
    channels = table[table["level"] == "channel"]
    assert set(channels["name"]) == {"eda", "rsp"}
    assert (channels["size"] > 308).all()


def test_fused_ordinal_models_predict_the_median_level(tmp_path):
    cohort, settings = toy.cohort(classes=4, effect=0.1), ["ordinal=true", "late_fusion=channel"]
    runs = [toy.Study(tmp_path / s, cohort, *settings, f"seed={s}").train() for s in "01"]
    for result in (runs[0], painnet.fuse(*runs, run_dir=tmp_path / "both", quiet=True)):
        medians = (toy.probabilities(result).cumsum(axis=1) < 0.5).sum(axis=1)
        assert result.predictions["prediction"].astype(int).tolist() == medians.tolist()
        assert (medians != toy.probabilities(result).argmax(axis=1)).any()


def test_auto_follows_the_modalities():
    def sets(*settings):
        return compose_settings(["model=auto", *settings])["features"]["of"]

    assert sets() == ["physio", "course"]
    assert sets("data.modalities=[audio,video]")[2:4] == ["speech_layers", "face_maps"]
    parts = recipe({"a": ("signals", 9, True), "b": ("signals", 9, True), "c": ("video", 9, False)})
    assert [(p.sets, p.model["degree"]) for p in parts] == [(["a", "b"], 3), (["c"], None)]


def test_auto_learns_an_interaction_in_a_table_and_predicts(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 4)), columns=list("abcd"))
    labels, subjects = (table.a * table.b > 0).astype(int), np.arange(600) % 3
    corpus = painnet.corpus_from_table(table, labels=labels, subjects=subjects)
    result = painnet.train("model=auto", f"run_dir={tmp_path}", data=corpus, quiet=True)
    assert toy.accuracy(result) > 0.8
    predicted = painnet.load_model(f"run_dir={tmp_path}").predict(corpus)["prediction"]
    assert (predicted == corpus.samples["label"]).mean() > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["model=auto", "search=grid"], "makes its own choices"),
        (["model=svm_rbf", "ensemble=3"], "`ensemble` is for networks"),
        (["model=ridge", "calibrate=true", "task=regression"], "calibrate is for classes"),
        (["model=ridge", "late_fusion=set"], "these features give 1"),
        (["model=cnn1d", "late_fusion=channel"], "painnet fuse"),
    ],
)
def test_what_cannot_be_fused_is_refused(tmp_path, settings, message):
    with pytest.raises(PainnetError, match=message):
        toy.Study(tmp_path, toy.cohort(), *settings).train()
