"""The study's side of logging. The W&B client runs in another process, and cannot hold it up."""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from pydantic import NonNegativeFloat

from painnet.config.settings import Checked, Section, Settings, check_section
from painnet.core.progress import Advance, CurvePoint, Reporter
from painnet.errors import PainnetError
from painnet.runs.claims import Shard
from painnet.runs.folder import RunFolder
from painnet.tracking.gpu_use import gpu_use
from painnet.tracking.journal import Journal, sent_marker

_SECONDS_AFTER_INTERRUPTION = 5


class WandbSettings(Checked):
    project: str | None = None
    entity: str | None = None
    group: str | None = None
    tags: list[str] = []
    offline: bool = False
    models: bool = False
    wait: NonNegativeFloat = 60

    @classmethod
    def of(cls, section: Section) -> "WandbSettings":
        return check_section(cls, section, "logger")


class Logger:
    """`logger=local`: the run folder is the only record."""

    @contextmanager
    def following(self, run: RunFolder, shard: Shard, reporter: Reporter) -> Iterator[Reporter]:
        yield reporter

    def catch_up(self, run: RunFolder, reporter: Reporter) -> None:
        """Send a finished run, unless it has been sent."""


def make_logger(settings: Settings) -> Logger:
    if (
        settings.logger.get("_name_", "local") == "local"
        or os.environ.get("WANDB_MODE") == "disabled"
    ):
        return Logger()
    validates = settings.validation or settings.patience
    if "WANDB_SWEEP_ID" in os.environ and not validates:
        raise PainnetError(
            "A W&B sweep must optimise inner validation, not the held-out subjects. "
            "Add validation=0.15 to its command, and use the metric validation_loss."
        )
    return WandbLogger(WandbSettings.of(settings.logger))


class WandbLogger(Logger):
    def __init__(self, settings: WandbSettings) -> None:
        self.settings = settings

    def catch_up(self, run: RunFolder, reporter: Reporter) -> None:
        if "WANDB_SWEEP_ID" in os.environ or not sent_marker(run.path).exists():
            self.upload(run, reporter)

    def upload(self, run: RunFolder, reporter: Reporter) -> None:
        whole = Shard(1, 1)
        with run.claims.held(whole), self.following(run, whole, reporter):
            pass

    @contextmanager
    def following(self, run: RunFolder, shard: Shard, reporter: Reporter) -> Iterator[Reporter]:
        journal = Journal(run.path, shard)
        request = [str(run.path.absolute()), shard.number, shard.count, self.settings.model_dump()]
        uploader = subprocess.Popen(
            [sys.executable, "-P", "-m", "painnet.tracking.uploader", json.dumps(request)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # the client keeps logs of its own
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )

        def relay() -> None:
            for line in uploader.stdout or ():
                reporter.say(f"W&B: {line.rstrip()}")

        relaying = threading.Thread(target=relay, daemon=True)
        relaying.start()
        ending, patience = "failed", min(self.settings.wait, _SECONDS_AFTER_INTERRUPTION)
        try:
            yield _Journalling(reporter, journal)
            journal.add_saved_folds(run)
            ending, patience = "finished", self.settings.wait
        finally:
            status = _end(uploader, ending, patience)
            relaying.join(1)
            if status != 0 and ending == "finished":
                reporter.say(
                    f"W&B: the upload did not finish. Send it later: painnet upload {run.path}"
                )


def _end(uploader: "subprocess.Popen[str]", ending: str, seconds: float) -> int:
    assert uploader.stdin
    try:
        with suppress(BrokenPipeError, subprocess.TimeoutExpired):
            uploader.stdin.write(f"{ending}\n")
            uploader.stdin.flush()
            uploader.wait(seconds)
    finally:
        if hasattr(os, "killpg"):  # the client has a process of its own
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(uploader.pid, signal.SIGKILL)
        uploader.kill()
        with suppress(BrokenPipeError):
            uploader.stdin.close()
    return uploader.wait()


class _Journalling(Reporter):
    def __init__(self, reporter: Reporter, journal: Journal) -> None:
        self._reporter, self._journal = reporter, journal

    def say(self, text: str) -> None:
        self._reporter.say(text)

    def progress(  # type: ignore[override]
        self, title: str, total: float, done: float = 0
    ) -> AbstractContextManager[Advance]:
        return self._reporter.progress(title, total, done)

    def epoch(self, points: list[CurvePoint]) -> None:
        self._journal.add([points[0] | gpu_use(), *points[1:]])
