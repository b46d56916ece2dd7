"""A stacked fold is the fold that a plain loop would train."""

import numpy as np
import pytest
import torch
import toy
from torch import nn
from torch.nn import functional

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.datamodules.schedule import Schedule
from painnet.errors import PainnetError
from painnet.protocol.preparation import prepare, read_corpus
from painnet.protocol.splits import Fold
from painnet.training.networks import stack_trainer
from painnet.training.networks.history import History
from painnet.training.networks.learner import NetworkLearner
from painnet.training.networks.stacking import find_stacking, stack


def scale_plainly(values, train):
    if values.ndim == 3:
        centred = values - values.mean(axis=2, keepdims=True)
        return centred / centred[train].std(axis=2, keepdims=True).mean(axis=0)
    kept = np.isnan(values[train]).mean(axis=0) <= 0.25
    medians = np.nanmedian(np.where(kept, values, 0)[train], axis=0)
    filled = np.where(np.isnan(values), medians, values)
    kept &= np.ptp(filled[train], axis=0) > 1e-12
    spread = np.where(kept, filled[train].std(axis=0), np.inf)
    return (filled - filled[train].mean(axis=0)) / spread


def train_plainly(settings, number):
    """torch's own layers, optimisers and clipping, on a scaled copy of the data."""
    prepared = prepare(read_corpus(settings), settings, Reporter())
    problem, fold, model = prepared.problem, prepared.folds[number], settings.model
    schedule = Schedule.of(prepared.folds, settings.epochs, settings.batch_size, settings.seed)
    network = NetworkLearner(settings, problem).network.train()
    inputs = torch.tensor(scale_plainly(problem.features.values.astype(float), fold.train)).float()
    targets, classes = torch.tensor(problem.targets), problem.task.classes
    mean, sd = problem.targets[fold.train].mean(), problem.targets[fold.train].std()
    weights = torch.ones(len(targets))
    if settings.class_weight and classes:
        counts = torch.bincount(targets[fold.train])
        weights = (len(fold.train) / len(counts) / counts)[targets]

    def predict(rows):
        outputs = network(inputs[rows])
        if classes is None:
            return functional.mse_loss(outputs[:, 0], ((targets[rows] - mean) / sd).float())
        logits = outputs if len(classes) > 2 else functional.pad(outputs, (1, 0))
        losses = functional.cross_entropy(logits, targets[rows], reduction="none")
        return (losses * weights[rows]).mean()

    def reconstruct(rows):
        return functional.mse_loss(network.reconstruct(inputs[rows]), inputs[rows])

    for loss in [reconstruct] * hasattr(network, "reconstruct") + [predict]:
        rate = model["learning_rate"]
        optimizer = (
            torch.optim.SGD(network.parameters(), rate, momentum=0.9)
            if model["optimizer"] == "sgd"
            else torch.optim.AdamW(network.parameters(), rate, weight_decay=model["weight_decay"])
        )
        for epoch in range(schedule.epochs):
            seeds = schedule.dropout_seeds(epoch)
            for rows, seed in zip(schedule.rows(fold.train, epoch), seeds, strict=True):
                torch.manual_seed(seed)
                optimizer.zero_grad()
                loss(rows).backward()
                if model["clip_norm"]:
                    nn.utils.clip_grad_norm_(network.parameters(), model["clip_norm"])
                optimizer.step()
    outputs = network.eval()(inputs[fold.test]).detach()
    if classes is None:
        return outputs[:, 0].numpy() * sd + mean
    return (outputs if len(classes) > 2 else functional.pad(outputs, (1, 0))).softmax(1).numpy()


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, ["model=mlp", "class_weight=null"]),
        (3, ["model=mlp", "model.weight_decay=0.5"]),
        (4, ["model=mlp", "task=regression", "model.clip_norm=0.5"]),
        (2, ["model=cnn1d"]),
        (3, ["model=cnn1d", "model.optimizer=sgd", "model.learning_rate=0.05"]),
        (2, ["model=autoencoder"]),
        (4, ["model=autoencoder", "task=regression", "model.fine_tune=true"]),
    ],
    ids=str,
)
def test_stacked_alone_and_plain_agree(tmp_path, classes, settings):
    cohort = toy.cohort(classes=classes, events=17)
    cohort.signals[0, 0, :2] = np.nan
    stacked = toy.Study(tmp_path / "stacked", cohort, *settings, "stack_size=4")
    alone = toy.Study(tmp_path / "alone", cohort, *settings, "stack_size=1")
    stacked.train()
    alone.train()
    config = compose_settings(stacked.settings, str(toy.TESTS / "configs"))
    plain = train_plainly(Settings(**config), 2)
    field = "targets" if "task=regression" in settings else "probabilities"
    for study in (stacked, alone):
        np.testing.assert_allclose(getattr(study.fold(2).predicted, field), plain, atol=2e-4)


class Custom(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.convolution = nn.Conv1d(2, 4, 3, stride=2, padding=1, groups=2)
        self.norm, self.mix, self.head = nn.BatchNorm1d(4), nn.Linear(5, 5), nn.Linear(4, 1)
        self.tail = nn.Sequential(nn.Dropout(0.3), nn.MaxPool1d(2), nn.ELU(0.5), nn.Tanh())
        self.extra = forward

    def forward(self, windows):
        hidden = self.mix(self.norm(self.convolution(windows)).relu())
        return self.head(self.extra(self.tail(hidden).amax(dim=2)))


def test_a_network_with_its_own_forward_is_stacked_with_the_right_gradients():
    torch.manual_seed(0)
    network, inputs = Custom(lambda x: x), torch.randn(3, 6, 2, 10)
    assert find_stacking(network, (2, 10)) is stack
    stacked = stack(network, 3)
    torch.manual_seed(1)
    stacked(inputs.flatten(0, 1)).square().sum().backward()
    torch.manual_seed(1)
    network(inputs[2]).square().sum().backward()
    for plain, joined in zip(network.parameters(), stacked.parameters(), strict=True):
        torch.testing.assert_close(joined.grad.view(3, -1)[2], plain.grad.view(-1))


def test_early_stopping_keeps_each_folds_best_epoch(tmp_path):
    cohort, settings = toy.cohort(subjects=6, effect=0.2), ["model.learning_rate=0.03"]
    stopped = toy.Study(tmp_path / "stopped", cohort, *settings, "epochs=40", "patience=2")
    stopped.train()
    curves = [stopped.fold(number).model.curve for number in range(6)]
    assert len({len(curve) for curve in curves}) > 1
    for curve in curves:
        best = min(curve, key=lambda point: point["validation_loss"])
        assert best["kept"]
        assert len(curve) == best["epoch"] + 2
    number = min(range(6), key=lambda number: len(curves[number]))
    epochs = f"epochs={len(curves[number]) - 2}"
    fixed = toy.Study(tmp_path / "fixed", cohort, *settings, epochs, "validation=0.15")
    fixed.train()
    np.testing.assert_array_equal(
        *(s.fold(number).predicted.probabilities for s in (stopped, fixed))
    )


@pytest.mark.parametrize("clip", ["null", "1"])
def test_a_diverged_fold_is_reported_and_spares_its_stack(tmp_path, monkeypatch, clip):
    healthy = toy.Study(tmp_path / "healthy", toy.cohort(), f"model.clip_norm={clip}").train()
    train = stack_trainer.StackTrainer.train

    def poisoned(self, job, listener):
        job.fitted[1]["factor"] = job.fitted[1]["factor"] + np.inf
        return train(self, job, listener)

    monkeypatch.setattr(stack_trainer.StackTrainer, "train", poisoned)
    study = toy.Study(tmp_path / "poisoned", toy.cohort(), f"model.clip_norm={clip}")
    result = study.train()
    others = healthy.predictions.query("fold != 1").reset_index(drop=True)
    assert result.predictions.equals(others)
    assert result.metrics["subjects"] == 3
    assert "1 of 4 folds failed" in result.metrics["caveats"][0]
    assert "fold,1 (person1),its loss diverged" in (study.run_dir / "left_out.csv").read_text()
    assert study.evaluate().predictions.equals(others)


def test_a_study_in_which_every_fold_diverges_has_no_result(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), "model=cnn1d", "model.learning_rate=1e6")
    with pytest.raises(PainnetError, match=r"diverged.*model\.learning_rate"):
        study.train()
    assert not (study.run_dir / "predictions.csv").exists()


def test_a_fold_that_has_stopped_is_not_failed_by_what_its_stack_does_later():
    history = History(2, patience=1)
    for training, validation in [(1, 1), (0.9, 2), (np.nan, np.nan)]:
        history.record(np.array([[training, 1], [validation, 1 / (1 + len(history.losses))]]))
    assert history.failure(0) is None
    assert history.best_epoch.tolist() == [1, 3]


@pytest.mark.parametrize("size", [5, 64, 100, 257])
def test_a_fold_sees_each_of_its_rows_equally_often(size):
    train, none = np.arange(size) * 3, np.arange(0)
    folds = [Fold(0, train, none, none), Fold(1, np.arange(200), none, none)]
    schedule = Schedule.of(folds, None, 64, seed=size)
    assert schedule.epochs * schedule.steps >= 1500
    stream = np.concatenate([schedule.rows(train, epoch).ravel() for epoch in range(9)])
    passes = stream[: len(stream) // size * size].reshape(-1, size)
    assert (np.sort(passes) == train).all()
    assert len({tuple(order) for order in passes}) > 1


def test_training_leaves_the_callers_random_state_alone(tmp_path):
    before = torch.get_rng_state()
    toy.Study(tmp_path, toy.cohort()).train()
    assert before.equal(torch.get_rng_state())


def test_a_study_trains_where_the_caller_has_turned_gradients_off(tmp_path):
    usual, quiet = (toy.Study(tmp_path / name, toy.cohort()) for name in "ab")
    usual.train()
    with torch.no_grad():
        quiet.train()
    assert quiet.predictions() == usual.predictions()
