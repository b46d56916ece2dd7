"""One cached pass over a corpus's files, which measures what the checks need."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from painnet.checks import codes, sketches
from painnet.config.parts import version_of
from painnet.config.settings import Settings
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.core.storage import Arrays
from painnet.core.threads import map_in_threads
from painnet.corpora.clips import video_timing
from painnet.corpora.corpus import Clip, Clips, Corpus, Recording, Signals
from painnet.errors import PainnetError, WriteError
from painnet.features.extraction import Extraction

Item = TypeVar("Item", Recording, Clip)

_MEASURES = ("start", "seconds", "rate", "missing", "flat", "clipped")
_SAMPLES_IN_PART = 128
_LEAST_CLIPPED_RUN = 3


@dataclass(frozen=True)
class Survey:
    """Arrays of (samples, channels). NaN marks what is unknown, unreadable or out of bounds."""

    channels: list[str]
    start: np.ndarray  # seconds into the recording
    seconds: np.ndarray
    rate: np.ndarray
    missing: np.ndarray  # a share of the window
    flat: np.ndarray  # 1 or 0
    clipped: np.ndarray  # the share of the window that rests at the recording's extremes
    window: np.ndarray  # a sketch of the window, along a third axis
    whole: np.ndarray  # and of the recording that it was cut from
    landmarks: np.ndarray  # of that recording: (samples, channels, landmarks, hash and time)
    shape: np.ndarray  # what would mark a clock or a trigger: `codes.SHAPE`, along a third axis
    unreadable: list[str]

    @property
    def outside(self) -> np.ndarray:
        """The samples whose recording was read, but does not contain their window."""
        return np.asarray((np.isfinite(self.rate) & np.isnan(self.seconds)).any(axis=1))


def extraction_for_checks(settings: Settings, reporter: Reporter) -> Extraction:
    cache = Cache(settings.cache_dir, ["checks", version_of(settings.data)])
    cache.remove_abandoned_writes()
    return Extraction.on(settings, cache, reporter, bool(settings.data.get("skip_bad")))


def survey(corpus: Corpus, extraction: Extraction) -> Survey:
    source, count = corpus.source, len(corpus.samples)
    if isinstance(source, Signals):
        names = [channel.name for channel in source.channels]
        rows = [recording.rows for recording in source.recordings]
        measure = partial(_measure_recording, names)
        return _gather(source.recordings, rows, measure, names, extraction)
    assert isinstance(source, Clips)
    return _gather(
        source.clips,
        list(np.arange(count)[:, None]),
        _measure_sound if source.modality == "audio" else _measure_video,
        [source.modality],
        extraction,
    )


def _gather(
    items: Sequence[Item],
    rows: list[np.ndarray],
    measure: Callable[[Item], Arrays],
    channels: list[str],
    extraction: Extraction,
) -> Survey:
    def fetch(part: list[int]) -> list[tuple[list[int], Arrays | str]]:
        def compute() -> Arrays:
            each = [measure(items[index]) for index in part]
            return {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}

        try:
            content = [channels, [items[index].digest for index in part]]
            return [(part, extraction.cache.fetch(content, compute))]
        except WriteError:
            raise
        except PainnetError as error:
            return [(part, str(error))] if len(part) == 1 else [fetch([i])[0] for i in part]

    sizes = np.array([len(of_item) for of_item in rows])
    numbers = (np.cumsum(sizes) - sizes) // _SAMPLES_IN_PART
    parts = np.split(np.arange(len(items)), np.flatnonzero(np.diff(numbers)) + 1)
    found = _unknown(int(sizes.sum()), len(channels))
    unreadable = []
    with extraction.reporter.progress("Checks", int(sizes.sum())) as advance:
        for outcomes in map_in_threads(fetch, [p.tolist() for p in parts], extraction.workers):
            for part, outcome in outcomes:
                places = np.concatenate([rows[index] for index in part])
                if isinstance(outcome, str):
                    unreadable.append(outcome)
                else:
                    for name, values in outcome.items():
                        found[name][places] = values
                advance(len(places))
    return Survey(channels, **found, unreadable=list(dict.fromkeys(unreadable)))


def _unknown(samples: int, channels: int) -> Arrays:
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_MEASURES, ())
    shapes |= {"window": (sketches.WIDTH,), "whole": (sketches.WIDTH,), "landmarks": (2, 2)}
    shapes["shape"] = (len(codes.SHAPE),)
    return {name: np.full((samples, channels, *shape), np.nan) for name, shape in shapes.items()}


def _measure_recording(channels: list[str], recording: Recording) -> Arrays:
    found = _unknown(len(recording.rows), len(channels))
    traces = recording.load()
    for index, name in enumerate(channels):
        trace = traces[name]
        values = trace.values
        found["whole"][:, index] = whole = sketches.sketch(values)
        found["rate"][:, index] = trace.rate
        found["landmarks"][:, index] = sketches.landmarks(values, trace.rate)
        found["shape"][:, index] = codes.measure_shapes(trace)
        at_rail = _at_rail(values)
        for row, (start, stop) in enumerate(zip(trace.starts, trace.stops, strict=True)):
            if 0 <= start < stop <= len(values):
                window = values[start:stop]
                flat = np.fmax.reduce(window) == np.fmin.reduce(window)
                missing = 1 - np.count_nonzero(np.isfinite(window)) / len(window)
                clipped = 0 if flat else np.count_nonzero(at_rail[start:stop]) / len(window)
                timing = start / trace.rate, len(window) / trace.rate, trace.rate
                for key, value in zip(_MEASURES, (*timing, missing, flat, clipped), strict=True):
                    found[key][row, index] = value
                is_whole = len(window) == len(values)
                found["window"][row, index] = whole if is_whole else sketches.sketch(window)
    return found


def _at_rail(values: np.ndarray) -> np.ndarray:
    """Where a signal rests at its highest or lowest value."""
    if len(values) < _LEAST_CLIPPED_RUN:
        return np.zeros(len(values), dtype=bool)
    extreme = (values == np.fmax.reduce(values)) | (values == np.fmin.reduce(values))
    extreme[1:-1] &= (values[1:-1] == values[:-2]) & (values[1:-1] == values[2:])
    extreme[[0, -1]] = False
    return np.asarray(extreme)


def _measure_sound(clip: Clip) -> Arrays:
    sound = clip.load()
    values, found = np.asarray(sound.values, float), _unknown(1, 1)
    found["seconds"][:], found["rate"][:] = len(values) / sound.rate, sound.rate
    with suppress(ValueError):  # a sound of no length has no extremes
        found["flat"][:] = flat = np.ptp(values) == 0
        found["clipped"][:] = 0 if flat else _at_rail(values).mean()
    found["start"][:], found["landmarks"][:] = 0, sketches.landmarks(values, sound.rate)
    found["window"][:] = sketches.sketch(values[values != 0])  # pauses may be digital silence
    return found


def _measure_video(clip: Clip) -> Arrays:
    found = _unknown(1, 1)
    if clip.excerpt:
        found["seconds"][:], found["rate"][:] = video_timing(clip.excerpt)
    return found
