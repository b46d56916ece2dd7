"""Reading what a corpus's files hold before it can be listed: in parallel, and only once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.core.cache import Cache
from painnet.core.file_digests import THREADS, file_digests
from painnet.core.storage import Arrays
from painnet.core.threads import map_in_threads
from painnet.corpora.channels import named_channels
from painnet.corpora.corpus import Corpus, LeftOut, Recording, Signals, Trace
from painnet.corpora.faults import SKIP_BAD, BadSamples
from painnet.digests import digest
from painnet.errors import BadSample, PainnetError, listed


@dataclass(frozen=True)
class Inspected:
    paths: list[str]
    digest: str  # of the files' contents
    facts: Arrays


@dataclass
class Inventory:
    """Collects a reader's samples and recordings, and what it leaves out."""

    cache_dir: str | None
    skip_bad: bool
    samples: list[dict[str, Any]] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

    def inspect(
        self, unit: str, groups: Mapping[str, list[str]], facts_of: Callable[[list[str]], Arrays]
    ) -> dict[str, Inspected]:
        """Facts of each named group of files. All bad groups are reported together, or skipped."""
        paths = [path for group in groups.values() for path in group]
        contents = dict(zip(paths, file_digests(paths, self.cache_dir), strict=True))
        cache = Cache(self.cache_dir, [facts_of.__module__, facts_of.__name__])

        def attempt(group: list[str]) -> Inspected | BadSample:
            content = digest([contents[path] for path in group])
            try:
                return Inspected(group, content, cache.fetch(content, lambda: facts_of(group)))
            except BadSample as fault:
                return fault

        done = dict(zip(groups, map_in_threads(attempt, groups.values(), THREADS), strict=True))
        self.refuse(unit, {n: str(o) for n, o in done.items() if isinstance(o, BadSample)})
        return {name: outcome for name, outcome in done.items() if isinstance(outcome, Inspected)}

    def refuse(self, unit: str, faults: Mapping[str, str]) -> None:
        if faults and not self.skip_bad:
            raise BadSamples(list(faults.values()), SKIP_BAD)
        for name in faults:
            self.leave_out(unit, name, "a file is missing or cannot be read")

    def leave_out(self, unit: str, name: str, reason: str) -> None:
        self.left_out.append(LeftOut(unit, name, reason))

    def add(
        self,
        samples: list[dict[str, Any]],
        content: str,
        load: Callable[[], dict[str, Trace]],
        paths: Sequence[str | Path],
    ) -> None:
        if samples:
            rows = len(self.samples) + np.arange(len(samples))
            self.recordings.append(Recording(rows, content, load, _as_paths(tuple(paths))))
            self.samples += samples

    def corpus(self, root: str, channels: Sequence[str], rate: float) -> Corpus:
        if not self.samples:
            reasons = (
                listed(sorted({item.reason for item in self.left_out})) or "no event was found"
            )
            raise PainnetError(f"data.root={root} has no usable sample: {reasons}.")
        signals = Signals(named_channels(dict.fromkeys(channels, rate)), self.recordings)
        return Corpus(pd.DataFrame(self.samples), signals, self.left_out)


@lru_cache(maxsize=1)
def _as_paths(paths: tuple[str | Path, ...]) -> tuple[Path, ...]:
    """Many recordings in a row come from the same files."""
    return tuple(map(Path, paths))


def lone_window(channels: Mapping[str, np.ndarray], rate: float) -> dict[str, Trace]:
    """A window that came without its surroundings, so that no shift or filter reaches another."""
    return {
        name: Trace(_with_gaps(values), rate, np.zeros(1, np.int64), np.array([len(values)]))
        for name, values in channels.items()
    }


def _with_gaps(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float64)
    values[np.isinf(values)] = np.nan
    return values
