"""A training step as a CUDA graph, once it has shown that it computes what the step does."""

from collections.abc import Callable, Collection

import torch
from torch import Tensor

from painnet.core.cuda_graphs import NotReplayable, record

Step = Callable[[Tensor], None]

_STEPS_COMPARED = 3
_TOLERANCE = 2e-3  # some kernels add in no fixed order


class GraphedStep:
    def __init__(
        self, step: Step, batches: Tensor, state: Collection[Tensor], loss: Tensor
    ) -> None:
        """`state` is all that a step changes, `loss` included. It is left as it was found."""
        self._rows = batches[0].clone()
        before = [tensor.clone() for tensor in state]

        def rewind() -> None:
            for tensor, value in zip(state, before, strict=True):
                tensor.copy_(value)

        def loss_by(step: Step) -> Tensor:
            rewind()
            loss.zero_()
            for seed in range(_STEPS_COMPARED):
                torch.cuda.manual_seed(seed)
                step(batches[seed % len(batches)])
            return loss.clone()

        try:
            eager = loss_by(step)
            self._graph, _ = record(lambda: step(self._rows), torch.cuda.Stream())
            if not loss_by(self).allclose(eager, _TOLERANCE, equal_nan=True):
                raise NotReplayable("its first steps came out differently")
        finally:
            rewind()

    def __call__(self, rows: Tensor) -> None:
        self._rows.copy_(rows)
        self._graph.replay()
