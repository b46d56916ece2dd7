"""A job's time and peak memory, with those of the processes that it starts."""

import ctypes
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

REPOSITORY = Path(__file__).parents[1]
_SECONDS_BETWEEN_LOOKS = {True: 0.005, False: 0.05}  # finding other processes is slow


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    outcome: Any


def measure(job: Callable[[], Any], own_process: bool = True) -> Measurement:
    """Memory is what the job adds to this process, or else all that its new processes hold."""
    process, finished = psutil.Process(), threading.Event()
    older = set() if own_process else set(process.children(recursive=True))

    def resident() -> int:
        if own_process:
            return process.memory_info().rss
        with suppress(psutil.Error):
            return sum(p.memory_info().rss for p in set(process.children(recursive=True)) - older)
        return 0

    def watch() -> None:
        while not finished.wait(_SECONDS_BETWEEN_LOOKS[own_process]):
            sizes.append(resident())

    with suppress(AttributeError):  # glibc would otherwise reuse what earlier jobs freed, unseen
        ctypes.CDLL(None).malloc_trim(0)
    sizes = [resident()]
    watcher = threading.Thread(target=watch)
    watcher.start()
    began, began_cpu = time.perf_counter(), _cpu_seconds(own_process)
    try:
        outcome = job()
        seconds, cpu_seconds = time.perf_counter() - began, _cpu_seconds(own_process) - began_cpu
    finally:
        finished.set()
        watcher.join()
    return Measurement(seconds, cpu_seconds, (max(*sizes, resident()) - sizes[0]) / 1e6, outcome)


def _cpu_seconds(own_process: bool) -> float:
    times = os.times()
    return time.process_time() if own_process else times.children_user + times.children_system


def python(*arguments: object, folder: Path = REPOSITORY) -> str:
    """Run a new interpreter in `folder`, and return what it prints."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError((done.stderr or done.stdout).strip()[-600:])
    return done.stdout
