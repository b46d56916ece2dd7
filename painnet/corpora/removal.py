"""A corpus without what the checks found could give its labels away."""

from dataclasses import replace
from functools import partial

import numpy as np

from painnet.config.settings import Removals
from painnet.corpora.corpus import (
    Corpus,
    LeftOut,
    Modalities,
    Recording,
    Share,
    Signals,
    Table,
    Trace,
    shares_of,
)
from painnet.corpora.rates import at_rate
from painnet.corpora.selection import only, with_bounds
from painnet.digests import digest


def without(corpus: Corpus, removals: Removals, windows_alone: bool) -> Corpus:
    """Columns that go stay as metadata. `windows_alone`: nothing outside a window is used."""
    samples, shares = corpus.samples.copy(), {}
    for modality, (own, rows) in shares_of(corpus).items():
        source = own.source
        if isinstance(source, Signals):
            source = _signals(source, removals, windows_alone)
        elif isinstance(source, Table) and removals.columns:
            gone = np.isin(source.names, list(removals.columns))
            for column in np.flatnonzero(gone):
                samples.loc[rows, source.names[column]] = source.values[:, column]
            names = [name for name in source.names if name not in removals.columns]
            source = Table(names, source.values[:, ~gone])
        shares[modality] = Share(replace(own, source=source), rows)
    whole = Modalities(shares) if isinstance(corpus.source, Modalities) else source
    left_out = [
        LeftOut(unit, name, f"it is {kind}")
        for unit, kinds in (("channel", removals.channels), ("column", removals.columns))
        for name, kind in kinds.items()
    ]
    keep = np.ones(len(samples), bool)
    for why, gone_rows in removals.samples.items():
        keep[gone_rows] = False
        left_out += [LeftOut("sample", name, why) for name in samples["sample"][gone_rows]]
    lost = sorted(set(samples["subject"]) - set(samples["subject"][keep]))
    left_out += [LeftOut("subject", name, "none of their samples is usable") for name in lost]
    samples = with_bounds(samples, 0, removals.seconds)
    corpus = replace(corpus, samples=samples, source=whole, left_out=corpus.left_out + left_out)
    return only(corpus, keep)


def _signals(signals: Signals, removals: Removals, windows_alone: bool) -> Signals:
    changes = removals.model_dump(exclude={"columns", "samples", "hum"})
    changes |= {"hum": removals.hum} if removals.hum else {}
    if changes == Removals().model_dump(exclude={"columns", "samples", "hum"}):
        return signals
    channels = [
        replace(
            channel,
            rate=removals.rates.get(channel.name, channel.rate),
            hum=channel.name in removals.hum,
        )
        for channel in signals.channels
        if channel.name not in removals.channels
    ]
    recordings = [
        replace(
            recording,
            digest=digest(recording.digest, changes, windows_alone),
            load=partial(_load, recording, removals, windows_alone),
        )
        for recording in signals.recordings
    ]
    return Signals(channels, recordings)


def _load(recording: Recording, removals: Removals, windows_alone: bool) -> dict[str, Trace]:
    traces = {}
    for name, trace in recording.load().items():
        if name in removals.channels:
            continue
        trace = _cut(trace, removals.seconds)  # first, or a filter's edge would show the length
        if name in removals.rates:
            trace = at_rate(trace, removals.rates[name], windows_alone, removals.anti_alias)
            trace = _cut(trace, removals.seconds)
        traces[name] = trace
    return traces


def _cut(trace: Trace, seconds: float | None) -> Trace:
    """A window that reaches outside its recording stays so, and is left out as before."""
    if seconds is None:
        return trace
    stops = np.minimum(trace.stops, trace.starts + int(seconds * trace.rate + 0.01))
    return replace(trace, stops=np.where(trace.stops > len(trace.values), trace.stops, stops))
