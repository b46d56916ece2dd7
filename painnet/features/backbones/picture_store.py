"""Clips of pictures in the cache, so that fine-tuning holds one batch of them in memory."""

from typing import NoReturn

import numpy as np

from painnet.core.cache import Cache
from painnet.digests import digest
from painnet.errors import PainnetError


class PictureStore:
    """A clip's key is the digest of its pixels, as an array that can be a row of features."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache.for_step("pictures")
        self._cache.remove_abandoned_writes()
        self.clip_shape: tuple[int, ...] = ()

    def add(self, clip: np.ndarray) -> np.ndarray:
        self.clip_shape, key = clip.shape, digest(clip)
        self._cache.fetch(key, lambda: {"pictures": clip})
        return np.frombuffer(bytes.fromhex(key), np.uint8)

    def read(self, keys: np.ndarray) -> np.ndarray:
        return np.stack([self._cache.fetch(k.tobytes().hex(), _gone)["pictures"] for k in keys])


def _gone() -> NoReturn:
    raise PainnetError("The cache lost pictures during training. Run the same command again.")
