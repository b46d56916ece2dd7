"""Cutting and filtering a corpus's windows, and describing them in cached, parallel parts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from painnet.core.caveats import Caveat, CaveatKind
from painnet.core.storage import Arrays
from painnet.core.threads import map_in_threads, workers_for_files
from painnet.corpora.corpus import Channel, Corpus, Recording, Signals, Trace
from painnet.corpora.faults import SKIP_BAD, faults_at_once
from painnet.errors import BadSample, PainnetError
from painnet.features.extraction import Extraction, Features
from painnet.features.filters import Filter, bridge_gaps, hold_over_gaps
from painnet.features.hum import without_hum

FilterOver = Literal["window", "past", "recording"]
_Shape = tuple[tuple[float, int], ...]  # each channel's rate and length
_Batch = tuple[np.ndarray, list[float], list[np.ndarray], bool]  # positions, rates, cuts, filtered

MOST_WINDOW_POINTS = 20_000_000  # over all channels: an hour of five channels at 1 kHz
_WINDOWS_IN_PART = 256
_POINTS_IN_BATCH = 1_000_000
_MOST_MISSING = 0.5
_OUTSIDE = -1.0  # stands for the missing share of a window that its recording does not contain
_TOO_SHORT = -2.0


@dataclass(frozen=True)
class Windows:
    """Filtered windows of one channel, of one rate and length."""

    channel: Channel
    values: np.ndarray  # (windows, time), finite
    rate: float
    absent: np.ndarray  # the windows that were mostly missing


Describe = Callable[[Sequence[Windows]], np.ndarray]


class UnequalLengthsError(PainnetError):
    """Windows whose descriptions cannot be stacked until they are cut to one length."""


@dataclass(frozen=True)
class WindowReader:
    """Applies `describe`, which gives one row for each window, to a whole corpus."""

    channels: list[Channel]
    filters: dict[str, Filter]
    filter_over: FilterOver
    describe: Describe
    seconds: float | None = None  # keep this much of each window, and leave out shorter ones

    def extract(self, corpus: Corpus, extraction: Extraction, names: list[str]) -> Features:
        count = len(corpus.samples)
        missing = np.full((count, len(self.channels)), _OUTSIDE)
        values = None
        unreadable: dict[int, str] = {}
        step = ["Features", self.seconds]
        for rows, described in _fetch_parts(corpus, extraction, step, self._describe_part):
            if isinstance(described, str):
                unreadable |= dict.fromkeys(rows.tolist(), described)
                continue
            missing[rows] = described["missing"]
            if "values" in described:
                values = _place(values, count, rows, described["values"])
        if values is None:
            raise PainnetError(
                next(iter(unreadable.values()), None)
                or "No window lies inside its recording. Check data.shift and data.seconds."
            )
        features = self._with_findings(Features(values, names), missing)
        return replace(features, unusable=features.unusable | unreadable)

    def _describe_part(self, part: list[Recording]) -> Arrays:
        count = sum(len(recording.rows) for recording in part)
        missing = np.full((count, len(self.channels)), _OUTSIDE)
        values = None
        for positions, rates, cuts, filtered in self._batches(part, missing):
            windows = []
            for index, (channel, rate, cut) in enumerate(
                zip(self.channels, rates, cuts, strict=True)
            ):
                if not filtered:
                    cut = self._filter(channel, cut, rate)
                absent = missing[positions, index] > _MOST_MISSING
                windows.append(Windows(channel, cut, rate, absent))
            values = _place(values, count, positions, self.describe(windows))
        return {"missing": missing} | ({} if values is None else {"values": values})

    def _batches(self, part: list[Recording], missing: np.ndarray) -> Iterator[_Batch]:
        """Group a part's windows by shape, and note in `missing` how much of each is a gap."""
        waiting: dict[tuple[_Shape, bool], list[tuple[int, list[np.ndarray]]]] = defaultdict(list)

        def batch(shape: _Shape, filtered: bool) -> _Batch:
            positions, cuts = zip(*waiting.pop((shape, filtered)), strict=True)
            stacked = [np.stack(channel) for channel in zip(*cuts, strict=True)]
            return np.array(positions), [rate for rate, _ in shape], stacked, filtered

        position = -1
        for recording in part:
            loaded = recording.load()
            traces = [loaded[channel.name] for channel in self.channels]
            filtered = not self._filters_in_batches(traces)
            sources = [
                self._filtered_whole(channel, trace) if filtered else trace.values
                for channel, trace in zip(self.channels, traces, strict=True)
            ]
            for window in range(len(recording.rows)):
                position += 1
                spans = [slice(t.starts[window], t.stops[window]) for t in traces]
                if not all(map(_is_inside, traces, spans)):
                    continue
                if self.seconds is not None:
                    spans = list(map(partial(_first_seconds, self.seconds), traces, spans))
                    if not all(span.stop for span in spans):
                        missing[position] = _TOO_SHORT
                        continue
                pairs = list(zip(traces, spans, strict=True))
                shape = tuple((t.rate, int(s.stop - s.start)) for t, s in pairs)
                points = sum(length for _, length in shape)
                if points > MOST_WINDOW_POINTS:
                    raise PainnetError(
                        f"A window has {points:,} points, and the limit is "
                        f"{MOST_WINDOW_POINTS:,}. Cut it with start and end, or data.seconds."
                    )
                missing[position] = [_missing_share(t.values[s]) for t, s in pairs]
                cuts = [source[s].copy() for source, s in zip(sources, spans, strict=True)]
                waiting[shape, filtered].append((position, cuts))
                if len(waiting[shape, filtered]) * points >= _POINTS_IN_BATCH:
                    yield batch(shape, filtered)
        for key in list(waiting):
            yield batch(*key)

    def _filters_in_batches(self, traces: list[Trace]) -> bool:
        """Also for a recording that is one whole window, since many filter faster together."""
        if self.filter_over == "recording" and self.seconds is None:
            return all((*t.starts, *t.stops) == (0, len(t.values)) for t in traces)
        return self.filter_over == "window"

    def _filtered_whole(self, channel: Channel, trace: Trace) -> np.ndarray:
        if self.filter_over == "past":
            chosen = self.filters.get(channel.kind, Filter())
            return chosen.apply(hold_over_gaps(trace.values), trace.rate, causal=True)
        return self._filter(channel, trace.values[None].copy(), trace.rate)[0]

    def _filter(self, channel: Channel, values: np.ndarray, rate: float) -> np.ndarray:
        values = without_hum(bridge_gaps(values), rate) if channel.hum else bridge_gaps(values)
        return self.filters.get(channel.kind, Filter()).apply(values, rate)

    def _with_findings(self, features: Features, missing: np.ndarray) -> Features:
        outside = (missing == _OUTSIDE).all(axis=1)
        empty = (missing > _MOST_MISSING).all(axis=1)
        unusable = dict.fromkeys(
            np.flatnonzero(outside).tolist(),
            "its window is under two points long, or reaches outside the recording",
        ) | dict.fromkeys(np.flatnonzero(empty).tolist(), "over half of every channel is missing")
        short = np.flatnonzero((missing == _TOO_SHORT).all(axis=1))
        unusable |= dict.fromkeys(short.tolist(), "its window is far shorter than the others")
        notes = []
        for channel, shares in zip(self.channels, missing[~empty].T, strict=True):
            absent = np.count_nonzero(shares > _MOST_MISSING)
            if bridged := np.count_nonzero(shares > 0) - absent:
                notes.append(f"{channel.name}: gaps were bridged in {bridged:,} windows.")
            if absent:
                notes.append(
                    f"{channel.name}: over half missing, so treated as absent, "
                    f"in {absent:,} windows."
                )
        caveats: list[str] = []
        if self.filter_over == "recording":
            caveats.append(
                Caveat.of(
                    CaveatKind.FILTERS_SEE_AHEAD,
                    "Filters ran over whole recordings, so what followed a window can affect it.",
                )
            )
        return replace(features, unusable=unusable, notes=notes, caveats=caveats)


def channels_of(corpus: Corpus) -> list[Channel]:
    assert isinstance(corpus.source, Signals)
    return corpus.source.channels


def window_seconds(corpus: Corpus, extraction: Extraction) -> np.ndarray:
    """For each usable window, how long its shortest and its longest channel last."""
    names = [channel.name for channel in channels_of(corpus)]

    def measure(part: list[Recording]) -> Arrays:
        extremes = []
        for recording in part:
            loaded = recording.load()
            traces = [loaded[name] for name in names]
            for window in range(len(recording.rows)):
                spans = [slice(t.starts[window], t.stops[window]) for t in traces]
                if all(map(_is_inside, traces, spans)):
                    each = [(s.stop - s.start) / t.rate for t, s in zip(traces, spans, strict=True)]
                    extremes.append((min(each), max(each)))
        return {"seconds": np.reshape(extremes, (-1, 2))}

    measured = _fetch_parts(corpus, extraction, ["Lengths"], measure)
    return np.concatenate([part["seconds"] for _, part in measured if not isinstance(part, str)])


def _fetch_parts(
    corpus: Corpus,
    extraction: Extraction,
    step: Sequence[object],
    compute: Callable[[list[Recording]], Arrays],
) -> Iterator[tuple[np.ndarray, Arrays | str]]:
    """Each part's rows, with its arrays or why it cannot be read. `step` starts with a title."""
    channels = [vars(channel) for channel in channels_of(corpus)]

    def fetch(part: list[Recording]) -> list[tuple[np.ndarray, Arrays | str]]:
        rows = np.concatenate([recording.rows for recording in part])
        try:
            content = [step, channels, [recording.digest for recording in part]]
            return [(rows, extraction.cache.fetch(content, lambda: compute(part)))]
        except BadSample as error:
            return [(rows, str(error))] if len(part) == 1 else [fetch([one])[0] for one in part]

    faults, parts = [], list(_parts(corpus))
    workers = workers_for_files(extraction.workers, (part[0].files for part in parts))
    with extraction.reporter.progress(str(step[0]), len(corpus.samples)) as advance:
        for outcomes in map_in_threads(fetch, parts, workers):
            for rows, outcome in outcomes:
                if isinstance(outcome, str):
                    faults.append(outcome)
                yield rows, outcome
                advance(len(rows))
        if faults and not extraction.skip_bad:
            raise PainnetError(faults_at_once(list(dict.fromkeys(faults)), SKIP_BAD))


def _missing_share(values: np.ndarray) -> float:
    return 1 - np.count_nonzero(np.isfinite(values)) / len(values)


def _is_inside(trace: Trace, span: slice) -> bool:
    return bool(0 <= span.start < span.stop - 1 < len(trace.values))


def _first_seconds(seconds: float, trace: Trace, span: slice) -> slice:
    """The start of a span, or an empty one if it is too short."""
    stop = span.start + max(2, round(seconds * trace.rate))
    return slice(span.start, stop) if stop <= span.stop else slice(0, 0)


def _parts(corpus: Corpus) -> Iterator[list[Recording]]:
    """Recordings of one person, so that adding a person leaves the others' cache entries valid."""
    assert isinstance(corpus.source, Signals)
    subjects = corpus.samples["subject"].to_numpy()
    by_subject = defaultdict(list)
    for recording in corpus.source.recordings:
        by_subject[subjects[recording.rows[0]]].append(recording)
    for recordings in by_subject.values():
        part: list[Recording] = []
        windows = 0
        for recording in recordings:
            if windows >= _WINDOWS_IN_PART:
                yield part
                part, windows = [], 0
            part.append(recording)
            windows += len(recording.rows)
        yield part


def _place(into: np.ndarray | None, count: int, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    if into is None:
        into = np.zeros((count, *values.shape[1:]), values.dtype)
    common_length([into.shape[-1], values.shape[-1]])
    into[rows] = values
    return into


def common_length(lengths: Sequence[int], slack: float = 0) -> int:
    """The shortest of lengths that differ by no more than `slack`."""
    shortest, longest = min(lengths), max(lengths)
    if longest - shortest > slack:
        raise UnequalLengthsError(
            f"Windows must be equally long, but these have {shortest:,} to {longest:,} points. "
            "Set data.seconds to the length to use."
        )
    return shortest
