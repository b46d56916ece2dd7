"""`features=audio`: 14 functionals of 70 frame descriptors."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from painnet.corpora.corpus import Corpus
from painnet.features.audio.names import NAMES
from painnet.features.audio.sound_table import sound_table
from painnet.features.audio.voice import HIGHEST_RATE, LOWEST_RATE, contours_of
from painnet.features.extraction import Extraction, Features, Membership
from painnet.formats.sound import Sound

_FAMILIES = {
    "mfcc": "MFCC",
    "rasta_plp": "RASTA-PLP",
    "log_energy|rms|loudness": "energy",
    "zero_crossing|mean_crossing": "crossing rates",
    "sample": "waveform",
}


def extract(
    corpus: Corpus,
    extraction: Extraction,
    rate: Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)] | None,
    filter_contours: bool,
) -> Features:
    from painnet.core.devices import choose_device
    from painnet.features.audio.functionals import functionals

    device = choose_device(extraction.device)

    def describe(sounds: Iterable[Sound], rate: int) -> Iterator[np.ndarray]:
        for contours in contours_of(sounds, rate, filter_contours, device):
            yield functionals(contours).ravel()

    return replace(sound_table(corpus, extraction, describe, NAMES, rate, device), grouping=_groups)


def _groups(names: Sequence[str]) -> Iterator[Membership]:
    for column, name in enumerate(names):
        descriptor, functional = name.split(".")
        family = next(f for start, f in _FAMILIES.items() if re.match(start, descriptor))
        yield "family", family, column
        yield "descriptor", descriptor, column
        yield "functional", functional, column
