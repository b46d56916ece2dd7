"""What a final model carries besides its weights, so that it predicts with no training data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from painnet.config.settings import Checked, Settings
from painnet.core.storage import Arrays, nest
from painnet.corpora.corpus import Channel, Clips, Corpus, Signals, shares_of
from painnet.errors import BadSample
from painnet.features.extraction import Features
from painnet.features.joined import block_of, lacks, sets_of
from painnet.prediction import people, ranges
from painnet.protocol.preparation import Prepared

_MEASURED = 16  # samples whose length is looked at, since that means reading them again


class FeatureSetCard(Checked):
    """What a feature set took in, and what it gave."""

    modality: Literal["signals", "table", "audio", "video", "several"]
    names: list[str]  # of the features
    shape: list[PositiveInt]  # of one sample's features
    channels: list[Channel]
    seconds: tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None  # least, usual and most
    sound_rate: PositiveInt | None
    weights: str | None = None  # the digest of its pretrained network's
    fixed_length: bool = False  # whether it needs windows of just that length
    anti_alias: bool = True  # how training brought its channels to one rate


class People(Checked):
    corpus: str
    subjects: list[str]
    contents: dict[str, str]  # from the digest of a file or recording to whose it is


class Card(FeatureSetCard, People):
    """Plain data. It may come from a stranger, so nothing in it names code or a place to write."""

    sets: dict[str, FeatureSetCard] = {}  # of joined features
    classes: list[str] | None
    trivial: float  # the commonest class's position, or the mean label
    caveats: list[str]
    others: list[People] = []  # whom it has seen through `train_also` or `init_from`

    @property
    def modalities(self) -> list[str]:
        return list(dict.fromkeys(own.modality for own in self.sets.values() or [self]))

    @property
    def channels_taken(self) -> list[Channel]:
        return next((own.channels for own in self.sets.values() if own.channels), self.channels)

    @property
    def lengths(self) -> tuple[float, float, float] | None:
        """The least, usual and most seconds of a sample, in the set that has the longest."""
        return max(
            filter(None, [self.seconds, *(own.seconds for own in self.sets.values())]), default=None
        )

    @property
    def columns(self) -> list[str]:
        """Those that it takes from a table of the user's."""
        return next(
            (own.names for own in self.sets.values() if own.modality == "table"), self.names
        )


def make_card(
    corpus: Corpus, prepared: Prepared, features: Features, settings: Settings
) -> tuple[Card, Arrays]:
    problem, shares, sections = prepared.problem, shares_of(corpus), sets_of(settings.features)
    subjects, codes = np.unique(problem.subjects, return_inverse=True)
    measured = {modality: _measure(share.corpus) for modality, share in shares.items()}
    set_cards, arrays = {}, {}
    for name, own, rows in each_set(features):
        modality = (sections[name] if name else settings.features)["modality"]
        source, (lengths, rate) = shares[modality].corpus.source, measured[modality]
        lengths = [own.seconds] if own.seconds else lengths
        set_cards[name] = set_card = FeatureSetCard(
            modality=modality,
            names=own.names,
            shape=list(own.values.shape[1:]),
            channels=[replace(own, hum=not corpus.simulated) for own in source.channels]
            if isinstance(source, Signals)
            else [],
            seconds=tuple(np.quantile(lengths, [0, 0.5, 1]).tolist()) if lengths else None,
            sound_rate=rate,
            weights=own.weights,
            fixed_length=bool(own.seconds),
            anti_alias=not settings.removed or settings.removed.anti_alias,
        )
        if not (settings.subject_zscore or settings.baseline):
            arrays[part_name("ranges", name)] = ranges.fit_ranges(own, set_card.channels)
        arrays[part_name("sketches", name)] = people.fit_sketches(own.values, rows, codes)
    # A long file is cut into windows that suit every set.
    whole = max(set_cards.values(), key=lambda own: own.seconds or ()).model_dump()
    whole |= {"names": features.names, "shape": list(features.values.shape[1:])}
    if len({own.modality for own in set_cards.values()}) > 1:
        whole |= {"modality": "several", "channels": [], "seconds": None, "sound_rate": None}
    card = Card(
        **whole,
        sets=set_cards if features.blocks else {},
        classes=problem.task.classes,
        trivial=problem.task.trivial_prediction(problem.targets),
        caveats=prepared.caveats,
        corpus=people.corpus_name(settings.data),
        subjects=subjects.tolist(),
        contents=people.contents_of(corpus, settings.cache_dir),
    )
    return card, nest(**arrays)


def each_set(features: Features) -> Iterator[tuple[str, Features, np.ndarray]]:
    """Each block, with the rows that have it. Features that are not joined have no name."""
    if not features.blocks:
        yield "", features, np.arange(len(features.values))
    for block in features.blocks:
        yield block.name, block_of(features, block), np.flatnonzero(~lacks(features, block))


def part_name(kind: str, of_set: str) -> str:
    """Under which a set's arrays are saved with the final model."""
    return f"{kind}_{of_set}" if of_set else kind


def _measure(corpus: Corpus) -> tuple[list[float], int | None]:
    """Some samples' seconds, and the highest rate among their sounds."""
    source = corpus.source
    lengths: list[float] = []
    rates = []
    if isinstance(source, Signals):
        for recording in source.recordings[:: max(1, len(source.recordings) // _MEASURED)]:
            with suppress(BadSample):
                traces = recording.load().values()
                own = np.min([(t.stops - t.starts) / t.rate for t in traces], axis=0)
                lengths += own.tolist()
            if len(lengths) >= _MEASURED:
                break
    elif isinstance(source, Clips):
        count = _MEASURED if source.modality == "audio" else 2
        for clip in source.clips[:: max(1, len(source.clips) // count)]:
            with suppress(BadSample):
                loaded = clip.load()
                if source.modality == "audio":
                    lengths.append(len(loaded.values) / loaded.rate)
                    rates.append(loaded.rate)
                elif len(times := [frame.time for frame in loaded.frames()]) > 1:
                    lengths.append(np.ptp(times) * len(times) / (len(times) - 1))
    return [length for length in lengths if length > 0], max(rates, default=None)
