"""Giving new data the channels, columns, rates and window length that a model was trained on."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from painnet.corpora.corpus import (
    Channel,
    Clip,
    Clips,
    Corpus,
    Recording,
    Signals,
    Table,
    Trace,
    modality_of,
)
from painnet.corpora.rates import SAME_RATE, at_rate
from painnet.errors import PainnetError, listed
from painnet.formats.signals.units import factor_between, match_channels, split_unit
from painnet.formats.tables.sheet import folded
from painnet.prediction.card import FeatureSetCard

_SAME_LENGTH = 0.02
_USUAL_BAND = 16_000  # Hz; the feature sets hear no more of a sound unless told to


class Conformer:
    """Loading is lazy, so `flags` and `notes` are complete once the features are."""

    def __init__(
        self, card: FeatureSetCard, features: dict[str, Any], channels: dict[str, str]
    ) -> None:
        self._card, self._names = card, [channels.get(c.name, c.name) for c in card.channels]
        self._fixed_length = card.fixed_length or features.get("form") == "windows"
        self._windows_alone = features.get("filter_over") == "window"
        # Raw windows are evened out afterwards, which a table made from them cannot be.
        self._exact = card.fixed_length and features.get("form") == "table"
        self._exact &= features.get("filter_over", "window") == "window"
        self._band = features.get("rate") or _USUAL_BAND
        self.flags: dict[int, str] = {}
        self.too_short: set[int] = set()
        self.notes: dict[str, None] = {}

    def __call__(self, corpus: Corpus) -> Corpus:
        card, source = self._card, corpus.source
        if (held := modality_of(corpus)) != card.modality:
            raise PainnetError(f"The model takes {card.modality} data, but this is {held} data.")
        if isinstance(source, Table):
            places = matched("column", card.names, source.names)
            return replace(corpus, source=Table(card.names, source.values[:, places]))
        if isinstance(source, Signals):
            places = matched("channel", self._names, [c.name for c in source.channels])
            own = [source.channels[place] for place in places]
            recordings = [replace(r, load=partial(self._load, r, own)) for r in source.recordings]
            return replace(corpus, source=Signals(card.channels, recordings))
        if card.sound_rate is None or not isinstance(source, Clips):
            return corpus
        clips = [replace(c, load=partial(self._hear, c, row)) for row, c in enumerate(source.clips)]
        return replace(corpus, source=Clips("audio", clips))

    def _hear(self, clip: Clip, row: int) -> Any:
        sound, rate = clip.load(), self._card.sound_rate or 0
        if sound.rate < (heard := min(rate, self._band)):
            self.flags[row] = f"recorded at {sound.rate} Hz, but the model hears {heard} Hz"
        # The training sounds had nothing above their own band, though the features listen there.
        if rate < min(sound.rate, self._band):
            self.notes[f"Sound was resampled from {sound.rate} to {rate} Hz."] = None
            return sound.at_rate(rate)
        return sound

    def _load(self, recording: Recording, channels: list[Channel]) -> dict[str, Trace]:
        loaded, traces = recording.load(), {}
        for channel, own in zip(self._card.channels, channels, strict=True):
            trace = self._cut(loaded[own.name], recording.rows)
            unit = channel.unit or split_unit(channel.name)[1]
            if (factor := factor_between(own.unit, unit)) is None:
                raise PainnetError(
                    f"{own.name} is in {own.unit}, but the model knows it in {unit}."
                )
            if factor != 1:
                self.notes[f"{channel.name} was converted from {own.unit} to {unit}."] = None
                trace = replace(trace, values=trace.values * factor)
            if not math.isclose(trace.rate, channel.rate, rel_tol=SAME_RATE):
                note = f"{channel.name} was resampled from {trace.rate:.4g} to {channel.rate:g} Hz."
                self.notes[note] = None
                trace = at_rate(trace, channel.rate, self._windows_alone, self._card.anti_alias)
            if self._exact and self._card.seconds:
                trace = _of_length(trace, round(self._card.seconds[1] * trace.rate))
            traces[channel.name] = trace
        return traces

    def _cut(self, trace: Trace, rows: np.ndarray) -> Trace:
        if self._card.seconds is None:
            return trace
        least, usual, most = self._card.seconds
        seconds, starts, stops = (
            (trace.stops - trace.starts) / trace.rate,
            trace.starts,
            trace.stops,
        )
        slack = 1.5 / trace.rate
        if self._fixed_length or most - least <= _SAME_LENGTH * usual:
            long = seconds > most + slack
            if long.any():
                self.notes[f"Only the first {usual:.4g} s of longer windows were used."] = None
                stops = np.where(long, starts + round(usual * trace.rate), stops)
            short = (seconds > 0) & (seconds < least * (1 - _SAME_LENGTH) - slack)
        else:
            short = (seconds > 0) & (seconds < least / 2)
        if self._fixed_length:
            self.too_short.update(rows[short].tolist())
            stops = np.where(short, starts, stops)
        else:
            self.flags |= dict.fromkeys(rows[short].tolist(), "shorter than the training windows")
        return replace(trace, stops=stops)


def matched(kind: str, wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted name is, whatever its case."""
    places = {folded(name): place for place, name in enumerate(present)}
    if kind == "channel":  # its unit may differ too
        places = {
            folded(n): places[folded(own)] for n, own in match_channels(wanted, present).items()
        }
    if missing := [name for name in wanted if folded(name) not in places]:
        raise PainnetError(
            f"The model needs the {kind} {listed(missing)}, but the data has "
            f"{listed(present, 12)}. Rename it there, or train a model without it."
        )
    return [places[folded(name)] for name in wanted]


def _of_length(trace: Trace, points: int) -> Trace:
    """Windows that are a few points off are cut, or hold their last value."""
    starts, stops = trace.starts, trace.stops
    inside = (starts >= 0) & (starts < stops) & (stops <= len(trace.values))
    if (stops - starts == points)[inside].all():
        return trace
    places = np.minimum(starts[inside, None] + np.arange(points), stops[inside, None] - 1)
    ends = np.cumsum(inside) * points
    return Trace(trace.values[places.ravel()], trace.rate, ends - inside * points, ends)
