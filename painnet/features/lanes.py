"""A frozen network on a GPU, which several threads use at once.

One clip is too little to fill a GPU. But in half precision, a picture's embedding depends on its
place in a batch, so clips cannot share one. Instead, each replays a CUDA graph on its own stream.
"""

import copy
import threading
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

import torch
from torch import Tensor

from painnet.core.cuda_graphs import record
from painnet.core.devices import without_tf32

_LANES = 4
_MOST_ERROR = 0.02  # of a replayed embedding, as a share of the exact one's length


class Lanes:
    def __init__(self, backbone: Any, device: torch.device, half: bool) -> None:
        """`backbone` is a module of one tensor, whose `halved` gives it half precision."""
        self._device, self._exact = device, backbone.to(device)
        self._backbone = copy.deepcopy(backbone).halved() if half else backbone
        self._alone = threading.Lock()
        self._replayable: dict[torch.Size, bool] = {}
        self._free: SimpleQueue[_Lane] = SimpleQueue()
        for _ in range(_LANES):
            self._free.put(_Lane(device))

    def __call__(self, pictures: Tensor) -> Tensor:
        """From the host, to the host."""
        if pictures.shape not in self._replayable:
            self._record(pictures)
        if self._replayable[pictures.shape]:
            lane = self._free.get()
            try:
                embeddings = lane(pictures)
            finally:
                self._free.put(lane)
            if embeddings.isfinite().all():  # half precision ends at 65,504
                return embeddings
        with self._alone, without_tf32():
            return self._exact(pictures.to(self._device)).cpu()

    def _record(self, pictures: Tensor) -> None:
        """With every lane at rest, since other work on the GPU would spoil a capture."""
        with self._alone, torch.cuda.device(self._device), without_tf32():
            if pictures.shape in self._replayable:
                return
            lanes, replayable = [self._free.get() for _ in range(_LANES)], False
            try:
                with suppress(RuntimeError):  # not every timm model can be halved and recorded
                    for lane in lanes:
                        lane.record(self._backbone, pictures)
                    exact = self._exact(pictures.to(self._device)).cpu()
                    error = (lanes[0](pictures) - exact).norm()
                    replayable = bool(error <= _MOST_ERROR * exact.norm())
                self._replayable[pictures.shape] = replayable
            finally:
                for lane in lanes:
                    self._free.put(lane)


class _Lane:
    def __init__(self, device: torch.device) -> None:
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._graphs: dict[torch.Size, tuple[Tensor, torch.cuda.CUDAGraph, Tensor]] = {}

    def record(self, backbone: Any, pictures: Tensor) -> None:
        inputs = pictures.to(self._stream.device)
        graph, outputs = record(lambda: backbone(inputs), self._stream, self._pool)
        self._graphs[pictures.shape] = inputs, graph, outputs

    def __call__(self, pictures: Tensor) -> Tensor:
        inputs, graph, outputs = self._graphs[pictures.shape]
        with torch.cuda.stream(self._stream):
            inputs.copy_(pictures, non_blocking=True)
            graph.replay()
            return outputs.cpu()
