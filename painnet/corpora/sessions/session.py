"""A session: the files of one person that were recorded side by side, and a span of them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from painnet.core.file_digests import digests_by_path
from painnet.digests import digest
from painnet.formats.signals import files_of
from painnet.formats.signals.contents import DATED


class Source(NamedTuple):
    modality: str
    device: str  # its name, for signals
    path: Path  # a file, or a device's folder
    offset: float = 0.0  # seconds to add to its clock


@dataclass(frozen=True)
class Session:
    sources: tuple[Source, ...]
    name: str  # of the recording, for outputs
    place: str  # where it is listed, for messages
    start: float = math.nan  # NaN for where all its files have begun
    end: float = math.nan  # NaN for where the first ends
    events: Path | None = None  # a table of them
    rating: Source | None = None  # a file of its own

    def of(self, modality: str) -> tuple[Source, ...]:
        return tuple(source for source in self.sources if source.modality == modality)


def clock_shifts(origins: Sequence[float], offsets: Sequence[float], dated: bool) -> np.ndarray:
    """What to add to each file's clock, to have the session's.

    Files in Unix time count from the first of them to start, unless the windows are `dated` too.
    """
    shifts = np.array(offsets, float)
    starts = shifts + origins
    if not dated and (in_unix_time := starts > DATED).any():
        shifts[in_unix_time] -= starts[in_unix_time].min()
    return shifts


class Contents:
    """The files behind each source of signals, and one digest of them all."""

    def __init__(self, paths: Iterable[Path], cache_dir: str | None) -> None:
        self.files = {path: files_of(path) for path in dict.fromkeys(paths)}
        self._of_file = digests_by_path((f for own in self.files.values() for f in own), cache_dir)

    def digest(self, path: Path) -> str:
        files = self.files[path]
        if files == [path]:
            return self._of_file[path]
        return digest([(file.name, self._of_file[file]) for file in files])
