"""The contract of a feature set: `extract(corpus, extraction, **settings) -> Features`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np

from painnet.config.settings import Machine
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.core.threads import count_cores

WindowScaling = Literal["amplitude", "window", "range", "paper"]
# A sample is (steps, width); (views, steps, width), where training draws a view; or a clip's key.
SequenceKind = Literal["embeddings", "views", "pictures"]
Membership = tuple[str, str, int]  # a level such as `channel`, a group at that level, and a column
Grouping = Callable[[Sequence[str]], Iterator[Membership]]  # of a table's names, or some of them


@dataclass(frozen=True)
class Extraction:
    """What the study lends to a feature set."""

    cache: Cache
    reporter: Reporter
    workers: int
    device: str  # as the user set it
    skip_bad: bool  # whether to leave out a sample that cannot be read
    half_precision: bool = False  # whether a frozen network may use it, on a GPU

    @classmethod
    def on(cls, machine: Machine, cache: Cache, reporter: Reporter, skip_bad: bool) -> Self:
        workers, device = count_cores(machine.workers), machine.first_device
        return cls(cache, reporter, workers, device, skip_bad, machine.half_embeddings)


@dataclass(frozen=True)
class Block:
    """The columns of a joined table that one feature set gave. All NaN where a sample lacks it."""

    name: str  # of the feature set
    columns: slice
    standardise: bool
    seconds: float | None = None  # as its own `Features` gave it
    grouping: Grouping | None = None
    weights: str | None = None


@dataclass(frozen=True)
class Features:
    """One row for each sample: (samples, columns), or (samples, channels, time) for windows."""

    values: np.ndarray  # a table's are NaN where undefined
    names: list[str]  # of the columns or channels
    window_scaling: WindowScaling = "amplitude"
    rate: float | None = None  # of windows, in Hz
    standardise: bool = True  # false for histograms, whose columns are comparable as they are
    grouping: Grouping | None = None  # which columns belong together
    blocks: list[Block] = field(default_factory=list)  # of a joined table, in column order
    sequence: SequenceKind | None = None  # for what is neither a table nor windows
    seconds: float | None = None  # of each window, where all must be as long; new data is cut alike
    weights: str | None = None  # the digest of a pretrained network's
    unusable: dict[int, str] = field(default_factory=dict)  # rows to leave out, and why
    gaps: dict[str, dict[int, str]] = field(default_factory=dict)  # why rows lack each block
    notes: list[str] = field(default_factory=list)  # what was done to the data
    caveats: list[str] = field(default_factory=list)  # what every result must be shown with
    attachments: dict[str, bytes] = field(default_factory=dict)  # files for the run folder


def empty_rows(table: np.ndarray) -> np.ndarray:
    """Whether each row is all NaN. Its first value clears most rows, so few are read whole."""
    found: np.ndarray = np.isnan(table[:, 0])
    found[found] = [np.isnan(table[row]).all() for row in np.flatnonzero(found)]
    return found
