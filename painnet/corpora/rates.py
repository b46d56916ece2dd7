"""Bringing a channel to another rate."""

import math

import numpy as np

from painnet.core.resampling import interpolate, resample_signal
from painnet.corpora.corpus import Trace

SAME_RATE = 1e-3  # a clock column gives a rate only so exactly


def at_rate(trace: Trace, rate: float, windows_alone: bool, anti_alias: bool = True) -> Trace:
    """With `windows_alone`, each window on its own, so that what follows it cannot reach it.

    Without `anti_alias`, points are picked, as a slower device with no filter would take them.
    """
    if math.isclose(trace.rate, rate, rel_tol=SAME_RATE):
        return trace
    change = resample_signal if anti_alias else _picked
    if not windows_alone:
        scale = rate / trace.rate
        starts = np.floor(trace.starts * scale).astype(np.int64)
        stops = starts + np.rint((trace.stops - trace.starts) * scale).astype(np.int64)
        return Trace(change(trace.values, trace.rate, rate), rate, starts, stops)
    windows = [
        change(trace.values[start:stop], trace.rate, rate)
        if 0 <= start < stop - 1 < len(trace.values)
        else np.empty(0)
        for start, stop in zip(trace.starts, trace.stops, strict=True)
    ]
    bounds = np.cumsum([0, *map(len, windows)])
    return Trace(np.concatenate(windows), rate, bounds[:-1], bounds[1:])


def _picked(values: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    return interpolate(values, rate, new_rate, round(len(values) * new_rate / rate), "nearest")
