"""Which of a person's samples serve as their baseline. Those are never trained on or scored."""

import numpy as np
import pandas as pd

from painnet.config.settings import Settings
from painnet.corpora.corpus import Corpus
from painnet.corpora.selection import with_labels
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.features.joined import lacks
from painnet.protocol.task import Task, task_kind

SERVES = "it serves as its person's baseline"
_SHARE, _MOST = 0.25, 10


def baseline_labels(settings: Settings) -> list[str]:
    labels = [settings.baseline] if isinstance(settings.baseline, str) else settings.baseline
    if labels and settings.subject_zscore:
        raise PainnetError("baseline and subject_zscore both scale each person. Keep one.")
    return labels or []


def serves_only_as_baseline(corpus: Corpus, settings: Settings) -> np.ndarray:
    """A word such as `rest` cannot be scored where the other labels are numbers to predict."""
    labels = corpus.samples["label"]
    marked = with_labels(corpus, baseline_labels(settings), "baseline")
    words = marked & pd.to_numeric(labels, errors="coerce").isna().to_numpy()
    others = labels[~words]
    if (
        words.any()
        and others.nunique() > 1
        and Task.of(others, task_kind(settings)).classes is None
    ):
        return words
    return np.zeros(len(labels), bool)


def draw_baseline(
    samples: pd.DataFrame, marked: np.ndarray, scored: np.ndarray, features: Features, seed: int
) -> np.ndarray:
    """Of the `marked` samples, all that are not `scored`, and of a person's others a quarter.

    The draw goes by the seed and the samples' names, so nobody's depends on anyone else's data.
    """
    marked = marked.copy()
    marked[list(features.unusable)] = False
    serving, candidates = marked & ~scored, np.flatnonzero(marked & scored)
    # Samples with every modality come first, since a block needs a baseline of its own.
    gaps = sum((lacks(features, block) for block in features.blocks), np.zeros(len(samples)))
    names = samples["sample"].to_numpy()
    for places in samples.iloc[candidates].groupby("subject").indices.values():
        own = sorted(candidates[places], key=lambda row: (gaps[row], digest(seed, names[row])))
        serving[own[: min(max(int(_SHARE * len(own)), 1), _MOST)]] = True
    return np.flatnonzero(serving)
