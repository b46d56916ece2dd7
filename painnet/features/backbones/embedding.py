"""One pass of a frozen backbone over each clip's pictures, cached as it goes."""

import threading
from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import timm
import torch
from torch import Tensor

from painnet.core.devices import borrowed, choose_device, keep_freed_memory
from painnet.core.storage import Arrays
from painnet.digests import digest
from painnet.features.backbones.backbone import Backbone, weights_file
from painnet.features.clips import distinct_frames
from painnet.features.extraction import Extraction
from painnet.features.lanes import Lanes

_PICTURES_AT_ONCE = {"cpu": 2, "cuda": 32}  # on a CPU, more would outgrow the caches


class Embedder:
    """The cache is keyed by pixels, so tables, sequences and all selections of clips share it."""

    def __init__(
        self,
        extraction: Extraction,
        name: str,
        weights: str | None,
        size: int | None,
        kind: type[Backbone] = Backbone,
    ) -> None:
        self._device, self._workers = choose_device(extraction.device), extraction.workers
        self._half = extraction.half_precision and self.on_gpu
        self._plain = kind(name, weights_file(weights), size)
        # A name may come to stand for other weights, which must not get the old embeddings.
        self.weights = digest(*(digest(w.numpy()) for w in self._plain.state_dict().values()))
        self._loading, self._lanes = threading.Lock(), list[Lanes]()
        code = [kind.__name__, timm.__version__, self._half]
        self._cache = extraction.cache.for_step(["embeddings", name, self.weights, size, code])
        self._cache.remove_abandoned_writes()

    @property
    def on_gpu(self) -> bool:
        """Only there may several threads call it at once."""
        return self._device.type == "cuda"

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """From one clip's uint8 (steps, channels, height, width) to float32 (steps, width)."""
        distinct, order = distinct_frames(pictures)
        found = self._cache.fetch(digest(distinct), lambda: self._embed(distinct))
        return found["embeddings"][order]

    def _backbone(self) -> Callable[[Tensor], Tensor]:
        keep_freed_memory()
        with self._loading:
            if self.on_gpu and not self._lanes:
                self._lanes.append(Lanes(self._plain, self._device, self._half))
        return self._lanes[0] if self._lanes else self._plain

    def _embed(self, pictures: np.ndarray) -> Arrays:
        backbone = self._backbone()
        batches = torch.from_numpy(pictures).split(_PICTURES_AT_ONCE[self._device.type])
        with nullcontext() if self.on_gpu else borrowed(self._device, self._workers):
            embeddings = np.concatenate([backbone(batch).numpy() for batch in batches])
        return {"embeddings": embeddings}
