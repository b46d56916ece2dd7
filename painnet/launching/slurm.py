"""Submitting studies and their shards to SLURM, through submitit."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from painnet.config.settings import Checked, Settings, check_section
from painnet.core.progress import Reporter
from painnet.errors import PainnetError, listed

_MOST_REQUEUES = 100
_SECONDS_TO_SAVE = 30
_TERMINATED = 128 + signal.SIGTERM, -signal.SIGTERM


class Launcher(Checked):
    shards: PositiveInt
    partition: str | None
    account: str | None
    minutes: PositiveInt
    gpus: NonNegativeInt
    cpus: PositiveInt
    memory_gb: PositiveInt
    extra: dict[str, str | bool]
    folder: str
    wait: bool
    cluster: Literal["slurm", "local"]


class Job:
    """Runs a study in a process of its own, so that submitit's signal handlers stay out of it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.model_dump_json()
        self._folder = Path.cwd()
        self._search_path = os.pathsep.join(sys.path)
        self._study: subprocess.Popen[bytes] | None = None

    def __call__(self) -> None:
        # SLURM sends SIGTERM to every process when a grace time begins. submitit has a job
        # outlive that, until its own signal or the end, so the study goes on from what it saved.
        status = _TERMINATED[0]
        while status in _TERMINATED:
            self._study = subprocess.Popen(
                [sys.executable, "-P", "-m", "painnet.cli.job", self._settings],
                cwd=self._folder,
                env=os.environ | {"PYTHONPATH": self._search_path},
            )
            status = self._study.wait()
        if status:
            raise PainnetError(f"The study ended with status {status}.")

    def checkpoint(self) -> Any:
        """submitit calls this on pre-emption or time-out, and queues what it returns."""
        from submitit.helpers import DelayedSubmission

        study, self._study = self._study, None
        if study is not None:
            study.terminate()
            with suppress(ChildProcessError):  # it has just ended
                os.waitpid(study.pid, 0)  # `study.wait` is the call that this signal interrupted
        return DelayedSubmission(self)


def submit(studies: Sequence[Settings], reporter: Reporter) -> None:
    try:
        import submitit
    except ImportError:
        raise PainnetError(
            "launcher=slurm needs submitit: install painnet's slurm extra."
        ) from None
    launcher = check_section(Launcher, studies[0].launcher, "launcher")
    if launcher.shards > 1 and any(study.shard for study in studies):
        raise PainnetError("Set either shard or launcher.shards, not both.")
    shards = [f"{number + 1}/{launcher.shards}" for number in range(launcher.shards)]
    jobs = [
        Job(study.model_copy(update={"launcher": None, "shard": study.shard or shard}))
        for study in studies
        for shard in shards
    ]
    try:
        executor = submitit.AutoExecutor(
            launcher.folder, launcher.cluster, slurm_max_num_timeout=_MOST_REQUEUES
        )
        executor.update_parameters(
            name="painnet",
            timeout_min=launcher.minutes,
            cpus_per_task=launcher.cpus,
            mem_gb=launcher.memory_gb,
            slurm_partition=launcher.partition,
            slurm_account=launcher.account,
            slurm_gres=f"gpu:{launcher.gpus}" if launcher.gpus else None,
            slurm_signal_delay_s=_SECONDS_TO_SAVE,
            slurm_additional_parameters={"requeue": True, **launcher.extra},
        )
        submitted = executor.submit_array(jobs)
    except RuntimeError as error:
        raise PainnetError(f"The jobs were not submitted: {' '.join(str(error).split())}") from None
    reporter.say(
        f"Submitted {listed(job.job_id for job in submitted)}. Logs are in {launcher.folder}.\n"
        "The same command without `launcher` prints the results, once the jobs have ended."
    )
    if launcher.wait:
        if failed := [job for job in submitted if job.exception() is not None]:
            raise PainnetError(f"Jobs failed. See {listed(job.paths.stderr for job in failed)}.")
        reporter.say("All jobs have ended.")
