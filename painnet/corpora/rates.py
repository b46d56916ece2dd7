"""Bringing a channel to another rate."""

import math
from fractions import Fraction

import numpy as np

from painnet.corpora.corpus import Trace

SAME_RATE = 1e-3  # a clock column gives a rate only so exactly


def at_rate(trace: Trace, rate: float, windows_alone: bool, anti_alias: bool = True) -> Trace:
    """With `windows_alone`, each window on its own, so that what follows it cannot reach it.

    Without `anti_alias`, points are picked, as a slower device with no filter would take them.
    """
    if math.isclose(trace.rate, rate, rel_tol=SAME_RATE):
        return trace
    change = _resampled if anti_alias else _picked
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
    places = np.arange(round(len(values) * new_rate / rate)) * (rate / new_rate)
    return values.take(places.round().astype(int), mode="clip")


def _resampled(values: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    from scipy.signal import resample_poly

    known, steps = np.isfinite(values), np.arange(len(values))
    places = np.arange(round(len(values) * new_rate / rate)) * (rate / new_rate)
    if not known.any():
        return np.full(len(places), np.nan)
    filled = np.interp(steps, steps[known], values[known])
    # The filter's ripple grows with the level, so the line between the ends goes round it.
    ends = [0, len(values) - 1], filled[[0, -1]]
    ratio = Fraction(new_rate / rate).limit_denominator(max(500, math.ceil(rate / new_rate)))
    changed = resample_poly(
        filled - np.interp(steps, *ends),
        ratio.numerator,
        ratio.denominator,
        window=("kaiser", 8),
        padtype="antireflect",
    )
    changed = np.interp(places, np.arange(len(changed)) / float(ratio), changed)
    missing = np.interp(places, steps, known.astype(float)) < 0.5
    return np.where(missing, np.nan, changed + np.interp(places, *ends))
