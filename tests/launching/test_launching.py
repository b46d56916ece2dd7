"""`launcher=slurm`, through submitit's local executor. `drills/slurm.sh` uses a real SLURM."""

import signal
import threading
import time

import pytest
import toy

from painnet.cli.program import main
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings
from painnet.launching.slurm import Job


def test_submitted_shards_fill_one_run_folder(tmp_path):
    whole, shared = (toy.Study(tmp_path / name, toy.cohort(), "model=naive_bayes") for name in "ab")
    whole.train()
    launcher = [
        "launcher=slurm",
        "launcher.cluster=local",
        "launcher.shards=2",
        "launcher.wait=true",
    ]
    assert main(shared.arguments(*launcher, f"launcher.folder={tmp_path / 'logs'}")) == 0
    assert shared.predictions() == whole.predictions()


def test_a_job_saves_before_it_is_queued_again(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), "epochs=100000", "logger=local")
    job = Job(Settings(**compose_settings(study.settings, str(toy.TESTS / "configs"))))
    queued = []

    def preempt(*_):
        queued.append(job.checkpoint())
        raise SystemExit

    def once_training():
        while not any(study.run_dir.glob("checkpoints/stack-*")):
            time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR2)

    earlier = signal.signal(signal.SIGUSR2, preempt)
    threading.Thread(target=once_training, daemon=True).start()
    try:
        with pytest.raises(SystemExit):
            job()
    finally:
        signal.signal(signal.SIGUSR2, earlier)
    assert queued[0].function is job
    assert not toy.RunFolder(study.run_dir).claims.running()


def test_a_job_outlives_the_sigterm_that_opens_a_grace_time(tmp_path):
    study = toy.Study(tmp_path, toy.cohort(), "epochs=40", "checkpoint_seconds=0")
    config = compose_settings(study.settings, str(toy.TESTS / "configs"))
    job = Job(Settings(**config))

    def terminate():
        while not any(study.run_dir.glob("checkpoints/stack-*")):
            time.sleep(0.01)
        job._study.terminate()

    (terminating := threading.Thread(target=terminate, daemon=True)).start()
    job()
    assert not terminating.is_alive()
    assert (study.run_dir / "predictions.csv").exists()
