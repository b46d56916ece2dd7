"""One cached pass over a corpus's files, which measures what the checks need."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from painnet.checks import codes, sketches
from painnet.checks.quality import quality_of
from painnet.config.parts import version_of
from painnet.config.settings import Settings
from painnet.core.cache import Cache
from painnet.core.progress import Reporter
from painnet.core.storage import Arrays
from painnet.core.threads import map_in_threads, workers_for_files
from painnet.corpora.clips import video_timing
from painnet.corpora.corpus import Channel, Clip, Clips, Corpus, Recording, Signals, shares_of
from painnet.errors import PainnetError, WriteError
from painnet.features.extraction import Extraction
from painnet.features.hum import humming_seconds
from painnet.formats.signals.units import factor_between, is_unit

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
    quality: np.ndarray  # from 0 to 1
    size: np.ndarray  # the root mean square of the recording
    hum: np.ndarray  # the share of the recording in which the mains dominate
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
        rows = [recording.rows for recording in source.recordings]
        measure = partial(_measure_recording, source.channels)
        workers = workers_for_files(extraction.workers, (own.files for own in source.recordings))
        extraction = replace(extraction, workers=workers)
        return _gather(source.recordings, rows, measure, source.channels, extraction)
    assert isinstance(source, Clips)
    return _gather(
        source.clips,
        list(np.arange(count)[:, None]),
        _measure_sound if source.modality == "audio" else _measure_video,
        [Channel(source.modality, "other", 0)],
        extraction,
    )


def quality_table(corpus: Corpus, settings: Settings) -> dict[str, pd.DataFrame]:
    """For a run's `quality.csv`: each sample's quality in each channel. Simulations have none."""
    share = shares_of(corpus).get("signals")
    if share is None or corpus.simulated:
        return {}
    found = survey(share.corpus, extraction_for_checks(settings, Reporter()))
    names = [f"{name} (channel)" if name == "sample" else name for name in found.channels]
    quality = pd.DataFrame(found.quality.round(3), columns=names)
    return {"quality": pd.concat([share.corpus.samples["sample"], quality], axis=1)}


def _gather[Item: (Recording, Clip)](
    items: Sequence[Item],
    rows: list[np.ndarray],
    measure: Callable[[Item], Arrays],
    channels: list[Channel],
    extraction: Extraction,
) -> Survey:
    def fetch(part: list[int]) -> list[tuple[list[int], Arrays | str]]:
        def compute() -> Arrays:
            each = [measure(items[index]) for index in part]
            return {name: np.concatenate([arrays[name] for arrays in each]) for name in each[0]}

        try:
            content = [
                [(c.name, c.kind, c.unit) for c in channels],
                [items[index].digest for index in part],
            ]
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
    return Survey(
        [own.name for own in channels], **found, unreadable=list(dict.fromkeys(unreadable))
    )


def _unknown(samples: int, channels: int) -> Arrays:
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys((*_MEASURES, "quality", "size", "hum"), ())
    shapes |= {"window": (sketches.WIDTH,), "whole": (sketches.WIDTH,), "landmarks": (2, 2)}
    shapes["shape"] = (len(codes.SHAPE),)
    return {name: np.full((samples, channels, *shape), np.nan) for name, shape in shapes.items()}


def _measure_recording(channels: list[Channel], recording: Recording) -> Arrays:
    found = _unknown(len(recording.rows), len(channels))
    traces = recording.load()
    for index, channel in enumerate(channels):
        trace = traces[channel.name]
        values = trace.values
        found["whole"][:, index] = whole = sketches.sketch(values)
        found["rate"][:, index] = trace.rate
        found["landmarks"][:, index] = sketches.landmarks(values, trace.rate)
        found["shape"][:, index] = codes.measure_shapes(trace)
        at_rail = _at_rail(values)
        unit = factor_between(channel.unit, "uS") if is_unit(channel.unit) else None
        found["quality"][:, index] = quality_of(trace, channel.kind, unit, at_rail)
        found["size"][:, index] = np.sqrt(np.nansum(np.square(values)) / max(len(values), 1))
        found["hum"][:, index] = humming_seconds(values, trace.rate).any(axis=-1).mean()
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
