"""`features=frames`: evenly spaced face crops of each video, through a backbone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from painnet.config.settings import check
from painnet.core.cache import Cache
from painnet.core.storage import Arrays
from painnet.corpora.corpus import Corpus
from painnet.features.backbones.forms import BackboneSettings, RowOf, Steps, as_features
from painnet.features.extraction import Extraction, Features
from painnet.features.face.crops import Cropping, CropSize, face_features


def extract(
    corpus: Corpus,
    extraction: Extraction,
    steps: Steps,
    crop_size: CropSize,
    cropped: bool,
    **others: Any,
) -> Features:
    settings = check(BackboneSettings, others, "features")
    cropping = Cropping(crop_size, cropped, colour=True, frames=steps)
    return as_features(partial(rows_of_faces, corpus, extraction, cropping), extraction, settings)


def rows_of_faces(
    corpus: Corpus, extraction: Extraction, cropping: Cropping, row_of: RowOf
) -> Features:
    lent = replace(extraction, cache=_StepsOnly(extraction.cache))
    return face_features(
        corpus, lent, cropping, lambda crops: row_of(np.moveaxis(crops, 3, 1).copy())
    )


class _StepsOnly(Cache):
    """Crops and embeddings have their own caches, and a copy of a row could outlive its weights."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def for_step(self, recipe: object) -> Cache:
        return self._cache.for_step(recipe)

    def fetch(self, content: object, compute: Callable[[], Arrays]) -> Arrays:
        return compute()

    def require_room(self, needed: float, work: str) -> None:
        pass
