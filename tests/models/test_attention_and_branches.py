"""The attention CNN, and the network with a branch for each feature set or channel."""

import numpy as np
import pytest
import torch
import toy
from torch.nn import functional
from two_modalities import write_corpus

import painnet
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.datamodules.branches import BranchDataModule
from painnet.features.column_groups import groups_of
from painnet.features.extraction import Block, Features
from painnet.features.physio import course
from painnet.models.networks import attention_cnn
from painnet.models.networks.attention_cnn import AttentionCNN
from painnet.models.networks.branches import Branches
from painnet.protocol.problem import Problem
from painnet.protocol.splits import make_folds
from painnet.protocol.task import Task
from painnet.training.learners import make_learner
from painnet.training.networks.stacking import find_stacking, stack

TASK = Task(["0", "1"])


def joined(**sets):
    names, blocks = [], []
    for name, values in sets.items():
        blocks.append(Block(name, slice(len(names), len(names) + values.shape[1]), True))
        names += [f"{name}:c{column}" for column in range(values.shape[1])]
    return Features(np.hstack(list(sets.values())), names, blocks=blocks)


def second_half_right(folder, features, labels, *overrides):
    """Trains on the first half of the samples."""
    subjects = np.repeat(["a", "b"], len(labels) // 2).astype(object)
    folds = make_folds(subjects, [np.flatnonzero(subjects == "b")], 0, 0)
    settings = check(Settings, compose_settings([*overrides, "device=cpu", "workers=1"]))
    learner = make_learner(settings, Problem(features, labels, subjects, TASK))
    (model,) = learner.fit(folds, [], folder, Reporter())
    return learner.predict(model, folds[0].test).targets == labels[folds[0].test]


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (3, 7), (2, 50), (4, 325), (4, 2560)])
def test_attention_takes_any_window_even_a_flat_one(shape):
    network = AttentionCNN(shape, 3, filters=16, moments=16, dropout=0.5)
    windows = torch.randn(4, *shape)
    windows[0] = 0
    network(windows).square().sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())
    assert sum(parameter.numel() for parameter in network.parameters()) < 12_000
    assert find_stacking(network, shape) is stack


def test_a_linear_layer_over_patches_is_a_convolution():
    views, kernels = torch.randn(5, 3, 20), torch.randn(6, 3, 8)
    patches = attention_cnn._patches(views, 8, 4, torch.empty(5, 5, 0))
    expected = functional.conv1d(functional.pad(views, (2, 2), "replicate"), kernels, stride=4)
    found = (patches @ kernels.flatten(1).T).view(5, 5, 6).mT
    torch.testing.assert_close(found, expected)


def test_attention_tells_when_the_same_bump_happens(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=400)
    peaks = 80 + 40 * labels + random.normal(0, 4, 400)
    bumps = np.exp(-(((np.arange(200) - peaks[:, None]) / 5) ** 2))
    windows = (bumps + random.normal(0, 0.2, bumps.shape))[:, None].astype(np.float32)
    features = Features(windows, ["eda"])
    right = second_half_right(tmp_path, features, labels, "model=attention_cnn", "epochs=20")
    assert right.mean() > 0.95


@pytest.mark.parametrize("model", ["attention_cnn", "branches"])
def test_a_stack_gives_what_each_fold_gives_alone(tmp_path, model, capsys):
    def study(size):
        return toy.Study(tmp_path / size, toy.cohort(), f"model={model}", f"stack_size={size}")

    stacked = study("5").train(quiet=False)
    assert "in stacks of 4" in capsys.readouterr().out
    alone = study("1").train()
    np.testing.assert_allclose(toy.probabilities(stacked), toy.probabilities(alone), atol=1e-3)


def test_groups_divide_the_columns():
    names = ["eda.mean", "ecg.mean", "eda.sd", "eda~ecg.correlation"]
    plain = Features(np.zeros((1, 4)), names)
    blocks = [Block("physio", slice(0, 4), True), Block("audio", slice(4, 6), True)]
    names = [*(f"physio:{name}" for name in names), "audio:a", "audio:b"]
    both = Features(np.zeros((1, 6)), names, blocks=blocks)

    def groups(features, by):
        return {name: columns.tolist() for name, columns in groups_of(features, by).items()}

    assert groups(plain, "set") == {"all": [0, 1, 2, 3]}
    assert groups(plain, "channel") == {"eda": [0, 2], "ecg": [1], "between channels": [3]}
    assert groups(both, "set") == {"physio": [0, 1, 2, 3], "audio": [4, 5]}
    assert list(groups(both, "channel").values()) == [[0, 2], [1], [3], [4, 5]]
    names = ["eda.fine_slope_size", "left.pupil.fine_slope_size"]
    declared = Features(np.zeros((1, 2)), names, grouping=course._groups)
    assert groups(declared, "channel") == {"eda": [0], "left.pupil": [1]}
    assert groups(Features(np.zeros((1, 2)), names), "channel") == {"all": [0, 1]}


def test_a_set_is_cleaned_by_the_training_samples_that_have_it():
    random = np.random.default_rng(0)
    often, rare, late = random.normal(5, 3, (3, 100, 2))
    rare[30:80], late[:80], often[3, 1] = np.nan, np.nan, np.nan
    features = joined(often=often, rare=rare, late=late)
    problem = Problem(features, np.zeros(100, int), np.zeros(100), TASK)
    data = BranchDataModule(problem, torch.device("cpu"), False)
    (fitted,) = data.fit_inputs([np.arange(80)])
    data.use([fitted])
    scaled = data.inputs(torch.arange(100)[None], training=False).numpy()
    often[3, 1] = np.nanmedian(often[:80, 1])
    for found, own in ((scaled[:, :2], often), (scaled[:, 2:4], rare)):
        expected = (own - np.nanmean(own[:80], axis=0)) / np.nanstd(own[:80], axis=0)
        np.testing.assert_allclose(found, expected, atol=1e-5)
    assert np.isnan(scaled[:, 4:]).all()  # no training sample has it, so its branch is untrained
    assert [item.name for item in data.left_out(fitted)] == ["late:c0", "late:c1"]


def test_a_branch_has_no_part_in_a_sample_that_lacks_it():
    groups = {"set": [np.array([0, 2]), np.array([1, 3])]}
    network = Branches((4,), 1, groups, "set", [8], dropout=0.3, branch_dropout=0.9)
    rows = torch.randn(64, 4)
    rows[:, [1, 3]], rows[0] = torch.nan, torch.nan
    network(rows).sum().backward()
    assert all(p.grad.isfinite().all() and p.grad.any() for p in network.branches[0].parameters())
    assert not any(p.grad.any() for p in network.branches[1].parameters())
    network.eval()
    torch.testing.assert_close(network(rows)[1:], network.head(network.branches[0](rows)[0])[1:])


def test_a_set_that_most_samples_lack_helps_those_that_have_it(tmp_path):
    random = np.random.default_rng(0)
    labels, has = random.integers(2, size=2000), random.random(2000) < 0.4
    weak = random.normal(size=(2000, 4)) + 0.6 * labels[:, None]  # at best 73% right
    strong = np.where(has[:, None], random.normal(size=(2000, 4)) + 2 * labels[:, None], np.nan)
    features = joined(weak=weak, strong=strong)
    right = second_half_right(tmp_path, features, labels, "model=branches", "epochs=20")
    assert right[has[1000:]].mean() > 0.94 and right[~has[1000:]].mean() > 0.68


def test_a_wide_set_of_noise_does_not_swamp_a_narrow_one(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=800)
    narrow = random.normal(size=(800, 4)) + 1.5 * labels[:, None]  # at best 93% right
    features = joined(narrow=narrow, wide=random.normal(size=(800, 5000)))
    assert second_half_right(tmp_path, features, labels, "model=branches").mean() > 0.88


def test_a_study_and_its_final_model_take_samples_that_lack_a_modality(tmp_path):
    data = write_corpus(tmp_path / "data", 0, lambda p, e: e > 2, lambda p, e: e == 0)
    run = f"run_dir={tmp_path / 'run'}"
    result = painnet.train(*data, "model=branches", "epochs=20", run, quiet=True)
    assert len(result.predictions) == 32 and not result.metrics["caveats"]
    painnet.evaluate(run, quiet=True)
    silent = write_corpus(tmp_path / "new", 1, lambda p, e: e > 0)
    assert painnet.predict(run, *silent, quiet=True)["prediction"].notna().all()
