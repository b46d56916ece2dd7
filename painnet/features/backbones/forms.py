"""What clips of pictures become: embedding sequences, a table, or input for fine-tuning."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from painnet.config.settings import Checked
from painnet.errors import PainnetError
from painnet.features.backbones.augmentation import augmented_views
from painnet.features.backbones.backbone import Backbone, weights_file
from painnet.features.backbones.embedding import Embedder
from painnet.features.backbones.picture_store import PictureStore
from painnet.features.backbones.tuning import Tunable
from painnet.features.column_groups import by_summary
from painnet.features.extraction import Extraction, Features

Steps = Annotated[int, Field(ge=1, le=1000)]
Summaries = Annotated[list[Literal["mean", "max", "min", "std"]], Field(min_length=1)]
# From a clip's uint8 (steps, channels, height, width) to its row of `Features.values`.
RowOf = Callable[[np.ndarray], np.ndarray]
# Applies that to each clip of a corpus.
Gather = Callable[[RowOf], Features]


class BackboneSettings(Checked):
    """The settings that spectrograms and face frames share."""

    backbone: str
    weights: str | None = None
    size: Annotated[int, Field(ge=32, le=1024)] | None = None
    tune_blocks: Annotated[int, Field(ge=0)] = 0
    tune_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    augment: bool = False
    views: Annotated[int, Field(ge=1, le=32)] = 4
    summaries: Summaries | None = None

    def tunable(self) -> Tunable:
        backbone = Backbone(self.backbone, weights_file(self.weights), self.size)
        return Tunable(backbone, self.tune_blocks, self.tune_rate)


@dataclass(frozen=True, kw_only=True)
class Pictures(Features):
    """`values` holds each sample's key to `store`."""

    store: PictureStore
    settings: BackboneSettings


def as_features(gather: Gather, extraction: Extraction, settings: BackboneSettings) -> Features:
    if settings.summaries and (settings.tune_blocks or settings.augment):
        raise PainnetError(
            "A table of embeddings is neither fine-tuned nor augmented. Use model=vgg16_bilstm."
        )
    embed = Embedder(extraction, settings.backbone, settings.weights, settings.size)
    # Augmentation draws from a generator that all threads share.
    with taking_turns(gather, settings.augment or not embed.on_gpu) as in_turn:
        if settings.tune_blocks:
            features = _for_tuning(in_turn, PictureStore(extraction.cache), settings)
        elif settings.summaries:
            features = _table(in_turn, embed, list(dict.fromkeys(settings.summaries)))
        else:
            features = _sequences(in_turn, embed, settings.views if settings.augment else 0)
    return replace(features, weights=embed.weights)


@contextmanager
def taking_turns(gather: Gather, needed: bool) -> Iterator[Gather]:
    """Clips are decoded in many threads, but on a CPU the backbone fills every core itself."""
    with ThreadPoolExecutor(1) as turns:

        def in_turn(row_of: RowOf) -> Features:
            return gather(lambda clip: turns.submit(row_of, clip).result())

        yield in_turn if needed else gather


def _table(gather: Gather, embed: Embedder, summaries: Sequence[str]) -> Features:
    def summarise(clip: np.ndarray) -> np.ndarray:
        steps = embed(clip).astype(float)
        return np.concatenate([getattr(steps, summary)(axis=0) for summary in summaries])

    features = gather(summarise)
    units = _units(features.values.shape[1] // len(summaries))
    names = [f"{unit}_{name}" for name in summaries for unit in units]
    return replace(features, names=names, grouping=by_summary)


def _sequences(gather: Gather, embed: Embedder, views: int) -> Features:
    def with_views(clip: np.ndarray) -> np.ndarray:
        return np.stack([embed(view) for view in (clip, *augmented_views(clip, views))])

    features = gather(with_views if views else embed)
    names = _units(features.values.shape[-1])
    return replace(features, names=names, sequence="views" if views else "embeddings")


def _for_tuning(gather: Gather, store: PictureStore, settings: BackboneSettings) -> Features:
    settings.tunable()  # fails now, if it is going to, and not after every clip has been read
    features = replace(gather(store.add), sequence="pictures")
    return Pictures(**vars(features), store=store, settings=settings)


def _units(count: int) -> list[str]:
    return [f"unit{number}" for number in range(count)]
