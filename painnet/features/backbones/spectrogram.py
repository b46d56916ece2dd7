"""`features=spectrogram`: each sound as a sequence of log-mel pictures, through a backbone."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from painnet.config.settings import check
from painnet.core.threads import map_in_threads
from painnet.corpora.corpus import Clip, Corpus
from painnet.errors import PainnetError
from painnet.features.backbones.forms import BackboneSettings, RowOf, Steps, as_features
from painnet.features.backbones.mel_pictures import mel_pictures
from painnet.features.clips import Described, describe_clips
from painnet.features.extraction import Extraction, Features

_CLIPS_IN_PART = 8


def extract(
    corpus: Corpus,
    extraction: Extraction,
    steps: Steps,
    rate: Annotated[int, Field(ge=4000, le=96_000)],
    **others: Any,
) -> Features:
    settings = check(BackboneSettings, others, "features")
    if settings.augment:
        raise PainnetError(
            "features.augment and augment=faces apply to face frames. Leave them out."
        )

    def draw(clips: Sequence[Clip]) -> list[Described]:
        sounds = (clip.load().at_rate(rate).values for clip in clips)
        return [{"pictures": mel_pictures(values, rate, steps)} for values in sounds]

    cache = extraction.cache.for_step(["spectrograms", steps, rate])
    cache.remove_abandoned_writes()

    def gather(row_of: RowOf) -> Features:
        def row_or_reason(item: Described) -> np.ndarray | str:
            return item if isinstance(item, str) else row_of(item["pictures"])

        values, unusable = None, {}
        drawn = describe_clips(corpus, extraction, draw, _CLIPS_IN_PART, "Spectrograms", cache)
        for index, row in enumerate(map_in_threads(row_or_reason, drawn, extraction.workers)):
            if isinstance(row, str):
                unusable[index] = row
                continue
            if values is None:
                values = np.zeros((len(corpus.samples), *row.shape), row.dtype)
            values[index] = row
        if values is None:
            raise PainnetError(f"None of the clips can be used. The first: {unusable[0]}")
        return Features(values, [], unusable=unusable)

    return as_features(gather, extraction, settings)
