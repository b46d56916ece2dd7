"""`features=speech`: the mean and SD over time of a pretrained speech encoder's states."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from painnet.corpora.corpus import Corpus
from painnet.features.audio.sound_table import sound_table
from painnet.features.audio.voice import LOWEST_RATE, USUAL_RATE
from painnet.features.column_groups import by_summary
from painnet.features.extraction import Extraction, Features
from painnet.formats.sound import Sound


def extract(
    corpus: Corpus,
    extraction: Extraction,
    encoder: Annotated[str, Field(min_length=1)],
    layer: NonNegativeInt | None,
    rate: Annotated[int, Field(ge=LOWEST_RATE, le=USUAL_RATE)] | None,
    each_layer: bool = False,
) -> Features:
    from painnet.core.devices import choose_device
    from painnet.features.audio.speech_encoder import SpeechEncoder

    device = choose_device(extraction.device)
    network = SpeechEncoder(encoder, layer, device, extraction.half_precision)

    def describe(sounds: Iterable[Sound], rate: int) -> Iterator[np.ndarray]:
        return (network.summarise(sound.at_rate(rate), each_layer) for sound in sounds)

    units = range(network.width * (network.layers if each_layer else 1))
    names = [f"speech{unit}.{name}" for name in ("mean", "sd") for unit in units]
    weights = network.fingerprint()
    recipe = weights + " in half precision" * network.in_half
    table = sound_table(corpus, extraction, describe, names, rate, device, recipe)
    return replace(table, grouping=by_summary, weights=weights)
