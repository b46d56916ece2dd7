"""Each random change against a reference, and what a study does with them."""

import numpy as np
import pytest
import timm
import torch
import toy
from safetensors.torch import save_file
from scipy import stats
from torch.nn import functional

import painnet
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.datamodules import changes
from painnet.datamodules.augmentation import Augmentation
from painnet.datamodules.schedule import Schedule
from painnet.errors import PainnetError
from painnet.features.backbones.tuning import Tunable
from painnet.protocol.preparation import prepare, read_corpus
from painnet.training.networks.learner import NetworkLearner


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def ramps(samples=500, length=101):
    """Each value is its own time, so a changed ramp shows where it was read."""
    return torch.arange(length).float().expand(2, samples, 3, length).clone()


def test_a_shift_moves_all_channels_alike_and_holds_the_ends():
    read = changes.retime(ramps(), 0.1, 0).numpy()
    moves = read[0, :, 0, 50] - 50
    assert stats.kstest(moves, "uniform", (-10, 20)).pvalue > 0.01
    expected = np.clip(np.arange(101) + moves[:, None, None], 0, 100)
    np.testing.assert_allclose(read, np.broadcast_to(expected, read.shape), atol=1e-4)


def test_a_warp_keeps_the_ends_and_bounds_the_speed():
    read = changes.retime(ramps(), 0, 0.4).numpy()
    np.testing.assert_allclose(read[..., [0, -1]] - [0, 100], 0, atol=1e-4)
    assert 0.35 < np.abs(np.diff(read) - 1).max() < 0.4001


def test_retiming_interpolates_as_numpy_does():
    both = torch.randn(1, 20, 2, 30)
    both[:, :, 0] = torch.arange(30)
    for before, after in zip(both[0], changes.retime(both, 0.2, 0.3)[0], strict=True):
        np.testing.assert_allclose(after[1], np.interp(after[0], *before.numpy()), atol=1e-4)


def test_gains_and_noise_have_their_stated_size():
    gains = changes.rescale(torch.ones(1, 400, 3, 5), 1.0)
    assert (gains == gains[..., :1]).all()
    assert stats.kstest(gains[..., 0].flatten().log2(), "uniform", (-1, 2)).pvalue > 0.01
    noise = changes.add_noise(torch.ones(1, 400, 5), 0.3) - 1
    assert stats.kstest(noise.flatten(), stats.norm(0, 0.3).cdf).pvalue > 0.01


def test_whole_channels_are_dropped_but_never_all():
    kept = changes.drop_channels(torch.ones(1, 4000, 4), 0.5, torch.tensor([0, 1, 0, 2]), 3)[0]
    assert kept[:, 0].equal(kept[:, 2])
    assert kept.any(dim=1).all()
    assert kept.mean().item() == pytest.approx(0.5 + 0.5**3 / 3, abs=0.015)


def test_a_mask_is_one_stretch_that_runs_on_into_the_next_picture():
    hidden = changes.mask(torch.ones(1, 600, 4, 1, 3, 5), 0.3, (2, 5), 0.0) == 0
    assert (hidden == hidden[..., :1, :]).all()
    in_time = hidden[0, :, :, 0, 0].flatten(1).int().numpy()
    assert set(in_time.sum(axis=1)) == set(range(7))
    assert (np.diff(in_time, prepend=0) == 1).sum(axis=1).max() == 1
    assert in_time.any(axis=0).all()


@pytest.mark.parametrize("alpha", [0.3, 2.0])
def test_mixup_blends_within_a_fold_in_beta_shares(alpha):
    batch = torch.randn(2, 1000, 3)
    batch[1, 7, 0] = torch.nan  # a feature set that one sample lacks
    mixed, shares = changes.mix(batch, alpha, absences=True)
    assert stats.kstest(shares, "beta", (alpha, alpha)).pvalue > 0.01
    expected = (1 - shares[1:, None]) * batch[0, 1:] + shares[1:, None] * batch[0, :-1]
    np.testing.assert_allclose(mixed[0, 1:], expected, atol=1e-5)
    assert mixed.isnan().equal(batch.isnan())


@pytest.mark.parametrize("more", ["class_weight=balanced", "task=regression"])
def test_mixup_trains_as_a_plain_loop_on_blended_labels(tmp_path, more):
    only_mixup = ["augment=table", "augment.noise=0", "augment.mixup=1", "model.optimizer=sgd"]
    cohort = toy.cohort(classes=3)
    cohort.labels[:, :6] = 0
    study = toy.Study(tmp_path, cohort, *only_mixup, "model.learning_rate=0.05", more)
    study.train()
    settings = Settings(**compose_settings(study.settings, str(toy.TESTS / "configs")))
    prepared = prepare(read_corpus(settings), settings, Reporter())
    fold, learner = prepared.folds[1], NetworkLearner(settings, prepared.problem)
    data, network = learner.trainer.data, learner.network.train()
    data.use(data.fit([fold]))
    everyone = torch.arange(64)[None]
    inputs, (labels, weights) = data.inputs(everyone, False), data.labels(everyone)
    goals = labels.T if weights is None else functional.one_hot(labels[0]) * weights.T
    optimizer = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
    schedule = Schedule.of(prepared.folds, 3, 16, 0)
    for epoch in range(3):
        seeds = schedule.dropout_seeds(epoch)
        for rows, seed in zip(schedule.rows(fold.train, epoch), seeds, strict=True):
            torch.manual_seed(seed)
            share = torch.distributions.Beta(1.0, 1.0).sample((16, 1))
            x, y = ((1 - share) * v[rows] + share * v[np.roll(rows, 1)] for v in (inputs, goals))
            optimizer.zero_grad()
            loss = functional.mse_loss if weights is None else functional.cross_entropy
            loss(network(x), y).backward()
            optimizer.step()
    for name, parameter in network.named_parameters():
        trained = study.fold(1).model.arrays[f"network.{name}"]
        np.testing.assert_allclose(trained, parameter.detach(), atol=2e-4)


def test_zero_is_off_and_each_strength_changes_training(tmp_path):
    keys = [key for key in Augmentation.model_fields if key != "frequency_mask"]
    off = ["augment=signals", *(f"augment.{key}=0" for key in keys)]

    def probabilities(name, *settings):
        study = toy.Study(tmp_path / name, toy.cohort(), "model=cnn1d", "epochs=1", *settings)
        return toy.probabilities(study.train("protocol=holdout", "final_model=false"))

    plain = probabilities("plain")
    assert (probabilities("off", *off) == plain).all()
    for key in keys:
        assert (probabilities(key, *off, f"augment.{key}=0.3") != plain).all(), key


def test_specaugment_reaches_the_backbone_in_training_only(tmp_path, monkeypatch):
    weights, seen, forward = tmp_path / "weights.safetensors", [], Tunable.forward
    save_file(timm.create_model("test_resnet").state_dict(), weights)
    monkeypatch.setattr(
        Tunable, "forward", lambda own, x: seen.append((own.training, x)) or forward(own, x)
    )
    painnet.train(
        *("model=vgg16_bilstm", "features=spectrogram", "data.people=2", "data.events=2"),
        *("features.backbone=test_resnet", f"features.weights='{weights}'", "features.size=32"),
        *("features.steps=2", "features.tune_blocks=1", "augment=spectrogram", "epochs=2"),
        *("device=cpu", f"cache_dir={tmp_path}", f"run_dir={tmp_path / 'run'}"),
        quiet=True,
    )
    # Grey levels are whole numbers, and a mask holds the clip's mean, which is not.
    masked = torch.cat([clips for training, clips in seen if training]).frac() != 0
    assert masked.all(dim=4).all(dim=1).any()  # a band, through all of a clip's pictures
    assert masked.all(dim=3).any()
    assert masked.float().mean() < 0.4
    assert seen[-1][1].dtype == torch.uint8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["augment=signals"], "augment.shift does not apply to a feature table.*augment=table"),
        ([*toy.for_model("vgg16_bilstm"), "augment=spectrogram"], "sequence.*tune_blocks"),
        (["augment=table", "augment.noise=-1"], "augment.noise=-1"),
        (["augment=table", "+augment.flip=1"], "Unknown setting augment.flip"),
        (
            ["model=cnn1d", "data.channels=[eda]", "augment=table", "augment.channel_dropout=0.1"],
            "needs two channels",
        ),
    ],
)
def test_what_cannot_apply_is_refused_before_a_run_begins(tmp_path, settings, message):
    study = toy.Study(tmp_path, toy.cohort(), *settings)
    with pytest.raises(PainnetError, match=message):
        study.train()
    assert not study.run_dir.exists()
