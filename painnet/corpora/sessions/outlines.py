"""What must be known of a session before it can be cut: its extent, its events and its rating."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np

from painnet.core.cache import Cache
from painnet.core.storage import Arrays
from painnet.corpora.clips import video_timing
from painnet.corpora.corpus import Excerpt
from painnet.corpora.sessions.devices import Device
from painnet.corpora.sessions.ratings import Rating, read_rating
from painnet.corpora.sessions.session import Contents, Session, Source, clock_shifts
from painnet.errors import BadSample
from painnet.formats.signals import SignalFile, SignalSettings
from painnet.formats.signals.contents import Event
from painnet.formats.signals.units import match_channels


class Outline(NamedTuple):
    """In seconds on one clock. A session runs while all of its files do."""

    first: float  # when its first channel began
    origin: float
    finish: float
    events: list[Event]
    rating: Rating | None

    def moved(self, by: float) -> "Outline":
        events = [event._replace(onset=event.onset + by) for event in self.events]
        rating = self.rating and self.rating._replace(times=self.rating.times + by)
        return Outline(self.first + by, self.origin + by, self.finish + by, events, rating)


@dataclass(frozen=True)
class Outliner:
    """Files of signals are read for it once, and then known by their content."""

    devices: Mapping[str, Device]
    contents: Contents
    cache: Cache
    rating: str | None  # the name of a channel
    of_ratings: SignalSettings

    def of(self, session: Session, dated: bool) -> Outline:
        sources = [*session.sources, *filter(None, [session.rating])]
        own = list(self._each(session))
        shifts = clock_shifts([o.first for o in own], [source.offset for source in sources], dated)
        own = [outline.moved(shift) for outline, shift in zip(own, shifts.tolist(), strict=True)]
        files = own[: len(session.sources)]
        return Outline(
            min(outline.first for outline in files),
            max(outline.origin for outline in files),
            min(outline.finish for outline in files),
            sorted(event for outline in own for event in outline.events),
            next((outline.rating for outline in own[::-1] if outline.rating), None),
        )

    def _each(self, session: Session) -> Iterator[Outline]:
        for source in session.sources:
            yield self._of_signals(source) if source.modality == "signals" else _of_clip(source)
        if session.rating:
            rating = read_rating(session.rating.path, self.of_ratings)
            yield Outline(rating.times[0], rating.times[0], math.inf, [], rating)

    def _of_signals(self, source: Source) -> Outline:
        device = self.devices[source.device]
        content = [self.contents.digest(source.path), astuple(device.settings), self.rating]
        found = self.cache.fetch(content, lambda: _measured(device.file(source.path), self.rating))
        codes = json.loads(found["codes"].tobytes())
        events = [
            Event(at, lasts, code)
            for (at, lasts), code in zip(found["events"].tolist(), codes, strict=True)
        ]
        rating = Rating(*found["rating"]) if "rating" in found else None
        first, origin, finish = found["extent"].tolist()
        return Outline(first, origin, finish, events, rating)


def _measured(file: SignalFile, rating: str | None) -> Arrays:
    signals = file.signals.values()
    extent = file.origin, max(own.origin for own in signals), min(own.finish for own in signals)
    found = {
        "extent": np.array(extent),
        "events": np.array([event[:2] for event in file.events], float).reshape(-1, 2),
        "codes": np.array(bytearray(json.dumps([event.code for event in file.events]).encode())),
    }
    for name in match_channels([rating] if rating else [], list(file.signals)).values():
        found["rating"] = np.stack(Rating.of(file.signals[name]))
    return found


def _of_clip(source: Source) -> Outline:
    path = source.path
    seconds = math.nan if path.is_dir() else video_timing(Excerpt(path, math.nan, math.nan))[0]
    if math.isnan(seconds):
        raise BadSample(f"{path} does not state its length. Save it as WAV or MP4 to cut windows.")
    return Outline(0.0, 0.0, seconds, [], None)
