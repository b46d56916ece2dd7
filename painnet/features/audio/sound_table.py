"""A table with a row for each of a corpus's sounds, all heard over the same band."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from painnet.corpora.corpus import Clip, Clips, Corpus
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.features.audio.voice import LOWEST_RATE, USUAL_RATE
from painnet.features.clips import Described, describe_clips
from painnet.features.extraction import Extraction, Features
from painnet.formats.sound import Sound

if TYPE_CHECKING:
    import torch

# From sounds, and the rate that sets their band, to a row for each.
Describe = Callable[[Iterable[Sound], int], Iterable[np.ndarray]]

_MOST_IN_PART = 64
_FEWEST_PARTS = 8  # so that a few long recordings are still shared between cores


def sound_table(
    corpus: Corpus,
    extraction: Extraction,
    describe: Describe,
    names: Sequence[str],
    rate: int | None,
    device: "torch.device",
    recipe: str = "",
) -> Features:
    """`recipe` covers whatever decides the rows besides the settings and the code."""
    from painnet.core.devices import borrowed

    if not isinstance(corpus.source, Clips) or corpus.source.modality != "audio":
        raise PainnetError("These features describe sound, and this data has none.")
    clips = corpus.source.clips
    in_part = int(np.clip(len(clips) // _FEWEST_PARTS, 1, _MOST_IN_PART))

    def at(band: int) -> list[Described]:
        keyed = [Clip(digest(clip.digest, band, recipe), clip.load) for clip in clips]
        with borrowed(device, 1):  # each worker has a core, so torch must not spread out as well
            return list(
                describe_clips(
                    replace(corpus, source=Clips("audio", keyed)),
                    extraction,
                    lambda part: _describe_part(part, describe, band),
                    in_part,
                )
            )

    described = at(rate or USUAL_RATE)
    own_rates = {int(item["rate"]) for item in described if not isinstance(item, str)}
    lowest = min(own_rates, default=USUAL_RATE)
    notes = []
    if rate is None and lowest < USUAL_RATE and len(own_rates) > 1:
        # Otherwise the empty top of their spectrum would tell these clips from the others.
        rate = max(lowest, LOWEST_RATE)
        described = at(rate)
        names = [f"{name}@{rate}Hz" for name in names]
        notes.append(f"Some clips were recorded at {lowest} Hz, so all were analysed at {rate} Hz.")

    values = np.full((len(clips), len(names)), np.nan)
    unusable = {}
    for row, item in enumerate(described):
        if isinstance(item, str):
            unusable[row] = item
        else:
            values[row] = item["row"]
    return Features(values, list(names), unusable=unusable, notes=notes)


def _describe_part(part: Sequence[Clip], describe: Describe, rate: int) -> list[Described]:
    own_rates = []

    def sounds() -> Iterator[Sound]:
        for clip in part:
            sound = clip.load()
            own_rates.append(sound.rate)
            yield sound

    rows = list(describe(sounds(), rate))
    return [{"row": row, "rate": np.array(own)} for row, own in zip(rows, own_rates, strict=True)]
