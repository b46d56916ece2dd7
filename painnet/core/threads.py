"""Threads for work that releases the interpreter's lock."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

from threadpoolctl import ThreadpoolController

from painnet.core.interruption import ABANDONABLE

_SECONDS_BETWEEN_SIGNAL_CHECKS = 0.2
_MOST_OPEN_BYTES = 2**29  # of files being read at once, each of which takes several times its size


def count_cores(workers: int | None) -> int:
    """`workers` if it is set, else those that this process is allowed, as by SLURM."""
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return workers or len(allowed) or os.cpu_count() or 1


def workers_for_files(workers: int, groups: Iterable[Iterable[Path]]) -> int:
    """Fewer where each holds a group of large files, so that memory does not grow with cores."""
    sizes = [0]
    for group in islice(groups, 100):
        with suppress(OSError):
            sizes.append(sum(path.stat().st_size for path in group))
    return max(1, min(workers, _MOST_OPEN_BYTES // (1 + max(sizes))))


def map_in_threads[Item, Outcome](
    function: Callable[[Item], Outcome], items: Iterable[Item], workers: int
) -> Iterator[Outcome]:
    """In order, and only a little ahead of the reader, so that memory stays bounded."""
    pool = ThreadPoolExecutor(workers)
    ahead: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > 2 * workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def as_finished[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], workers: int, blas_threads: int = 1
) -> Iterator[Outcome]:
    """Run `workers` jobs at a time, and yield outcomes as they come.

    A thread pool joins its threads on exit, and a fit inside a library cannot be stopped.
    """
    finished: SimpleQueue[Outcome | BaseException] = SimpleQueue()
    waiting: SimpleQueue[Item] = SimpleQueue()
    for item in items:
        waiting.put(item)
    room, abandoned = threading.Semaphore(2 * workers), threading.Event()
    libraries = ThreadpoolController()

    def work() -> None:
        libraries.select(user_api="openmp").limit(limits=1)  # holds for this thread alone
        while room.acquire() and not abandoned.is_set():
            try:
                item = waiting.get_nowait()
            except Empty:
                return
            try:
                finished.put(function(item))
            except BaseException as error:
                finished.put(error)
                return

    with libraries.select(user_api="blas").limit(limits=blas_threads):
        try:
            for _ in range(min(workers, len(items))):
                threading.Thread(target=work, name=ABANDONABLE, daemon=True).start()
            for _ in items:
                outcome = _next_of(finished)
                if isinstance(outcome, BaseException):
                    raise outcome
                room.release()
                yield outcome
        finally:
            abandoned.set()
            room.release(workers)


def _next_of[Outcome](queue: SimpleQueue[Outcome]) -> Outcome:
    while True:  # a signal that lands on another thread does not end the wait
        with suppress(Empty):
            return queue.get(timeout=_SECONDS_BETWEEN_SIGNAL_CHECKS)
