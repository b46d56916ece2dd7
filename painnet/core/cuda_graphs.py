"""Work recorded once and replayed, which spares a GPU the wait for Python."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch


class NotReplayable(RuntimeError):
    """The work must be launched from Python each time."""


def record[Outcome](
    work: Callable[[], Outcome], stream: torch.cuda.Stream, pool: Any = None
) -> tuple[torch.cuda.CUDAGraph, Outcome]:
    """Each replay refills the outcome's tensors. `work` also runs twice, to warm up."""
    graph = torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    try:
        with torch.cuda.stream(stream):
            work()
            try:
                # A wait during the capture itself would leave CUDA unfit for other work.
                with _waits_forbidden():
                    work()
                torch.cuda.empty_cache()  # a graph cannot reuse the warm-up's memory
                with _capturing(graph, pool):
                    return graph, work()
            except torch.OutOfMemoryError:
                raise
            except RuntimeError as error:
                raise NotReplayable(str(error).partition("\n")[0]) from error
    finally:
        torch.cuda.current_stream().wait_stream(stream)


@contextmanager
def _waits_forbidden() -> Iterator[None]:
    with ExitStack() as afterwards, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode")
        afterwards.callback(torch.cuda.set_sync_debug_mode, torch.cuda.get_sync_debug_mode())
        torch.cuda.set_sync_debug_mode("error")
        yield


@contextmanager
def _capturing(graph: torch.cuda.CUDAGraph, pool: Any) -> Iterator[None]:
    """A finaliser that called CUDA would spoil the capture, so garbage waits until after it."""
    with ExitStack() as afterwards:
        if gc.isenabled():
            gc.disable()
            afterwards.callback(gc.enable)
        graph.capture_begin(pool)
        afterwards.callback(graph.capture_end)
        yield
