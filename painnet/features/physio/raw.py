"""`features=raw`: filtered windows, all channels at one rate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from painnet.corpora.corpus import Channel, Corpus
from painnet.features.extraction import Extraction, Features, WindowScaling
from painnet.features.filters import RATE_PER_BAND, Filter, resample
from painnet.features.windows import (
    FilterOver,
    UnequalLengthsError,
    WindowReader,
    Windows,
    channels_of,
    common_length,
    window_seconds,
)


def extract(
    corpus: Corpus,
    extraction: Extraction,
    rate: Literal["auto", "native"] | Annotated[float, Field(gt=0, le=20_000)],
    scaling: WindowScaling,
    filter_over: FilterOver,
    filters: dict[str, Filter],
) -> Features:
    channels = channels_of(corpus)

    def edge(channel: Channel) -> float | None:
        return filters.get(channel.kind, Filter()).upper_edge

    if rate == "native":
        new_rate = max(channel.rate for channel in channels)
    elif rate == "auto":
        new_rate = max(min(c.rate, RATE_PER_BAND * (edge(c) or c.rate)) for c in channels)
    else:
        new_rate = rate

    def describe(count: int | None, batch: Sequence[Windows]) -> np.ndarray:
        resampled = [resample(w.values, w.rate, new_rate, edge(w.channel), count) for w in batch]
        for values, windows in zip(resampled, batch, strict=True):
            values[windows.absent] = values[windows.absent].mean(axis=1, keepdims=True)
        # One point of the slowest channel spans several at the new rate.
        slack = 1 + new_rate / min(windows.rate for windows in batch)
        length = common_length([values.shape[1] for values in resampled], slack)
        return np.stack([values[:, :length] for values in resampled], axis=1, dtype=np.float32)

    def read(seconds: float | None) -> Features:
        count = None if seconds is None else max(1, round(seconds * new_rate))
        reader = WindowReader(channels, filters, filter_over, partial(describe, count), seconds)
        return reader.extract(corpus, extraction, [channel.name for channel in channels])

    notes = [f"Raw windows are at {new_rate:g} Hz."]
    try:
        features = read(None)
    except UnequalLengthsError:
        # Cut before filtering: padding, or a filter's edge, would show how long a window was.
        lengths = window_seconds(corpus, extraction)
        shortest = lengths[:, 0]
        seconds = float(
            shortest[shortest >= np.quantile(shortest, 0.05, method="higher") / 2].min()
        )
        features = replace(read(seconds), seconds=seconds)
        notes.append(
            f"Windows last {lengths.min():.4g} to {lengths.max():.4g} s, so only the first "
            f"{seconds:.4g} s of each are used. data.seconds sets another length."
        )
    return replace(
        features,
        values=np.ascontiguousarray(features.values),
        window_scaling=scaling,
        rate=new_rate,
        notes=notes + features.notes,
    )
