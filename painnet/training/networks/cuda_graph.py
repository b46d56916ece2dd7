"""A training step recorded once and replayed, which spares a GPU the wait for Python."""

import gc
from collections.abc import Callable, Collection
from contextlib import ExitStack

import torch
from torch import Tensor

_WARM_UP_STEPS = 2


class GraphedStep:
    def __init__(
        self, step: Callable[[Tensor], None], rows: Tensor, state: Collection[Tensor]
    ) -> None:
        """`state` is all that a step changes. Warming up leaves no trace in it."""
        self._rows = rows.clone()
        self._graph = torch.cuda.CUDAGraph()
        before = [tensor.clone() for tensor in state]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_STEPS):
                    step(self._rows)
                torch.cuda.empty_cache()  # a graph cannot reuse the warm-up's memory
                self._capture(step)
        finally:
            torch.cuda.current_stream().wait_stream(stream)
        for tensor, value in zip(state, before, strict=True):
            tensor.copy_(value)

    def _capture(self, step: Callable[[Tensor], None]) -> None:
        """A finaliser that called CUDA would spoil the capture, so garbage waits until after it."""
        with ExitStack() as afterwards:
            if gc.isenabled():
                gc.disable()
                afterwards.callback(gc.enable)
            self._graph.capture_begin()
            afterwards.callback(self._graph.capture_end)
            step(self._rows)

    def __call__(self, rows: Tensor) -> None:
        self._rows.copy_(rows)
        self._graph.replay()
