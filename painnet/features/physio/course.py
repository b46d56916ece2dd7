"""`features=course`: each channel's slope, bend and roughness through the window, at three scales.

Time is counted in shares of the window, and nothing outside the window is seen.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from painnet.corpora.corpus import Channel, Corpus
from painnet.features.extraction import Extraction, Features, Membership
from painnet.features.windows import WindowReader, Windows, channels_of

_POINTS = 500
_ORDERS = {"slope": 1, "bend": 2}
# A Gaussian's SD in points, and for the signed derivatives how many segments sample them.
_SIGNED = {"fine": (8, 25), "medium": (24, 20), "coarse": (60, 10)}
_ROUGH = {"fine": 2, "medium": 6, "coarse": 16}
_ROUGH_SEGMENTS = 10
# Their waves keep no time with a stimulus, so only the size of the waves is described.
_OSCILLATING = ("ecg", "emg", "bvp")
# These come by the dozen or change slowly, and get only their slope, in a few segments.
_LEVELS, _OF_LEVELS = ("au", "motion", "level"), (60, 1, 5)


def extract(corpus: Corpus, extraction: Extraction) -> Features:
    channels = channels_of(corpus)
    names = [f"{channel.name}.{name}" for channel in channels for name in _names(channel)]
    features = WindowReader(channels, {}, "window", _describe).extract(corpus, extraction, names)
    return replace(features, grouping=_groups)


def _describe(batch: Sequence[Windows]) -> np.ndarray:
    return np.hstack(
        [
            np.where(w.absent[:, None], np.nan, course(w.values, w.rate, w.channel.kind))
            for w in batch
        ]
    )


def _names(channel: Channel) -> list[str]:
    if channel.kind in _LEVELS:
        return [f"coarse_slope_{segment + 1}" for segment in range(_OF_LEVELS[2])]
    names = [
        f"{scale}_{order}{relative}_{segment + 1}"
        for scale, (_, segments) in _SIGNED.items()
        for order in _ORDERS
        for relative in ("", "_shape")
        for segment in range(segments)
    ]
    rough = [
        f"{scale}_{order}_size{part}"
        for scale in ("native", *_ROUGH)
        for order in _ORDERS
        for part in ("", *(f"_{segment + 1}" for segment in range(_ROUGH_SEGMENTS)))
    ]
    return names * (channel.kind not in _OSCILLATING) + rough


def course(windows: np.ndarray, rate: float, kind: str) -> np.ndarray:
    """From (windows, time) to (windows, features). What a flat window leaves undefined is NaN."""
    windows = windows - windows[:, :1]  # so that a flat window is exactly zero
    points, step = segment_means(windows, _POINTS), windows.shape[1] / rate / _POINTS
    if kind in _LEVELS:
        return np.asarray(points @ _derivative(*_OF_LEVELS) / step)
    columns = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for spread, segments in () if kind in _OSCILLATING else _SIGNED.values():
            for order in _ORDERS.values():
                signed = points @ _derivative(spread, order, segments) / step**order
                columns += [signed, signed / np.sqrt((signed**2).mean(axis=1, keepdims=True))]
        changes = windows
        for _ in _ORDERS:
            changes = np.gradient(changes, axis=1) * rate
            columns.append(_sizes(changes))
        for spread in _ROUGH.values():
            for order in _ORDERS.values():
                columns.append(_sizes(points @ _derivative(spread, order, _POINTS) / step**order))
    return np.hstack(columns)


def segment_means(values: np.ndarray, segments: int) -> np.ndarray:
    """Means over equal spans, or a line through the points where they are fewer."""
    length = values.shape[1]
    if length < segments:
        places = np.linspace(0, length - 1, segments)
        before = np.minimum(places.astype(int), length - 2)
        share = places - before
        return values[:, before] + share * (values[:, before + 1] - values[:, before])
    if length == segments:
        return values
    edges = np.arange(segments + 1) * length // segments
    return np.add.reduceat(values, edges[:-1], axis=1) / np.diff(edges)


def _sizes(changes: np.ndarray) -> np.ndarray:
    """The mean logarithm of the segments' sizes, and how each differs from it."""
    sizes = segment_means(np.abs(changes), _ROUGH_SEGMENTS)
    typical = sizes.mean(axis=1, keepdims=True)
    logs = np.log10(sizes + 1e-6 * np.where(typical > 0, typical, np.nan))
    level = logs.mean(axis=1, keepdims=True)
    return np.hstack([level, logs - level])


@cache
def _derivative(spread: float, order: int, segments: int) -> np.ndarray:
    """(points, segments): smoothing, differencing and averaging as one matrix."""
    smooth = _smoothing(spread)
    margin = (smooth.shape[1] - _POINTS) // 2
    for _ in range(order):
        smooth = np.gradient(smooth, axis=1)
    return segment_means(smooth[:, margin:-margin], segments)


@cache
def _smoothing(spread: float) -> np.ndarray:
    """(points, points with a margin on each side)."""
    margin = int(4 * spread) + 4
    # Turning the ends over, not mirroring them, keeps the slope there.
    padded = np.pad(np.eye(_POINTS), ((0, 0), (margin, margin)), "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(padded, spread, axis=1))


def _groups(names: Sequence[str]) -> Iterator[Membership]:
    for column, name in enumerate(names):
        channel, _, feature = name.rpartition(".")
        yield "family", feature.split("_")[1], column
        yield "channel", channel, column
