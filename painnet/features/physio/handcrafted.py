"""`features=physio`: hand-crafted features of each channel, and of each pair of channels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from painnet.corpora.corpus import Channel, Corpus
from painnet.features.extraction import Extraction, Features
from painnet.features.filters import Filter
from painnet.features.physio import KINDS, describe
from painnet.features.physio.emg import envelope
from painnet.features.physio.groups import physio_groups
from painnet.features.physio.levels import pain_intensity
from painnet.features.physio.pair import similarities
from painnet.features.windows import FilterOver, WindowReader, Windows, channels_of

# Pairs grow with the square of the channels, and would swamp the other features.
_MOST_PAIRED_CHANNELS = 8


def extract(
    corpus: Corpus, extraction: Extraction, filter_over: FilterOver, filters: dict[str, Filter]
) -> Features:
    channels = channels_of(corpus)
    reader = WindowReader(
        channels, filters, filter_over, lambda batch: np.column_stack([*_columns(batch).values()])
    )
    features = reader.extract(corpus, extraction, list(_names(tuple(channels))))
    return replace(features, grouping=physio_groups)


@lru_cache(maxsize=8)
def _names(channels: tuple[Channel, ...]) -> tuple[str, ...]:
    """Finding them costs as much as describing a window."""
    nothing = [Windows(c, np.empty((0, 2)), c.rate, np.empty(0, bool)) for c in channels]
    return tuple(_columns(nothing))


def _columns(batch: Sequence[Windows]) -> dict[str, np.ndarray]:
    """Features named `channel.feature` and `channel~channel.feature`."""
    columns = {}

    def add(prefix: str, features: dict[str, np.ndarray], absent: np.ndarray) -> None:
        for name, values in features.items():
            columns[f"{prefix}.{name}"] = np.where(absent, np.nan, values)

    for w in batch:
        add(w.channel.name, describe(w.values, w.rate, w.channel.kind), w.absent)
    # OpenFace's `_c` columns say only whether a unit is present.
    faces = [(re.fullmatch(r"(?i)AU ?(\d+)(_r)?", w.channel.name), w) for w in batch]
    units = {int(name[1]): w for name, w in faces if name and w.channel.kind == "au"}
    if len({(w.rate, w.values.shape) for w in units.values()}) == 1:
        summed = pain_intensity({number: w.values for number, w in units.items()})
        if summed is not None:
            add("pspi", describe(summed, units[4].rate, "au"), units[4].absent)
    waves = [w for w in batch if KINDS[w.channel.kind].has_general]
    if 1 < len(waves) <= _MOST_PAIRED_CHANNELS:
        slow = [
            replace(w, values=envelope(w.values, w.rate)) if w.channel.kind == "emg" else w
            for w in waves
        ]
        found = similarities([w.values for w in slow], [w.rate for w in slow])
        for (a, b), features in zip(combinations(slow, 2), found, strict=True):
            add(f"{a.channel.name}~{b.channel.name}", features, a.absent | b.absent)
    return columns
