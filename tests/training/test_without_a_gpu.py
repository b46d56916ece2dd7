"""CUDA branches, rehearsed on tensors that hold no values.

A tensor on another device, or a wait for the host such as `.item()`, fails on them.
"""

from contextlib import nullcontext

import pytest
import torch
import toy
from torch._subclasses.fake_tensor import FakeTensorMode

from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.core.interruption import Stop
from painnet.core.progress import Reporter
from painnet.datamodules.schedule import Schedule
from painnet.protocol.preparation import prepare, read_corpus
from painnet.training.networks import optimizers
from painnet.training.networks.fold_stack import FoldStack
from painnet.training.networks.recipe import Recipe, StackInputs
from painnet.training.networks.stack_trainer import StackTrainer
from painnet.training.networks.stages import stages_of

FOLDS = 3
CASES = {model: toy.for_model(model) for model in toy.NETWORKS} | {
    "options": [*toy.VARIANTS["plateaus"], "model.clip_norm=1"],
    "ordinal": ["ordinal=true", "model.label_smoothing=0.1"],
    "ratings": ["task=regression", "augment=table", "augment.channel_dropout=0.2"],
    "augmented": ["model=cnn1d", "augment=signals", "augment.time_mask=0.1", "augment.scale=0.1"],
}


def trainer_of(folder, case, device):
    study = toy.Study(folder, toy.cohort(classes=3), *CASES[case])
    settings = Settings(**compose_settings(study.settings, str(toy.TESTS / "configs")))
    prepared = prepare(read_corpus(settings), settings, Reporter())
    return StackTrainer(settings, prepared.problem, device), prepared.folds[:FOLDS]


@pytest.mark.parametrize("case", CASES)
def test_a_step_keeps_to_its_device_and_never_waits(tmp_path, monkeypatch, case):
    for name in ("adamw", "sgd"):  # these have no form without values
        monkeypatch.setattr(optimizers, name, lambda *_, **__: None)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "_sample_dirichlet", torch.rand_like)
    trainer, folds = trainer_of(tmp_path, case, torch.device("meta"))
    trainer.data.use(trainer.data.fit(folds))
    recipe = Recipe(Schedule(1, 1, 8, 0), trainer.optimization, None, False, 3)
    inputs = StackInputs(trainer.data, trainer.augment, trainer._objective, False)
    for stage in stages_of(trainer.network):
        network = trainer.stacking(trainer.network, FOLDS)
        module = FoldStack(network, stage, folds, inputs, recipe, Stop(), None)
        module._take_step(torch.zeros(FOLDS, 8, dtype=torch.int64, device="meta"))
        assert module.loss_sum.is_meta
    # Predicting, as `predict` and `explain` do it, waits for the host only at its end.
    trainer.data.use(trainer.data.fit(folds[:1]))
    for rows, _ in trainer.data.padded_batches([folds[0].test], 7):
        assert trainer._predictor(trainer.data.inputs(rows, training=False)).is_meta


@pytest.mark.parametrize("model", toy.NETWORKS)
@pytest.mark.parametrize("training", [False, True])
def test_a_stacks_cuda_branches_give_the_right_shape(tmp_path, model, training):
    trainer, _ = trainer_of(tmp_path, model, torch.device("cpu"))
    network = trainer.stacking(trainer.network, FOLDS).train(training)
    tensors = dict(network.named_parameters()) | dict(network.named_buffers())
    with FakeTensorMode(), torch.no_grad():
        on_gpu = {n: torch.empty(t.shape, dtype=t.dtype, device="cuda") for n, t in tensors.items()}
        inputs = torch.empty(FOLDS * 8, *trainer.data.input_shape, device="cuda")
        outputs = torch.func.functional_call(network, on_gpu, inputs)
    assert (outputs.device.type, outputs.shape) == ("cuda", (FOLDS * 8, 3))


def test_the_gpus_analysis_of_sound_keeps_to_its_device():
    from painnet.features.audio import frames

    layout, meta = frames.layout_at(16_000), torch.device("meta")
    widths = frames.MFCCS, frames.LEVELS, layout.bark.shape[1]
    tables = [torch.empty(8, width, device=meta) for width in widths]
    samples = torch.zeros(7 * layout.hop + layout.window).numpy()
    frames._Analyser(16_000, 8, meta)(samples, *tables)
    assert [table.shape for table in tables] == [(8, width) for width in widths]


@pytest.mark.parametrize("use", ["embedding", "stages", "tuning"])
def test_a_backbone_keeps_to_its_device(tmp_path, use):
    import timm
    from safetensors.torch import save_file

    from painnet.features.backbones.backbone import Backbone
    from painnet.features.backbones.face_maps import StageBackbone
    from painnet.features.backbones.tuning import Tunable

    save_file(timm.create_model("test_resnet").state_dict(), file := tmp_path / "own.safetensors")
    backbone = (StageBackbone if use == "stages" else Backbone)("test_resnet", file, 32)
    if use == "tuning":
        backbone = Tunable(backbone, 1, 0.01).backbone
    else:
        backbone.halved()
    pictures = torch.empty(4, 3, 20, 20, dtype=torch.uint8, device="meta")
    embeddings = backbone.to("meta")(pictures)
    assert (embeddings.is_meta, embeddings.dtype, len(embeddings)) == (True, torch.float32, 4)
    assert embeddings.requires_grad == (use == "tuning")
