"""Plain Lightning, a user's own LightningModule, and the stack against Lightning's own loop."""

import os
import random
import signal

import numpy as np
import pandas as pd
import pytest
import pytorch_lightning as pl
import torch
import toy
from crashes import Crash, crash
from torch import nn
from torch.nn import functional

import painnet
from painnet.config.composition import compose_settings
from painnet.core.interruption import Interrupted
from painnet.errors import PainnetError
from painnet.runs.folder import RunFolder
from painnet.training.networks.fold_progress import FoldProgress

CONFIGS = str(toy.TESTS / "configs")
pytestmark = pytest.mark.filterwarnings("ignore:::pytorch_lightning")


def trainer(folder, **options):
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    return pl.Trainer(default_root_dir=folder, **quiet | options)


@pytest.mark.parametrize("model", toy.NETWORKS)
def test_any_shipped_network_runs_under_a_users_trainer(tmp_path, model):
    settings = toy.Study(tmp_path, toy.cohort(subjects=5), *toy.for_model(model)).settings
    data = painnet.datamodule(*settings, fold="person2", config_dir=CONFIGS, quiet=True)
    module = painnet.lightning_module(*settings, config_dir=CONFIGS, quiet=True)
    own = trainer(tmp_path, max_epochs=2)
    own.fit(module, data)
    assert {"val/loss", "val/acc"} <= own.validate(module, data, verbose=False)[0].keys()
    inputs, labels = next(iter(data.test_dataloader()))
    right = ((module.eval()(inputs)[:, 0] > 0) == labels).float().mean()
    assert own.test(module, data, verbose=False)[0]["test/acc"] == pytest.approx(right)
    loaded = painnet.NetworkModule.load_from_checkpoint(own.checkpoint_callback.best_model_path)
    assert loaded.cpu().eval()(inputs).equal(module(inputs))


def test_loaders_are_split_by_subject_and_scaled_by_training_alone(tmp_path):
    cohort = toy.cohort(subjects=6, classes=3)
    settings = toy.Study(tmp_path, cohort, "features=raw").settings
    data = painnet.datamodule(*settings, fold=1, config_dir=CONFIGS, quiet=True)
    assert data.subjects["test"] == ["person1"]
    assert [len(own) for own in data.subjects.values()] == [4, 1, 1]
    assert len({name for own in data.subjects.values() for name in own}) == 6 == data.folds
    inputs, labels = map(torch.cat, zip(*data.train_dataloader(), strict=True))
    assert inputs.shape == (64, *data.input_shape)
    torch.testing.assert_close(inputs.std(dim=2, correction=0).mean(dim=0), torch.ones(2))
    assert labels.dtype == torch.int64
    assert next(iter(data.test_dataloader()))[1].tolist() == cohort.labels[1].tolist()
    with pytest.raises(PainnetError, match="from 0 to 5"):
        painnet.datamodule(*settings, fold=6, config_dir=CONFIGS, quiet=True)


def focal(scores, labels):
    losses = functional.cross_entropy(scores, labels, reduction="none")
    return (1 - (-losses).exp()) ** 2 * losses


PLATEAU = ["model.schedule=plateau", "model.plateau_patience=0", "model.plateau_factor=0.5"]
OPTIONS = {
    "cosine": ["model.schedule=cosine", "model.warmup_epochs=1", "model.label_smoothing=0.2"],
    "plateau": [*PLATEAU, "model.warmup_epochs=1", "model.weight_decay=0.1"],
    "averaging": ["model.weight_averaging=0.8", "patience=2", "augment=table"],
    "accumulation": ["model.accumulate=2", "batch_size=8", "model.clip_norm=0.3"],
    "loss": [f"model.loss={__name__}.focal", "model.optimizer=sgd"],
    "loss on numbers": ["model.loss=torch.nn.HuberLoss", "task=regression"],
    "two stages": ["model=autoencoder", "model.schedule=cosine", "model.learning_rate=0.001"],
}


@pytest.mark.parametrize("case", OPTIONS)
def test_the_stack_agrees_with_torchs_own_optimisers_and_schedulers(tmp_path, case):
    cohort = toy.cohort(subjects=5, effect=0.3)
    cohort.labels[:, :4] = 0
    common = ["model.learning_rate=0.02", "epochs=5", "final_model=false"]
    study = toy.Study(tmp_path, cohort, *common, *OPTIONS[case])
    stacked = study.train().predictions
    single = study.train("trainer.log_every_n_steps=1", f"run_dir={tmp_path / 'single'}")
    column = "prediction" if "numbers" in case else "p_1"
    np.testing.assert_allclose(stacked[column], single.predictions[column], atol=2e-3)
    options = tuple(
        f"model.{key}" for key in ("sched", "warm", "label", "weight_av", "acc", "loss")
    )
    study.settings = [setting for setting in study.settings if not setting.startswith(options)]
    plain = study.train(f"run_dir={tmp_path / 'plain'}").predictions
    assert (plain[column] - stacked[column]).abs().max() > 0.01


def test_label_smoothing_is_torchs(tmp_path):
    settings = toy.Study(tmp_path, toy.cohort(classes=3), "class_weight=null").settings
    found = [
        painnet.train(*settings, *own, run, config_dir=CONFIGS, quiet=True, loss=loss)
        for own, run, loss in (
            (["model.label_smoothing=0.3"], f"run_dir={tmp_path}/a", None),
            ([], f"run_dir={tmp_path}/b", nn.CrossEntropyLoss(label_smoothing=0.3)),
        )
    ]
    np.testing.assert_allclose(*map(toy.probabilities, found), atol=1e-4)
    assert len(painnet.load_model(f"run_dir={tmp_path}/b").card.subjects) == 4


class Own(pl.LightningModule):
    """Two logits, its own schedulers, and random numbers of three kinds."""

    def __init__(self, input_shape, outputs):
        super().__init__()
        self.save_hyperparameters()
        width = int(np.prod(input_shape))
        self.layers = nn.Sequential(nn.Flatten(), nn.Dropout(0.2), nn.Linear(width, 2))

    def forward(self, inputs):
        return self.layers(inputs)

    def training_step(self, batch, _):
        inputs, labels = batch
        gain = random.uniform(0.9, 1.1) * np.random.uniform(0.9, 1.1)  # noqa: NPY002
        return functional.cross_entropy(self(gain * inputs + torch.randn_like(inputs) / 9), labels)

    def validation_step(self, batch, _):
        self.log("val_loss", functional.cross_entropy(self(batch[0]), batch[1]))

    def configure_optimizers(self):
        optimizer = torch.optim.RMSprop(self.parameters(), 0.01)
        steady = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.8)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
        return [optimizer], [steady, {"scheduler": plateau, "monitor": "val_loss"}]


def train_own(study, *settings, **objects):
    return painnet.train(*study.settings, *settings, config_dir=CONFIGS, quiet=True, **objects)


def interrupt():
    os.kill(os.getpid(), signal.SIGTERM)


@pytest.mark.parametrize(
    ("model", "settings", "step", "stop"),
    [
        (Own, [], 19, crash),
        (Own, ["patience=3"], 5, interrupt),
        (None, ["model=autoencoder", "callbacks=default", "model.weight_averaging=0.5"], 17, crash),
    ],
)
def test_lightnings_loop_resumes_exactly_and_predicts(tmp_path, model, settings, step, stop):
    settings = [*settings, "epochs=6", "checkpoint_seconds=0"]
    whole, cut = (toy.Study(tmp_path / name, toy.cohort(), *settings) for name in ("whole", "cut"))
    usual, steps = FoldProgress.on_train_batch_end, []

    def counted(self, *arguments):
        steps.append(None)
        if len(steps) == step:
            stop()
        usual(self, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FoldProgress, "on_train_batch_end", counted)
        with pytest.raises((Crash, Interrupted)):
            train_own(cut, model=model)
        result = train_own(cut, model=model)
        in_two_goes = len(steps)
        train_own(whole, model=model)
    assert in_two_goes - (len(steps) - in_two_goes) <= 2  # steps that were repeated
    assert cut.predictions() == whole.predictions()
    assert (cut.run_dir / "curves.csv").read_text() == (whole.run_dir / "curves.csv").read_text()
    where = f"run_dir={cut.run_dir}", "trust=[toy.read]"
    assert painnet.evaluate(*where, model=model, quiet=True).predictions.equals(result.predictions)


def test_an_own_module_finds_rare_pain_and_ignores_the_held_out_subject(tmp_path):
    cohort = toy.cohort(events=30)
    rare = toy.cohort(events=30, effect=0)
    cohort.labels[:] = np.arange(30) % 6 == 0
    cohort.signals[:] = rare.signals
    cohort.signals[:, :, ::6, : toy.WINDOW] += np.linspace(0, 5, toy.WINDOW)
    original = toy.Study(tmp_path / "original", cohort, "epochs=6")
    assert train_own(original, model=Own).metrics["headline"]["value"] > 0.75
    cohort.signals[1], cohort.labels[1] = 9 * cohort.signals[1, :, ::-1], 1 - cohort.labels[1]
    changed = toy.Study(tmp_path / "changed", cohort, "epochs=6")
    train_own(changed, model=Own)
    assert toy.same(original.fold(1).model.arrays, changed.fold(1).model.arrays)
    assert not toy.same(original.fold(0).model.arrays, changed.fold(0).model.arrays)


def test_callbacks_act_on_each_fold_and_its_best_checkpoint_is_scored(tmp_path, capsys):
    settings = "callbacks=default", "callbacks.early_stopping.patience=2", "trainer.max_epochs=40"
    study = toy.Study(tmp_path, toy.cohort(effect=0.1), "epochs=null", "model.learning_rate=0.1")
    study.train(*settings, quiet=False)
    assert "train singly, because a callback" in capsys.readouterr().out
    curves = pd.read_csv(study.run_dir / "curves.csv")
    for number, curve in curves.groupby("fold"):
        best = curve.loc[curve["validation_loss"].idxmin()]
        assert best["kept"]
        assert len(curve) == best["epoch"] + 2
        saved = torch.load(study.run_dir / f"lightning/fold-{number}/best.ckpt")["state_dict"]
        arrays = RunFolder(study.run_dir).load_fold(number).model.arrays
        assert all(np.array_equal(arrays[name], weights) for name, weights in saved.items())


def test_trainer_settings_that_a_stack_knows_are_its_own():
    typed = "trainer.max_epochs=7", "trainer.gradient_clip_val=0.5", "trainer.precision=bf16-mixed"
    own = "epochs=7", "model.clip_norm=0.5", "precision=bf16", "device=cpu"
    assert compose_settings(["trainer=cpu", *typed]) == compose_settings(own)


@pytest.mark.parametrize(
    ("settings", "model", "said"),
    [
        (["trainer.max_epoch=3"], None, "Unknown setting trainer.max_epoch"),
        (["trainer.max_epochs=4"], None, "Keep one"),
        (["trainer.strategy=ddp"], None, "one device"),
        (["model=ridge", "callbacks=default"], None, "is for networks"),
        (["callbacks.mine._target_=no.Such"], None, "callbacks.mine cannot be built"),
        (["model.loss=torch.nn.BCELoss"], None, "model.loss fails on scores"),
        (["model.loss=torch.nn.CrossEntropyLoss", "augment=table"], None, "for mixup"),
        (["model.label_smoothing=0.1", "task=regression"], None, "on classes"),
        (["model.learning_rate=0.1"], Own, "would have no effect"),
    ],
)
def test_no_setting_is_ignored(tmp_path, settings, model, said):
    with pytest.raises(PainnetError, match=said):
        train_own(toy.Study(tmp_path, toy.cohort()), *settings, model=model)


def test_a_module_of_lightnings_other_package_trains_alike(tmp_path):
    import lightning

    hooks = ("forward", "training_step", "validation_step", "configure_optimizers")
    kind = type("Other", (lightning.LightningModule,), {name: vars(Own)[name] for name in hooks})

    def other(input_shape, outputs):
        module = kind()
        module.layers = Own(input_shape, outputs).layers
        return module

    studies = [toy.Study(tmp_path / name, toy.cohort(), "callbacks=default") for name in "ab"]
    for study, model in zip(studies, (Own, other), strict=True):
        train_own(study, model=model)
    assert studies[0].predictions() == studies[1].predictions()
