"""What every reader returns: a table of samples, and lazy access to their recordings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from painnet.digests import digest

MODALITIES = ("signals", "audio", "video", "table")
# Columns of the samples that were cut from a longer recording: its name, and seconds on its clock.
RECORDING, BOUNDS = "recording_file", ("start", "end")


@dataclass(frozen=True)
class LeftOut:
    """Something that a study did not use, and why."""

    unit: str  # such as "sample", "trial", "run", "subject", "column", "fold" or "<set> block"
    name: str
    reason: str  # the same words for the same cause, since reports count by reason


@dataclass(frozen=True)
class Trace:
    """One channel of a recording, evenly sampled, and where its windows lie."""

    values: np.ndarray  # float64; NaN where missing
    rate: float  # Hz
    starts: np.ndarray  # the first index of each window
    stops: np.ndarray  # one past the last


@dataclass(frozen=True)
class Recording:
    """Channels of one person that are loaded together. Window i is sample `rows[i]`."""

    rows: np.ndarray
    digest: str  # changes whenever `load` would return something else
    load: Callable[[], dict[str, Trace]]
    files: tuple[Path, ...] = ()  # where it comes from, for messages


@dataclass(frozen=True)
class Channel:
    name: str
    kind: str  # a member of `painnet.formats.channel_kinds.KINDS`
    rate: float  # Hz, in the first recording; others may differ
    unit: str = ""  # where the files state one
    hum: bool = False  # whether mains hum is taken out of the windows that have it


@dataclass(frozen=True)
class Signals:
    """Recordings that all have these channels. Each sample lies in exactly one."""

    channels: list[Channel]
    recordings: list[Recording]

    def fingerprint(self) -> str:
        return digest(
            [(channel.name, channel.kind) for channel in self.channels],
            [(recording.digest, recording.rows.tolist()) for recording in self.recordings],
        )


@dataclass(frozen=True)
class Table:
    """Ready-made features, one row for each sample."""

    names: list[str]
    values: np.ndarray  # float64; NaN where missing

    def fingerprint(self) -> str:
        return digest(self.names, self.values)


@dataclass(frozen=True)
class Excerpt:
    """Where a clip lies, in seconds. NaN stands for its file's own start or end."""

    path: Path
    start: float
    end: float


@dataclass(frozen=True)
class Clip:
    """One sample's sound or video."""

    digest: str  # changes whenever `load` would return something else
    load: Callable[[], Any]  # a `Sound` or a `Video`; raises `BadSample`, naming a bad file
    excerpt: Excerpt | None = None  # lets the checks go by the file, without decoding it


@dataclass(frozen=True)
class Clips:
    """One clip for each sample."""

    modality: Literal["audio", "video"]
    clips: list[Clip]

    def fingerprint(self) -> str:
        return digest(self.modality, [clip.digest for clip in self.clips])


class Share(NamedTuple):
    """One modality's own corpus. Its sample i is sample `rows[i]` of the whole."""

    corpus: "Corpus"
    rows: np.ndarray


@dataclass(frozen=True)
class Modalities:
    """Several modalities of the same events. Each sample has at least one."""

    shares: dict[str, Share]

    def fingerprint(self) -> str:
        return digest({name: share.corpus.fingerprint() for name, share in self.shares.items()})


@dataclass(frozen=True)
class Corpus:
    """Labelled samples of several people. A reader gives the one modality that it is asked for.

    `samples` is indexed 0, 1, 2… and has the text columns `sample` (unique), `subject` and
    `label`. Any other column is metadata, never a feature.
    """

    samples: pd.DataFrame
    source: Signals | Table | Clips | Modalities
    left_out: list[LeftOut] = field(default_factory=list)
    simulated: bool = False
    numbers: dict[str, str] = field(default_factory=dict)  # what labels stand for in regression

    def fingerprint(self) -> str:
        columns = [self.samples[name].tolist() for name in ("sample", "subject", "label")]
        return digest(columns, self.source.fingerprint())

    def relabelled(self, labels: Mapping[str, str]) -> "Corpus":
        source, samples = self.source, self.samples
        if isinstance(source, Modalities):
            own = source.shares.items()
            source = Modalities({n: Share(s.corpus.relabelled(labels), s.rows) for n, s in own})
        renamed = samples["label"].replace(dict(labels))
        return replace(self, samples=samples.assign(label=renamed), source=source)


def shares_of(corpus: Corpus) -> dict[str, Share]:
    """Each modality's own corpus, whether there is one or several."""
    if isinstance(corpus.source, Modalities):
        return corpus.source.shares
    return {modality_of(corpus): Share(corpus, np.arange(len(corpus.samples)))}


def modality_of(corpus: Corpus) -> str:
    source = corpus.source
    if isinstance(source, Clips):
        return source.modality
    return {Signals: "signals", Table: "table", Modalities: "several"}[type(source)]


def places_of(samples: pd.DataFrame) -> pd.DataFrame:
    """Where the samples lie, as every output gives it. No columns if they are whole files."""
    return samples[[name for name in (RECORDING, *BOUNDS) if name in samples]]
