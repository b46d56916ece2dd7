"""A process for each device, which is handed the next stack as it falls free.

Messages go over the process's own standard input and output. A worker ends as soon as its input
closes, so none outlives the command, however that ends.
"""

import os
import pickle
import queue
import secrets
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import cloudpickle
import numpy as np
import torch

from painnet.config.parts import OBJECTS
from painnet.config.settings import Settings
from painnet.core.interruption import Interrupted, immediate_stop
from painnet.core.storage import writing
from painnet.errors import PainnetError
from painnet.protocol.problem import Problem
from painnet.training.contract import FoldModel
from painnet.training.networks.recipe import Listener
from painnet.training.networks.stack_trainer import StackJob, StackTrainer

Outcome = tuple[StackJob, list[FoldModel] | None]

_SECONDS_TO_SAVE = 60
_SECONDS_BETWEEN_REPORTS = 0.2


def train_in_workers(
    settings: Settings,
    problem: Problem,
    devices: list[torch.device],
    waiting: deque[StackJob],
    workspace: Path,
    listener: Listener,
) -> Iterator[Outcome]:
    """Train until `waiting` is empty. The caller may add to it between outcomes."""
    # The workers map one copy of the data. Its name is that of a file which the next run removes.
    shared = workspace / f".{secrets.token_hex(4)}.partial"
    inbox: queue.Queue[tuple[_Worker, str, Any]] = queue.Queue()
    workers = [_Worker(device, inbox) for device in devices[: len(waiting)]]
    try:
        with writing(shared), shared.open("wb") as file:
            np.save(file, problem.features.values, allow_pickle=False)
        features = replace(problem.features, values=np.empty(0), attachments={})
        bare = replace(problem, features=features, with_features=None)
        # By value, since a worker cannot import what a notebook defined.
        data = settings.data.get("token")
        given = cloudpickle.dumps({token: own for token, own in OBJECTS.items() if token != data})
        for worker in workers:
            worker.send((settings, bare, shared, worker.device, given))
        idle: list[_Worker] = []
        while waiting or any(worker.job for worker in workers):
            worker, kind, content = inbox.get()
            if kind == "advance":
                listener.advance(content)
            elif kind == "epoch":
                listener.epoch(content)
            elif kind == "say":
                listener.say(content)
            elif kind == "error":
                raise PainnetError(content)
            elif kind == "ended":
                raise PainnetError(
                    f"The worker on {worker.device} ended with status {worker.process.wait()}. "
                    "If the system killed it for memory, lower `workers` or `stack_size`. "
                    "Run the same command again to go on."
                )
            else:
                job, worker.job = worker.job, None
                if job is not None:
                    yield job, content
                idle.append(worker)
            while idle and waiting:
                idle[-1].job = waiting.popleft()
                idle[-1].send(idle.pop().job)
    finally:
        for worker in workers:
            worker.ask_to_stop()
        for worker in workers:
            worker.close()
        shared.unlink(missing_ok=True)


class _Worker:
    def __init__(
        self, device: torch.device, inbox: "queue.Queue[tuple[_Worker, str, Any]]"
    ) -> None:
        self.device = device
        self.job: StackJob | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C reaches it through `ask_to_stop`, once
        )

        def listen() -> None:
            assert self.process.stdout
            with self.process.stdout:
                for kind, content in _messages(self.process.stdout):
                    inbox.put((self, kind, content))
            inbox.put((self, "ended", None))

        threading.Thread(target=listen, daemon=True).start()

    def send(self, message: object) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):  # `listen` reports its end
            _send(self.process.stdin, message)

    def ask_to_stop(self) -> None:
        if self.job is None:
            self.process.kill()
        else:
            self.process.terminate()

    def close(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_SECONDS_TO_SAVE)
        self.process.kill()
        with suppress(BrokenPipeError):
            assert self.process.stdin
            self.process.stdin.close()
        self.process.wait()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's network prints must not get among the replies
    requests: queue.Queue[Any] = queue.Queue()
    unreported, reported_at = 0.0, 0.0

    def listen() -> None:
        for message in _messages(os.fdopen(os.dup(0), "rb")):
            requests.put(message)
        os._exit(1)

    def advance(steps: float, now: bool = False) -> None:
        nonlocal unreported, reported_at
        unreported += steps
        if now or time.monotonic() - reported_at > _SECONDS_BETWEEN_REPORTS:
            _send(replies, ("advance", unreported))
            unreported, reported_at = 0, time.monotonic()

    threading.Thread(target=listen, daemon=True).start()
    listener = Listener(
        advance,
        lambda points: _send(replies, ("epoch", points)),
        lambda text: _send(replies, ("say", text)),
    )
    settings, problem, shared, device, given = requests.get()
    OBJECTS.update(pickle.loads(given))
    features = replace(problem.features, values=np.load(shared, mmap_mode="c"))
    try:
        trainer = StackTrainer(settings, replace(problem, features=features), device)
        _send(replies, ("ready", None))
        while True:
            models = trainer.train(requests.get(), listener)
            advance(0, now=True)
            _send(replies, ("trained", models))
    except PainnetError as error:
        _send(replies, ("error", str(error)))


if __name__ == "__main__":
    with suppress(Interrupted, BrokenPipeError), immediate_stop():
        _serve()
    os._exit(1)
