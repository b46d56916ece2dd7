"""However a study is cut short, the same command finishes it with the same predictions."""

import errno
import os
import signal
import time

import numpy as np
import psutil
import pytest
import torch
import toy
from crashes import Crash, at_call, at_step, crash

from painnet.cli.program import main
from painnet.core import storage
from painnet.core.interruption import Interrupted
from painnet.errors import PainnetError, Unfinished
from painnet.models.classical import ridge
from painnet.runs.folder import RunFolder
from painnet.training.networks import stack_trainer

# This uses more of the held-out person, and so has a leak test of its own.
RESUMED = toy.CASES | {"baseline": ["model=ridge", "baseline=0"]}
LONG = ["epochs=150", "checkpoint_seconds=0"]


def pair(tmp_path, *settings):
    whole, cut = (toy.Study(tmp_path / name, toy.cohort(), *settings) for name in ("whole", "cut"))
    whole.train()
    return whole, cut


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


def has_checkpoint(study):
    return lambda: any(study.run_dir.glob("checkpoints/stack-*.safetensors"))


@pytest.mark.parametrize("case", RESUMED)
def test_every_model_resumes_between_folds_and_reloads(tmp_path, case):
    whole, cut = pair(tmp_path, *RESUMED[case])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_call(patch, RunFolder, "save_fold", 3, crash)
        cut.train()
    assert not (cut.run_dir / "predictions.csv").exists()
    saved = {path: path.stat().st_mtime_ns for path in cut.run_dir.glob("folds/*")}
    result = cut.train()
    assert cut.predictions() == whole.predictions()
    assert len(saved) == 2
    assert saved == {path: path.stat().st_mtime_ns for path in saved}
    assert cut.evaluate().predictions.equals(result.predictions)


def test_so_does_the_solver_of_large_tables(tmp_path, monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_FACTORISED", 10)
    test_every_model_resumes_between_folds_and_reloads(tmp_path, "auto")


@pytest.mark.parametrize("model", toy.NETWORKS)
def test_a_crash_loses_at_most_an_epoch(tmp_path, model):
    settings = [*toy.for_model(model), "epochs=4", "patience=4", "checkpoint_seconds=0"]
    with pytest.MonkeyPatch.context() as patch:
        steps = at_step(patch, 0)
        whole, cut = pair(tmp_path, *settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_step(patch, len(steps) - 2, crash)
        cut.train()
    with pytest.MonkeyPatch.context() as patch:
        repeated = at_step(patch, 0)
        cut.train()
    assert len(repeated) == 4  # of two in an epoch, one was lost and three were left
    assert cut.predictions() == whole.predictions()
    assert (cut.run_dir / "curves.csv").read_text() == (whole.run_dir / "curves.csv").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("step", [2, 9, 14])
def test_a_signal_saves_at_the_very_step(tmp_path, number, step):
    whole, cut = pair(tmp_path, "model=autoencoder")
    with pytest.MonkeyPatch.context() as patch:
        at_step(patch, step, lambda: os.kill(os.getpid(), number))
        assert main(cut.arguments()) == 128 + number
    with pytest.MonkeyPatch.context() as patch:
        rest = at_step(patch, 0)
        cut.train()
    assert len(rest) == 18 - step
    assert cut.predictions() == whole.predictions()


def test_sigkill_then_sigterm_then_the_same_predictions(tmp_path, capsys):
    whole, cut = pair(tmp_path, *LONG)
    with cut.start() as process:
        wait_for(has_checkpoint(cut), process)
        process.send_signal(signal.SIGSTOP)
        with pytest.raises(PainnetError, match="Another command is training"):
            cut.train()
        main(["status", str(cut.run_dir)])
        assert "Running:    4  0-3" in capsys.readouterr().out
        process.kill()
    main(["status", str(cut.run_dir)])
    assert "Left:       4  0-3\n  Saved at" in capsys.readouterr().out
    (checkpoint,) = cut.run_dir.glob("checkpoints/stack-*.safetensors")
    killed_at = storage.read_facts(checkpoint)["share"]
    with cut.start() as process:
        wait_for(lambda: storage.read_facts(checkpoint)["share"] > killed_at, process)
        process.terminate()
        output = process.stdout.read()
    assert process.returncode == 128 + signal.SIGTERM
    assert "Resuming at" in output
    assert "Traceback" not in output
    cut.train()
    assert cut.predictions() == whole.predictions()
    assert not [*cut.run_dir.rglob("*.partial"), *cut.run_dir.rglob("stack-*")]


def test_a_finished_run_prints_its_results_and_trains_nothing(tmp_path, capsys, monkeypatch):
    study = toy.Study(tmp_path, toy.cohort())
    study.train(quiet=False)
    first = capsys.readouterr().out
    files = {path: path.stat().st_mtime_ns for path in study.run_dir.rglob("*")}
    at_step(monkeypatch, 1, crash)
    study.train("workers=1", "stack_size=2", quiet=False)
    second = capsys.readouterr().out
    assert "nothing is trained" in second
    assert first[first.index("Classification") :] == second[second.index("Classification") :]
    assert files == {path: path.stat().st_mtime_ns for path in study.run_dir.rglob("*")}


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:-9] + b"\x55" * 9])
def test_damaged_checkpoints_folds_and_cache_entries_are_made_again(tmp_path, damage, capsys):
    whole, cut = pair(tmp_path, "checkpoint_seconds=0", "stack_size=2")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        at_step(patch, 14, crash)
        cut.train()
    for pattern in ("run/checkpoints/stack-*", "run/folds/000*", "cache/**/*.safetensors"):
        paths = list(cut.folder.glob(pattern))
        assert paths
        for path in paths:
            path.write_bytes(damage(path.read_bytes()))
    cut.train(quiet=False)
    assert "is damaged" in capsys.readouterr().out
    assert cut.predictions() == whole.predictions()


@pytest.mark.parametrize("writes", [2, 9, 12, 15, 19, 22])
def test_a_full_disk_is_named_and_loses_no_fold(tmp_path, writes):
    def fill():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    whole, cut = pair(tmp_path, "checkpoint_seconds=0", "stack_size=2")
    with pytest.MonkeyPatch.context() as patch:
        at_call(patch, storage.os, "fsync", writes, fill)
        with pytest.raises(PainnetError, match=r"Could not write .*No space left"):
            cut.train()
    assert not list(cut.folder.rglob("*.partial"))
    assert not (cut.run_dir / "predictions.csv").exists()
    cut.train()
    assert cut.predictions() == whole.predictions()


@pytest.mark.parametrize("model", toy.NETWORKS)
def test_out_of_memory_halves_the_stack_and_goes_on_from_its_checkpoint(tmp_path, model):
    def run_out():
        raise torch.OutOfMemoryError

    settings = [*toy.for_model(model), "stack_size=4", "checkpoint_seconds=0", "patience=3"]
    whole, cut = pair(tmp_path, *settings, "data.exclude_subjects=[person3]")
    with pytest.MonkeyPatch.context() as patch:
        steps = at_step(patch, 3, run_out)
        result = cut.train()
    plan = storage.read_json(cut.run_dir / "checkpoints/stacks.json")
    assert plan["stacks"] == [[0, 1], [2, 3]]  # the last member is the final model
    assert len(steps) == 3 + 2 * (4 if model == "autoencoder" else 1)
    expected = toy.probabilities(RunFolder(whole.run_dir).result())
    np.testing.assert_allclose(toy.probabilities(result), expected, atol=1e-4)


@pytest.mark.parametrize("model", ["mlp", "svm_rbf"])
def test_shards_give_the_unsharded_study(tmp_path, model):
    cohort = toy.cohort(subjects=5)
    cohort.signals[0, :, :9] = np.nan  # so that the folds differ in size
    settings = [f"model={model}", "stack_size=1"]
    whole, shared = (toy.Study(tmp_path / name, cohort, *settings) for name in ("whole", "shared"))
    whole.train()
    for shard in ("3/3", "1/3"):
        with pytest.raises(Unfinished):
            shared.train(f"shard={shard}")
        assert not (shared.run_dir / "predictions.csv").exists()
    assert RunFolder(shared.run_dir).saved_folds(5) == {0, 2, 3}
    shared.train("shard=2/3")
    assert shared.predictions() == whole.predictions()


def test_shards_run_at_once_and_the_last_writes_the_results(tmp_path):
    whole, shared = pair(tmp_path, *LONG, "stack_size=1", "epochs=60")
    with shared.start("shard=1/2") as process:
        wait_for(lambda: any(shared.run_dir.glob("checkpoints/*/stack-*")), process)
        process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(PainnetError, match="training shard=1/2"):
                shared.train("shard=3/4")
            with pytest.raises(Unfinished):
                shared.train("shard=2/2")
        finally:
            process.send_signal(signal.SIGCONT)
        assert "Accuracy" in process.stdout.read()
    assert process.returncode == 0
    assert shared.predictions() == whole.predictions()


def test_workers_take_stacks_as_they_fall_free_and_survive_a_death(tmp_path, monkeypatch):
    whole, shared = pair(tmp_path, "stack_size=1", "workers=1", "epochs=40", "checkpoint_seconds=0")
    monkeypatch.setattr(stack_trainer.StackTrainer, "train", lambda *_: crash())

    def workers():
        return [p for p in psutil.Process().children() if "networks.workers" in toy.command_of(p)]

    with pytest.MonkeyPatch.context() as patch:
        at_call(patch, RunFolder, "save_fold", 1, lambda: [worker.kill() for worker in workers()])
        with pytest.raises(PainnetError, match="worker on cpu ended with status -9"):
            shared.train("device=[cpu,cpu]")
    assert RunFolder(shared.run_dir).saved_folds(4)
    shared.train("device=[cpu,cpu]")
    assert shared.predictions() == whole.predictions()
    assert not workers()


def test_no_worker_outlives_a_killed_command(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), "epochs=100000", "checkpoint_seconds=0")
    with study.start("device=[cpu,cpu]") as process:
        wait_for(has_checkpoint(study), process)
        workers = psutil.Process(process.pid).children()
        process.kill()
        process.stdout.read()  # the workers hold this pipe open for as long as they live
    assert len(workers) == 2
    # A process closes its files a moment before it is gone.
    deadline = time.monotonic() + 60
    while any(map(toy.command_of, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(toy.command_of, workers))


def test_a_second_ctrl_c_does_not_wait(tmp_path, monkeypatch):
    def press_twice():
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    steps = at_step(monkeypatch, 2, press_twice)
    with pytest.raises(Interrupted):
        toy.Study(tmp_path, toy.cohort()).train()
    assert len(steps) == 2
