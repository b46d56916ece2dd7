"""Keeping a small corpus in memory, while the checks and each feature set read it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from painnet.corpora.corpus import Corpus, Signals, Trace

_MOST_BYTES = 256 * 2**20
Traces = dict[str, Trace]


class Remembered:
    def __init__(self, corpus: Corpus) -> None:
        self._kept: dict[int, Traces] = {}
        self._room = _MOST_BYTES
        if isinstance(source := corpus.source, Signals):
            recordings = [
                replace(own, load=partial(self._load, place, own.load))
                for place, own in enumerate(source.recordings)
            ]
            corpus = replace(corpus, source=replace(source, recordings=recordings))
        self.corpus = corpus

    def forget(self) -> None:
        self._kept, self._room = {}, 0

    def _load(self, place: int, load: Callable[[], Traces]) -> Traces:
        if (traces := self._kept.get(place)) is None:
            traces = load()
            if (size := sum(own.values.nbytes for own in traces.values())) > self._room:
                return traces
            self._room -= size
            # Copies, since a view would keep its whole file alive.
            self._kept[place] = _copied(traces)
            return traces
        return _copied(traces)  # which its reader may change


def _copied(traces: Traces) -> Traces:
    return {name: replace(own, values=own.values.copy()) for name, own in traces.items()}
