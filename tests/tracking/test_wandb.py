"""`logger=wandb`, with the real client."""

import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import toy
from wandb_doubles import OfflineRun, Server

from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.core.storage import read_arrays
from painnet.errors import PainnetError, Unfinished
from painnet.tracking import loggers
from painnet.training.networks.fold_stack import FoldStack

OFFLINE = ["logger=wandb", "logger.offline=true"]


@pytest.fixture(autouse=True)
def no_account(tmp_path, monkeypatch):
    """No key, and a server address on loopback at which nothing listens."""
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR", "WANDB_CACHE_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield
    assert not [p for p in psutil.Process().children(True) if "wandb" in toy.command_of(p)]


@pytest.fixture
def server(monkeypatch, no_account):
    with Server() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        monkeypatch.setenv("WANDB_X_FILE_STREAM_TRANSMIT_INTERVAL", "0.1")
        yield server
        server.shutdown()


def curve_points(history):
    return [(row["epoch"], k, v) for row in history for k, v in row.items() if "_by_epoch/" in k]


def assert_each_point_once(history, study):
    curves = pd.read_csv(study.run_dir / "curves.csv")
    expected = [
        (row.epoch, f"training_loss_by_epoch/fold_{row.fold:02}", pytest.approx(row.training_loss))
        for row in curves.itertuples()
    ]
    means = curves.groupby("epoch")["training_loss"].mean()
    expected += [(e, "training_loss_by_epoch/mean", pytest.approx(m)) for e, m in means.items()]
    logged = [point for point in curve_points(history) if point[1].startswith("training")]
    assert sorted(logged) == sorted(expected, key=lambda point: point[:2])


def crash_after(study, epoch, ready=lambda: True):
    """Lose an epoch that has been logged but not saved."""
    finish = FoldStack._finish_epoch

    def finish_then_crash(self):
        finish(self)
        if len(self.history.losses) == epoch:
            deadline = time.monotonic() + 120
            while not ready() and time.monotonic() < deadline:
                time.sleep(0.05)
            raise RuntimeError("power cut")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(RuntimeError, match="power cut"):
        patch.setattr(FoldStack, "_finish_epoch", finish_then_crash)
        study.train()


def test_a_resumed_offline_study_is_one_whole_run(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE, "checkpoint_seconds=0", "validation=0.3")
    crash_after(study, 2)
    result = study.train("logger.models=true")
    logged = OfflineRun(study.run_dir / "tracking/study")
    assert_each_point_once(logged.history, study)
    assert (logged.config["model"], logged.config["model.dropout"]) == ("mlp", 0.5)
    assert logged.summary["held_out/accuracy/mean"] == toy.accuracy(result)
    assert logged.summary["held_out/headline/value"] == result.metrics["headline"]["value"]
    assert logged.summary["validation_loss"] > 0
    by_fold = logged.table("held_out/by_fold")
    assert by_fold["columns"][:3] == ["fold", "samples", "mean_recall"]
    own = result.metrics["by_subject"].values()
    assert [row[2] for row in by_fold["data"]] == [scores["mean_recall"] for scores in own]
    assert sum(row[2] for row in logged.table("held_out/confusion_table")["data"]) == 64
    assert logged.table("held_out/roc_table")["data"][-1] == ["1", 1, 1]
    (models,) = [r.artifact for r in logged.records if r.artifact.type == "model"]
    assert len(models.manifest.contents) == 4


def test_online_a_resumed_study_goes_on_in_the_same_run_and_sends_no_names(tmp_path, server):
    private = ["data.subjects=[person0,person1,person2]", "logger.wait=120"]
    study = toy.Study(
        tmp_path / "clinic", toy.cohort(), "logger=wandb", "checkpoint_seconds=0", *private
    )
    crash_after(study, 2, lambda: any(len(server.history(run)) == 2 for run in list(server.files)))
    study.train()
    (run,) = server.files
    history = server.history(run)
    assert [row["_step"] for row in history] == list(range(len(history)))
    assert_each_point_once(history, study)
    assert b"held_out/accuracy/mean" in server.received
    for secret in (
        "person0",
        "clinic",
        str(tmp_path),
        str(toy.TESTS.parent),
        f'"{socket.gethostname()}"',
    ):
        assert secret.encode() not in server.received
    sent = server.received
    study.train()
    assert server.received == sent


def test_with_no_key_it_logs_offline_and_can_upload_later(tmp_path, capsys, request):
    study = toy.Study(tmp_path, toy.cohort(classes=4), "logger=wandb", "task=regression")
    study.train(quiet=False)
    assert "No API key" in capsys.readouterr().out
    logged = OfflineRun(study.run_dir / "tracking/study")
    assert len(logged.table("held_out/predicted_against_true_table")["data"]) == 64
    assert not [r for r in logged.records if r.artifact.type == "model"]
    server = request.getfixturevalue("server")
    assert main(["upload", str(study.run_dir)]) == 0
    assert_each_point_once(server.history(logged.run.run_id), study)


def test_a_lost_connection_does_not_hold_up_the_study(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    result = toy.Study(tmp_path, toy.cohort(), "logger=wandb", "logger.wait=3").train(quiet=False)
    assert len(result.predictions) == 64
    assert "Send it later: painnet upload" in capsys.readouterr().out


def test_shards_form_a_group_and_the_last_reports(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE)
    with pytest.raises(Unfinished):
        study.train("shard=1/2")
    study.train("shard=2/2")
    first, last = (OfflineRun(study.run_dir / f"tracking/shard-{n}-of-2") for n in (1, 2))
    assert first.run.run_group == last.run.run_group != ""
    assert first.run.run_id != last.run.run_id
    assert "held_out/accuracy/mean" not in first.summary
    assert "held_out/accuracy/mean" in last.summary


def test_a_multirun_forms_a_group(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE, "model=naive_bayes")
    assert main(study.arguments("-m", "seed=0,1")) == 0
    runs = [OfflineRun(study.run_dir / f"seed={seed}/tracking/study").run for seed in (0, 1)]
    assert runs[0].run_group == runs[1].run_group != ""


def test_a_wandb_sweep_sees_inner_validation_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep1")
    monkeypatch.setenv("WANDB_RUN_ID", "trial1")
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE)
    with pytest.raises(PainnetError, match=r"validation=0\.15"):
        study.train()
    study.train("validation=0.15")
    logged = OfflineRun(study.run_dir / "tracking/study")
    assert (logged.run.run_id, logged.run.sweep_id) == ("trial1", "sweep1")
    last = pd.read_csv(study.run_dir / "curves.csv").query("kept")["validation_loss"]
    assert logged.summary["validation_loss"] == pytest.approx(last.mean())
    assert not [key for key in logged.summary if key.startswith("held_out")]


def test_an_adapted_run_says_so(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE, "model=naive_bayes", "adapt=fine_tune")
    study.train()
    logged = OfflineRun(study.run_dir / "tracking/study")
    assert "no score on unseen people" in logged.summary["caveats"]


def test_a_caveat_that_names_people_stays_here(tmp_path):
    cohort = toy.cohort()
    cohort.signals[1] = cohort.signals[0]
    allowed = ["+data.allow=[copies,shared_windows]", "subject_zscore=true", "model=naive_bayes"]
    study = toy.Study(tmp_path, cohort, *OFFLINE, *allowed)
    assert "person0" in str(study.train().metrics["caveats"])
    logged = OfflineRun(study.run_dir / "tracking/study")
    assert "person0" not in str(logged.records)
    assert "z-scored" in logged.summary["caveats"]
    assert "The run folder has" in logged.summary["caveats"]


def test_its_own_variables_and_the_sweep_agents_null_are_honoured(tmp_path, monkeypatch):
    for name, value in {"PROJECT": "clinic", "NAME": "trial", "TAGS": "a, b"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    monkeypatch.setenv("WANDB_MODE", "disabled")
    study = toy.Study(tmp_path / "off", toy.cohort(), "logger=wandb")
    study.train()
    assert not (study.run_dir / "tracking").exists()
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setattr(loggers, "gpu_use", lambda: {"gpu_percent": 80.0})
    study = toy.Study(tmp_path, toy.cohort(), *OFFLINE, "logger.tags=[c]", "model.warmup_epochs=2")
    study.train("logger.models=true")
    logged = OfflineRun(study.run_dir / "tracking/study")
    run, points = logged.run, curve_points(logged.history)
    assert (run.project, run.display_name, [*run.tags]) == ("clinic", "trial", ["c", "a", "b"])
    rates = [value for _, name, value in points if name == "learning_rate_by_epoch/fold_01"]
    assert rates == [0.0005, 0.001, 0.001]
    assert (1, "gpu_percent_by_epoch/fold_00", 80) in points
    (models,) = [r.artifact for r in logged.records if r.artifact.type == "model"]
    for entry in models.manifest.contents:
        assert {name.split(".")[0] for name in read_arrays(Path(entry.local_path))[0]} == {"model"}
    monkeypatch.setenv("WANDB_SWEEP_ID", "1")
    assert compose_settings(["patience=None"])["patience"] is None


def test_syncing_an_offline_run_sends_no_path(tmp_path, request):
    study = toy.Study(
        tmp_path / "clinic", toy.cohort(), *OFFLINE, "model=ridge", "logger.models=true"
    )
    study.train()
    server = request.getfixturevalue("server")
    (folder,) = study.run_dir.glob("tracking/study/wandb/offline-run-*")
    subprocess.run([sys.executable, "-m", "wandb", "sync", folder], check=True, cwd=tmp_path)
    assert b"held_out/accuracy/mean" in server.received
    assert re.findall(b".{0,200}" + os.fsencode(tmp_path) + b".{0,80}", server.received) == []
