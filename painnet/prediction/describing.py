"""New data's features, made as they were in training: by one feature set, or by several joined."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from painnet.config.settings import Section, bind
from painnet.core.cache import Cache
from painnet.core.storage import Arrays
from painnet.corpora.corpus import Corpus, modality_of, shares_of
from painnet.errors import NothingUsable, PainnetError, listed
from painnet.features.extraction import Extraction, Features
from painnet.features.joined import Piece, join
from painnet.prediction.card import FeatureSetCard
from painnet.prediction.conforming import Conformer
from painnet.prediction.flags import FlagKind, Flags, flagged, merged
from painnet.prediction.ranges import far_outside

_BAND = re.compile(r"@(\d+)Hz$")
_SHORT = "shorter than the training windows"


@dataclass(frozen=True)
class Described:
    """Samples with their features. `flags` says which rows are doubtful, and why."""

    samples: pd.DataFrame
    features: Features
    flags: Flags
    notes: list[str]


class Describer:
    """One feature set. `key` is where its section lies among the settings."""

    def __init__(
        self,
        key: str,
        section: Section,
        set_card: FeatureSetCard,
        ranges: Arrays,
        cache: Cache | None = None,
        channels: dict[str, str] | None = None,
    ) -> None:
        """`channels` gives the data's names for the model's channels, where they differ."""
        self._cache, self._channels = cache, channels or {}
        self.key, self.set_card, self._ranges = key, set_card, ranges
        self.section = section | _band(section, set_card)
        self._extract = bind(key, self.section)

    def __call__(self, corpus: Corpus, extraction: Extraction) -> Described:
        set_card, conform = self.set_card, Conformer(self.set_card, self.section, self._channels)
        extraction = replace(extraction, cache=self._cache or extraction.cache)
        conformed = conform(corpus)
        try:
            features = self._as_trained(self._extract(conformed, extraction))
        except PainnetError:
            if set_card.seconds and len(conform.too_short) == len(corpus.samples):
                raise NothingUsable(
                    f"The model takes windows of {set_card.seconds[1]:.4g} s, and these are "
                    "shorter.",
                    _SHORT,
                ) from None
            raise
        short = dict.fromkeys(conform.too_short, _SHORT)
        features = replace(features, unusable=features.unusable | short)
        far = far_outside(features, set_card.channels, set_card.modality, self._ranges)
        flags = merged(flagged(FlagKind.UNLIKE, conform.flags), flagged(FlagKind.FAR, far))
        return Described(corpus.samples, features, flags, [*conform.notes])

    def nothing(self, count: int, reason: str) -> Features:
        values = np.full((count, *self.set_card.shape), np.nan)
        return Features(values, self.set_card.names, unusable=dict.fromkeys(range(count), reason))

    def _as_trained(self, features: Features) -> Features:
        set_card, values = self.set_card, features.values
        if set_card.weights not in (None, features.weights):
            raise PainnetError(
                f"The pretrained weights under {self.key} are not those that the model was trained "
                "with. Fetch the earlier revision and name its file, or train the model again."
            )
        if set_card.channels and values.ndim == 3 and self.section.get("form") == "windows":
            # Rounding at another rate may have lost or gained a point.
            values = values.take(np.arange(set_card.shape[-1]), axis=2, mode="clip")
        # The band is set, so the names no longer say it.
        known = set_card.names, [_BAND.sub("", name) for name in set_card.names]
        if features.names not in known or list(values.shape[1:]) != set_card.shape:
            changed = sorted(set(features.names) ^ set(set_card.names))
            raise PainnetError(
                f"The features are not those that the model was trained on "
                f"({listed(changed) or 'their shape differs'}). Train it again with this painnet."
            )
        return replace(features, values=values)


def describe_joined(
    sets: dict[str, Describer], corpus: Corpus, extraction: Extraction
) -> Described:
    """A sample that lacks a set is flagged, and predicted from the others."""
    shares, taken = shares_of(corpus), [own.set_card.modality for own in sets.values()]
    if not shares.keys() & taken:
        raise PainnetError(
            f"The model takes {listed(dict.fromkeys(taken))} data, but this is "
            f"{modality_of(corpus)} data."
        )
    pieces, flags, notes = {}, [], []
    for name, describe in sets.items():
        modality = describe.set_card.modality
        if modality not in shares:
            pieces[name] = Piece(describe.nothing(0, ""), np.empty(0, int))
            continue
        own, rows = shares[modality]
        try:
            part = describe(own, extraction)
        except NothingUsable as error:
            if len(sets) == 1:
                raise
            part = Described(own.samples, describe.nothing(len(rows), error.reason), {}, [])
        pieces[name] = Piece(replace(part.features, names=describe.set_card.names), rows)
        flags.append({int(rows[row]): flag for row, flag in part.flags.items()})
        notes += part.notes
    sections = {name: own.section for name, own in sets.items()}
    features = join(pieces, len(corpus.samples), list(sets), sections)
    return Described(corpus.samples, features, merged(*flags), list(dict.fromkeys(notes)))


def flags_with_gaps(part: Described) -> Flags:
    gaps = [
        {row: f"predicted without {name} ({why})" for row, why in reasons.items()}
        for name, reasons in part.features.gaps.items()
    ]
    return merged(*(flagged(FlagKind.LACKING, own) for own in gaps), part.flags)


def concatenated(parts: list[Described]) -> Described:
    firsts = np.cumsum([0, *(len(part.samples) for part in parts[:-1])]).tolist()

    def moved[Said](of_part: Callable[[Described], dict[int, Said]]) -> dict[int, Said]:
        placed = zip(firsts, parts, strict=True)
        return {at + row: text for at, part in placed for row, text in of_part(part).items()}

    features = replace(
        parts[0].features,
        values=np.concatenate([part.features.values for part in parts]),
        unusable=moved(lambda part: part.features.unusable),
        gaps={},
    )
    samples = pd.concat([part.samples for part in parts], ignore_index=True)
    return Described(samples, features, moved(flags_with_gaps), [])


class NoCache(Cache):
    """New data is seen once. Only the pictures for a fine-tuned backbone are read back."""

    def __init__(self, keeps: bool = False) -> None:
        self._kept: dict[object, Arrays] | None = {} if keeps else None

    def for_step(self, recipe: object) -> Cache:
        return NoCache(keeps=recipe == "pictures")

    def fetch(self, content: object, compute: Callable[[], Arrays]) -> Arrays:
        if self._kept is None:
            return compute()
        if content not in self._kept:
            self._kept[content] = compute()
        return self._kept[content]

    def require_room(self, needed: float, work: str) -> None:
        pass

    def remove_abandoned_writes(self) -> None:
        pass


def _band(section: Section, set_card: FeatureSetCard) -> Section:
    """Left to itself, a sound's feature set would choose its band by the new clips."""
    if set_card.modality != "audio" or section.get("rate", 0) is not None:
        return {}
    from painnet.features.audio.voice import USUAL_RATE

    lowered = _BAND.search(set_card.names[0])
    return {"rate": int(lowered[1]) if lowered else USUAL_RATE}
