"""The CUDA path: graphs, bf16, pinned data, memory, and checkpoints that change device."""

import json
import random
import signal

import numpy as np
import pytest
import torch
import toy

from painnet.core.interruption import Interrupted
from painnet.datamodules import residence
from painnet.models.networks.mlp import MLP
from painnet.runs.folder import RunFolder
from painnet.training.networks import fold_stack, footprint

pytestmark = pytest.mark.gpu


def probabilities(folder, *settings, cohort=None):
    return toy.probabilities(toy.Study(folder, cohort or toy.cohort(), *settings).train())


def without_dropout(model):
    """A GPU draws other masks than a CPU."""
    rates = [key for key in toy.MODELS[model] if key.endswith("dropout")]
    return [*toy.for_model(model), *(f"model.{key}=0" for key in rates)]


@pytest.mark.parametrize("model", toy.NETWORKS)
def test_a_gpu_agrees_with_a_cpu(tmp_path, model):
    settings = [*without_dropout(model), "patience=2", "model.clip_norm=1", "class_weight=balanced"]
    on_cpu = probabilities(tmp_path / "cpu", *settings)
    study = toy.Study(tmp_path / "gpu", toy.cohort(), *settings, "device=cuda", "precision=float32")
    np.testing.assert_allclose(toy.probabilities(study.train()), on_cpu, atol=2e-3)
    np.testing.assert_allclose(toy.probabilities(study.evaluate("device=cpu")), on_cpu, atol=2e-3)
    for precision in ("auto", "bf16"):
        rounded = probabilities(
            tmp_path / precision, *settings, "device=auto", f"precision={precision}"
        )
        assert np.abs(rounded - on_cpu).mean() < 0.02


@pytest.mark.parametrize("settings", [["model.optimizer=sgd"], ["task=regression"]], ids=str)
def test_graphs_change_nothing_and_dropout_ignores_the_stack(tmp_path, monkeypatch, settings):
    def predictions(name, *more):
        result = toy.Study(tmp_path / name, toy.cohort(), *settings, "device=cuda", *more).train()
        return result.predictions.iloc[:, -1]

    graphed, alone = predictions("graphed"), predictions("alone", "stack_size=1")
    monkeypatch.setattr(MLP, "graph_safe", False)
    np.testing.assert_allclose(predictions("eager"), graphed, atol=1e-6)
    np.testing.assert_allclose(alone, graphed, atol=2e-4)


@pytest.mark.parametrize(
    "settings",
    [
        toy.VARIANTS["plateaus"],
        ["model.schedule=cosine", "model.label_smoothing=0.1"],
        ["callbacks=default"],
        ["model=cnn1d", "model._target_=benchmarks.any_network.GRU"],
    ],
    ids=["plateaus", "cosine", "Lightning's loop", "vmap"],
)
def test_training_options_agree_with_a_cpu(tmp_path, settings):
    settings = [*settings, *["model.dropout=0"] * ("model=cnn1d" not in settings)]
    found = [probabilities(tmp_path / own, *settings, f"device={own}") for own in ("cpu", "cuda")]
    np.testing.assert_allclose(*found, atol=2e-3)


def waiting_for_the_host(outputs):
    return outputs * (outputs.abs().max().item() > 0)


def with_a_number_from_the_host(outputs):
    return outputs * torch.tensor([1.0]).to(outputs.device)


def drawing_in_python(outputs):
    return outputs * random.uniform(0.2, 5) if outputs.requires_grad else outputs


@pytest.mark.parametrize(
    "habit", [waiting_for_the_host, with_a_number_from_the_host, drawing_in_python]
)
def test_a_step_that_cannot_be_replayed_runs_eagerly(tmp_path, monkeypatch, capsys, habit):
    graphed, forward = probabilities(tmp_path / "graphed", "device=cuda"), MLP.forward
    random.seed(0)
    with monkeypatch.context() as patch:
        patch.setattr(MLP, "forward", lambda self, inputs: habit(forward(self, inputs)))
        study = toy.Study(tmp_path / "eager", toy.cohort(), "device=cuda", "stack_size=2")
        eager = toy.probabilities(study.train(quiet=False))
    assert capsys.readouterr().out.count("without a CUDA graph") == 1
    if habit is not drawing_in_python:
        np.testing.assert_allclose(eager, graphed, atol=2e-4)
    np.testing.assert_allclose(probabilities(tmp_path / "later", "device=cuda"), graphed, atol=1e-6)


@pytest.mark.parametrize("model", toy.NETWORKS)
def test_a_step_never_waits_for_the_gpu(tmp_path, monkeypatch, model):
    replay, steps = fold_stack.GraphedStep.__call__, []

    def watched(self, rows):
        torch.cuda.set_sync_debug_mode("error")
        try:
            steps.append(replay(self, rows))
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(fold_stack.GraphedStep, "__call__", watched)
    probabilities(tmp_path, *toy.for_model(model), "device=cuda")
    assert len(steps) >= 9


@pytest.mark.parametrize("model", toy.NETWORKS)
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda"), ("cuda", "cuda")], ids=str)
def test_a_checkpoint_resumes_on_another_device(tmp_path, capsys, model, devices):
    first, second = devices
    settings = toy.for_model(model) if first == second else without_dropout(model)
    settings += ["precision=float32", "patience=3"]
    expected = probabilities(tmp_path / "whole", *settings, f"device={first}")
    study = toy.Study(tmp_path / "cut", toy.cohort(), *settings)
    finish = fold_stack.FoldStack._finish_epoch
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(
            fold_stack.FoldStack,
            "_finish_epoch",
            lambda self: (finish(self), signal.raise_signal(signal.SIGTERM)),
        )
        study.train(f"device={first}")
    result = study.train(f"device={second}", quiet=False)
    assert "Resuming at" in capsys.readouterr().out
    np.testing.assert_allclose(toy.probabilities(result), expected, atol=2e-3)


@pytest.mark.parametrize("model", ["mlp", "cnn1d"])
def test_data_too_large_for_the_gpu_streams_from_pinned_memory(tmp_path, monkeypatch, model):
    settings = [f"model={model}", "device=cuda", "precision=float32"]
    resident = probabilities(tmp_path / "resident", *settings)
    monkeypatch.setattr(residence, "MOST_SHARE_OF_GPU", 0)
    values, used = np.arange(2**24, dtype=np.float32), torch.cuda.memory_allocated()
    pinned = residence.on_device(values, torch.device("cuda", 0))
    assert pinned.is_cuda
    assert torch.cuda.memory_allocated() <= used
    assert pinned[-1].item() == values[-1]
    np.testing.assert_allclose(probabilities(tmp_path / "pinned", *settings), resident, atol=1e-4)


def test_running_out_of_memory_shrinks_the_stack(tmp_path, monkeypatch):
    cohort = toy.cohort(subjects=16, events=64)
    settings = ["model=cnn1d", "device=cuda", "features.rate=100", "batch_size=256", "epochs=2"]
    roomy = probabilities(tmp_path / "roomy", *settings, cohort=cohort)
    monkeypatch.setattr(footprint, "_SHARE_OF_GPU", 1)
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 2**30
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        tight = probabilities(tmp_path / "tight", *settings, cohort=cohort)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    plan = json.loads((tmp_path / "tight/run/checkpoints/stacks.json").read_text())
    assert len(plan["stacks"]) > 1
    np.testing.assert_allclose(tight, roomy, atol=0.02)


def test_gpu_workers_share_the_stacks(tmp_path):
    settings = ["stack_size=1", "device=cuda"]
    alone = probabilities(tmp_path / "alone", *settings)
    last = torch.cuda.device_count() - 1
    shared = probabilities(tmp_path / "shared", *settings, f"device=[cuda:0,cuda:{last}]")
    np.testing.assert_allclose(shared, alone, atol=1e-5)
    assert RunFolder(tmp_path / "shared/run").is_whole()
