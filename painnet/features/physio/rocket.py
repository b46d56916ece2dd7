"""`features=rocket`: random convolutions, and how often each exceeds its bias in each segment.

After Dempster and others' ROCKET. Each output is scaled within its window, so the biases need no
data, and one extraction serves every fold.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated

import numba
import numpy as np
from pydantic import Field

from painnet.corpora.corpus import Channel, Corpus
from painnet.features.extraction import Extraction, Features, Membership
from painnet.features.filters import RATE_PER_BAND, Filter, resample
from painnet.features.windows import FilterOver, WindowReader, Windows, channels_of

WIDTH = 9
_MOST_POINTS = 1024  # of a window, past which it is resampled to a lower rate
_BIAS_SD = 0.7  # in units of an output's root mean square


def extract(
    corpus: Corpus,
    extraction: Extraction,
    kernels: Annotated[int, Field(ge=1, le=20_000)],
    segments: Annotated[int, Field(ge=1, le=32)],
    seed: Annotated[int, Field(ge=0, lt=2**32)],
    filter_over: FilterOver,
    filters: dict[str, Filter],
) -> Features:
    channels = channels_of(corpus)
    each = -(-kernels // len(channels))

    def edge(channel: Channel) -> float | None:
        return filters.get(channel.kind, Filter()).upper_edge

    def describe(batch: Sequence[Windows]) -> np.ndarray:
        columns = []
        for place, w in enumerate(batch):
            band = RATE_PER_BAND * (edge(w.channel) or w.rate)
            rate = min(w.channel.rate, band, w.rate * _MOST_POINTS / w.values.shape[1])
            values = resample(w.values - w.values[:, :1], w.rate, rate, edge(w.channel))
            shares = rocket(values, each, segments, [seed, place])
            columns.append(np.where(w.absent[:, None], np.float32("nan"), shares))
        return np.hstack(columns)

    names = [
        f"{channel.name}.kernel{kernel}_{segment + 1}"
        for channel in channels
        for kernel in range(each)
        for segment in range(segments)
    ]
    reader = WindowReader(channels, filters, filter_over, describe)
    return replace(reader.extract(corpus, extraction, names), grouping=_groups)


def random_kernels(
    count: int, length: int, seed: Sequence[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights that add up to zero, dilations up to the window's length, and biases."""
    random = np.random.default_rng(seed)
    weights = random.normal(size=(count, WIDTH))
    weights -= weights.mean(axis=1, keepdims=True)
    dilations = np.rint(max((length - 1) / (WIDTH - 1), 1) ** random.random(count)).astype(np.int64)
    return weights.astype(np.float32), dilations, random.normal(0, _BIAS_SD, count)


def rocket(windows: np.ndarray, kernels: int, segments: int, seed: Sequence[int]) -> np.ndarray:
    """From (windows, time) to float32 (windows, kernels × segments)."""
    weights, dilations, biases = random_kernels(kernels, windows.shape[1], seed)
    centred = windows - windows.mean(axis=1, keepdims=True)
    sd = centred.std(axis=1, keepdims=True)
    margin = WIDTH // 2 * int(dilations.max())
    padded = np.pad(centred / np.where(sd > 0, sd, 1), ((0, 0), (margin, margin)), "edge")
    return _shares(padded.astype(np.float32), margin, weights, dilations, biases, segments)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _shares(
    padded: np.ndarray,
    margin: int,
    weights: np.ndarray,
    dilations: np.ndarray,
    biases: np.ndarray,
    segments: int,
) -> np.ndarray:
    length = padded.shape[1] - 2 * margin
    shares = np.empty((len(padded), len(weights) * segments), np.float32)
    output = np.empty(length, np.float32)
    for row in range(len(padded)):
        for kernel in range(len(weights)):
            output[:] = 0
            for tap in range(WIDTH):
                first = margin + (tap - WIDTH // 2) * dilations[kernel]
                source, weight = padded[row, first : first + length], weights[kernel, tap]
                for t in range(length):
                    output[t] += weight * source[t]
            squares = np.float32(0)
            for t in range(length):
                squares += output[t] * output[t]
            bias = np.float32(biases[kernel] * np.sqrt(squares / length))
            for segment in range(segments):
                start = segment * length // segments
                part = output[start : max((segment + 1) * length // segments, start + 1)]
                above = 0
                for t in range(len(part)):
                    above += part[t] > bias
                shares[row, kernel * segments + segment] = above / len(part)
    return shares


def _groups(names: Sequence[str]) -> Iterator[Membership]:
    return (("channel", name.rpartition(".")[0], column) for column, name in enumerate(names))
