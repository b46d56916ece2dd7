"""Augmentation, ensembles, the ordinal head and fine-tuning keep the fold stack's promises."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy
from crashes import Crash, at_call, at_step, crash
from scipy.special import expit
from torch import nn
from toy import same

import painnet
from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.core.storage import group_of, nest
from painnet.errors import PainnetError
from painnet.protocol.levels import ranks_of
from painnet.protocol.preparation import prepare, read_corpus
from painnet.protocol.task import Task
from painnet.runs.folder import RunFolder
from painnet.training.networks.heads import OrdinalHead
from painnet.training.networks.learner import NetworkLearner

ADAPT = ["adapt=fine_tune", "adapt.samples=2", "adapt.steps=4"]
ALL = ["ensemble=2", "ordinal=true", *ADAPT, "class_weight=balanced"]
HIDING = ["augment.channel_dropout=0.3", "augment.scale=0.3"]
CASES = {
    "table": ["model=mlp", "augment=table", *HIDING, *ALL, "patience=1"],
    "windows": ["model=autoencoder", "augment=signals", *HIDING, "augment.time_mask=0.2", *ALL],
    "sequence": [*toy.for_model("vgg16_bilstm"), "augment=sequence", "augment.noise=0.1", *ALL],
    "regression": ["model=mlp", "task=regression", "augment=table", "ensemble=2", *ADAPT],
}


def levels():
    return toy.cohort(classes=3, events=18)


def opened(study):
    settings = Settings(**compose_settings(study.settings, str(toy.TESTS / "configs")))
    return settings, prepare(read_corpus(settings), settings, Reporter())


def outcomes(result):
    return result.predictions.iloc[:, -1].to_numpy(float)


@pytest.fixture(scope="module", params=CASES)
def whole(request, tmp_path_factory):
    study = toy.Study(tmp_path_factory.mktemp("whole"), levels(), *CASES[request.param])
    with pytest.MonkeyPatch.context() as patch:
        steps = at_step(patch, 0)
        study.result = study.train()
    study.steps, study.case = len(steps), CASES[request.param]
    return study


def test_a_fold_sees_nothing_of_its_person_but_the_samples_set_aside(whole, tmp_path):
    fold, cohort = opened(whole)[1].folds[1], levels()
    cohort.signals[1][:, fold.test[1:] - 18] *= -50
    changed = toy.Study(tmp_path / "scored", cohort, *whole.case)
    changed.train()
    assert same(whole.fold(1).model.arrays, changed.fold(1).model.arrays)
    assert whole.fold(1).predicted.targets[0] == changed.fold(1).predicted.targets[0]
    assert not same(whole.fold(0).model.arrays, changed.fold(0).model.arrays)
    cohort.signals[1][:, fold.adapt[0] - 18] *= -1
    adapted = toy.Study(tmp_path / "set aside", cohort, *whole.case)
    adapted.train()
    before, after = whole.fold(1).model.arrays, adapted.fold(1).model.arrays
    assert {name.split(".")[0] for name in before if (before[name] != after[name]).any()} == {
        "network",
        "member1",
    }
    kept = [name for name in before if "running" in name]
    assert all((before[name] == after[name]).all() for name in kept)


def test_a_fold_does_not_depend_on_its_stack(whole, tmp_path):
    alone = toy.Study(tmp_path, levels(), *whole.case, "stack_size=1", "final_model=false")
    np.testing.assert_allclose(outcomes(alone.train()), outcomes(whole.result), atol=2e-3)


def test_a_study_resumes_in_training_and_in_fine_tuning_and_reloads(whole, tmp_path):
    cut, taken = toy.Study(tmp_path, levels(), *whole.case), 0
    for step in (2, whole.steps - 4):
        with pytest.MonkeyPatch.context() as patch:
            at_step(patch, step, lambda: os.kill(os.getpid(), signal.SIGTERM))
            assert main(cut.arguments()) == 128 + signal.SIGTERM
        taken += step
    with pytest.MonkeyPatch.context() as patch:
        rest = at_step(patch, 0)
        result = cut.train()
    assert taken + len(rest) == whole.steps
    assert cut.predictions() == whole.predictions()
    assert cut.evaluate().predictions.equals(result.predictions)


def test_members_that_finish_early_are_kept_through_a_crash(tmp_path):
    settings = ["ensemble=3", "stack_size=2", "final_model=false"]
    whole, cut = (toy.Study(tmp_path / name, levels(), *settings) for name in ("whole", "cut"))
    whole.train()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_call(patch, RunFolder, "save_fold", 2, crash)
        cut.train()
    with pytest.MonkeyPatch.context() as patch:
        steps = at_step(patch, 0)
        cut.train()
    assert len(steps) == 4 * 12  # two of the six stacks were done
    assert cut.predictions() == whole.predictions()


def test_an_ensemble_is_the_mean_of_members_of_which_the_first_is_the_plain_run(tmp_path):
    plain, three = (
        toy.Study(tmp_path / str(size), levels(), f"ensemble={size}") for size in (1, 3)
    )
    plain.train()
    three.train()
    settings, prepared = opened(plain)
    learner, saved = NetworkLearner(settings, prepared.problem), three.fold(2)
    arrays, members = saved.model.arrays, []
    for group in ("network", "member1", "member2"):
        alone = nest(network=group_of(arrays, group), scaling=group_of(arrays, "scaling"))
        members.append(learner.predict(replace(saved.model, arrays=alone), saved.rows))
    first, second, third = (member.probabilities for member in members)
    np.testing.assert_allclose(first, plain.fold(2).predicted.probabilities, atol=2e-4)
    np.testing.assert_allclose(saved.predicted.probabilities, (first + second + third) / 3)
    assert min(np.abs(first - second).mean(), np.abs(second - third).mean()) > 0.02
    shown = []
    reporter = Reporter()
    reporter.epoch = shown.extend
    list(
        NetworkLearner(opened(three)[0], prepared.problem).fit(
            prepared.folds, [], tmp_path, reporter
        )
    )
    assert sorted(point["fold"] for point in shown) == sorted([0, 1, 2, 3] * 3)
    assert len(saved.model.curve) == 3


def test_workers_and_shards_take_every_technique(tmp_path):
    case = CASES["table"]
    expected = outcomes(toy.Study(tmp_path / "one", levels(), *case).train())
    workers = toy.Study(tmp_path / "workers", levels(), *case, "device=[cpu,cpu]")
    np.testing.assert_allclose(outcomes(workers.train()), expected, atol=2e-3)
    shards = toy.Study(tmp_path / "shards", levels(), *case)
    assert main(shards.arguments("shard=1/2")) == 0
    np.testing.assert_allclose(outcomes(shards.train("shard=2/2")), expected, atol=2e-3)


def test_a_search_tunes_augmentation_without_the_held_out_person(tmp_path):
    settings = [*CASES["regression"], "protocol=holdout", "protocol.subjects=[person1]"]
    settings += ["search=grid", "search.folds=2", "search.space.augment.noise=[0,5]"]
    cohort = levels()
    cohort.signals[1] *= -50
    first, second = (
        toy.Study(tmp_path / name, own, *settings, "final_model=false")
        for name, own in (("first", levels()), ("second", cohort))
    )
    first.train()
    second.train()
    assert first.fold(0).model.chosen == second.fold(0).model.chosen
    assert "augment.noise" in first.fold(0).model.chosen


class Own(nn.Module):
    """Cannot be stacked, and has weights already."""

    def __init__(self):
        super().__init__()
        self.norm, self.out = nn.LayerNorm(4), nn.Linear(4, 3)

    def forward(self, rows):
        return self.out(rows + 0.1 * self.norm(rows))


def test_a_users_module_learns_levels_in_their_listed_order_and_predicts(tmp_path):
    random, names = np.random.default_rng(0), np.array(["none", "low", "high"])
    truth = np.tile([0, 1, 2], 40)
    values = truth[:, None] + random.normal(0, 0.3, (120, 4))
    corpus = painnet.corpus_from_table(values, np.repeat([1, 2, 3], 40), names[truth])
    settings = [*ALL, "augment=table", "model.learning_rate=0.05", "epochs=30", "device=cpu"]
    settings += [f"run_dir={tmp_path / 'run'}", f"cache_dir={tmp_path}", "+data.allow=[columns]"]
    torch.manual_seed(0)
    network = Own()
    with pytest.raises(PainnetError, match=r"order of the levels.*data\.classes"):
        painnet.train(*settings, data=corpus, model=network, quiet=True)
    settings.append("data.classes=[none,low,high]")
    result = painnet.train(*settings, data=corpus, model=network, quiet=True)
    assert toy.accuracy(result) > 0.9
    table = painnet.load_model(f"run_dir={tmp_path / 'run'}", model=network).predict(corpus)
    assert (table["prediction"] == names[truth]).mean() > 0.9


def test_the_ordinal_head_is_a_cumulative_link():
    ranks = [2, 0, 3, 1]
    head = OrdinalHead(Task(list("abcd")), ranks, torch.device("cpu"))
    outputs = 3 * torch.randn(200, 4, generator=torch.Generator().manual_seed(0)).double()
    widths = np.log1p(np.exp(outputs[:, 1:3].numpy() + 1))
    cuts = np.c_[np.zeros(200), widths.cumsum(axis=1)]
    at_most = expit(cuts - cuts.mean(axis=1, keepdims=True) - outputs[:, :1].numpy())
    expected = np.diff(at_most, prepend=0, append=1)[:, ranks]
    found, targets = head.probabilities(outputs), torch.arange(200) % 4
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(head.losses(outputs, targets), -np.log(found[range(200), targets]))
    assert (head.decide(found) == (found @ np.abs(np.subtract.outer(ranks, ranks))).argmin(1)).all()
    assert head.losses(100 * outputs.float(), targets).isfinite().all()


@pytest.mark.parametrize(
    ("classes", "chosen", "expected"),
    [
        ("-1 0.5 10", None, [0, 1, 2]),
        ("T10 T2 T0", None, [2, 1, 0]),
        ("BL1 PA1 PA2 PA3", None, [0, 1, 2, 3]),
        ("A1 A2 Baseline", None, [1, 2, 0]),
        ("44.5C 44.25C 46C", None, [1, 0, 2]),
        ("High Low None", ["none", "low", "high"], [2, 1, 0]),
        ("1 2 3", [1, 3, 2], [0, 2, 1]),
        ("calm pain", None, [0, 1]),
        ("high low none", None, None),
        ("arm1 arm2 leg3", None, None),
        ("T1 T01 T2", None, None),
    ],
)
def test_levels_are_ordered_or_refused(classes, chosen, expected):
    if expected:
        assert ranks_of(classes.split(), chosen) == expected
    else:
        with pytest.raises(PainnetError, match=r"data\.classes"):
            ranks_of(classes.split(), chosen)


def test_fine_tuning_learns_a_person_who_responds_the_other_way(tmp_path):
    cohort = toy.cohort(events=40, effect=2)
    cohort.labels[0] = 1 - cohort.labels[0]
    cohort.labels[3] = np.arange(40) > 0  # one sample of a class, which is kept for scoring
    settings = ["adapt=fine_tune", "adapt.samples=6", "adapt.share=1", "adapt.learning_rate=0.01"]
    used, unused = (
        toy.Study(tmp_path / use, cohort, *settings, f"adapt.use={use}")
        for use in ("true", "false")
    )
    after, before = used.train(), unused.train()
    assert after.predictions["sample"].equals(before.predictions["sample"])
    counts = after.predictions.groupby(["subject", "label"]).size().tolist()
    assert counts == [14] * 6 + [1, 33]
    assert "adapted on 42 labelled samples" in after.metrics["caveats"][0]
    assert "1 of 4 people gave fewer" in after.metrics["caveats"][1]
    assert "neither learnt from nor scored" in before.metrics["caveats"][0]
    own = [result.metrics["by_subject"]["person0"]["accuracy"] for result in (before, after)]
    assert own[0] < 0.55 < 0.8 < own[1]
    finals = [RunFolder(study.run_dir).load_final().model.arrays for study in (used, unused)]
    assert same(*finals)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ([*ADAPT, "protocol=kfold"], "protocol=loso"),
        ([*ADAPT, "protocol=group_kfold", "protocol.folds=2"], "protocol=loso"),
        (["adapt=fine_tune", "adapt.samples=0"], "adapt.samples=0"),
        (["ordinal=true", "task=regression"], "this is a regression"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, settings, message):
    with pytest.raises(PainnetError, match=message):
        toy.Study(tmp_path, levels(), *settings).train()


def test_adapting_needs_a_sample_to_spare(tmp_path):
    with pytest.raises(PainnetError, match="at least two samples of a class"):
        toy.Study(tmp_path, toy.cohort(events=2), *ADAPT).train()


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES)
def test_cuda_graphs_replay_every_technique(tmp_path, monkeypatch, case):
    settings = [*CASES[case], "device=cuda", "precision=float32"]
    graphed = toy.Study(tmp_path / "graphed", levels(), *settings).train()
    monkeypatch.setattr("painnet.training.networks.fold_stack._is_graph_safe", lambda _: False)
    eager = toy.Study(tmp_path / "eager", levels(), *settings).train()
    np.testing.assert_allclose(outcomes(graphed), outcomes(eager), atol=1e-4)
