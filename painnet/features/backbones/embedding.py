"""One pass of a frozen backbone over each clip's pictures, cached as it goes."""

from functools import cached_property

import numpy as np
import timm
import torch

from painnet.core.devices import borrowed, choose_device, keep_freed_memory
from painnet.core.storage import Arrays
from painnet.digests import digest, file_digest
from painnet.errors import PainnetError
from painnet.features.backbones.backbone import Backbone, weights_file
from painnet.features.extraction import Extraction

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
        self._kind = kind
        self._name, self._size, self._workers = name, size, extraction.workers
        self._weights = weights_file(weights)
        self._device = choose_device(extraction.device)
        content = file_digest(self._weights) if self._weights else None
        code = [kind.__name__, timm.__version__]
        self._cache = extraction.cache.for_step(["embeddings", name, content, size, code])
        self._cache.remove_abandoned_writes()

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        """From one clip's uint8 (steps, channels, height, width) to float32 (steps, width)."""
        return self._cache.fetch(digest(pictures), lambda: self._embed(pictures))["embeddings"]

    @cached_property
    def _backbone(self) -> Backbone | PainnetError:
        """A failure is kept too, or each waiting clip would try the download again."""
        keep_freed_memory()
        try:
            return self._kind(self._name, self._weights, self._size).to(self._device)
        except PainnetError as error:
            return error

    def _embed(self, pictures: np.ndarray) -> Arrays:
        if isinstance(backbone := self._backbone, PainnetError):
            raise backbone
        # A short clip repeats its frames, and a still picture is all repeats.
        is_new = np.r_[True, (pictures[1:] != pictures[:-1]).any(axis=(1, 2, 3))]
        distinct = torch.from_numpy(pictures[is_new]).to(self._device)
        # TF32 would make a GPU's embeddings differ from a CPU's, with which they share the cache.
        with (
            borrowed(self._device, self._workers),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
        ):
            batches = distinct.split(_PICTURES_AT_ONCE[self._device.type])
            embeddings = torch.cat([backbone(batch) for batch in batches])
        return {"embeddings": embeddings.cpu().numpy()[is_new.cumsum() - 1]}
