"""Changing a rate, along the last axis: by a polyphase filter, or by reading between points.

A saved model knows its input by these exact numbers, so no caller may change its method silently.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any, Literal

import numpy as np

_CLEAN_BAND = 0.9  # of a sound's lower Nyquist frequency; the voice features leave out the rest
_REJECTION_DB = 68  # of aliases, which in a voice are already far weaker than what they land on
_TAPS_AT_ONCE = 32


def interpolate(
    values: np.ndarray,
    rate: float,
    new_rate: float,
    count: int,
    method: Literal["nearest", "linear", "cubic"],
) -> np.ndarray:
    """`count` points from the start. The caller first removes whatever must not alias."""
    last = values.shape[-1] - 1
    places = np.arange(count) * (rate / new_rate)
    if method == "nearest":
        return values.take(places.round().astype(int), axis=-1, mode="clip")
    if method == "cubic":
        return _catmull_rom(values, places)
    places = np.minimum(places, last)
    before = places.astype(int)
    after = np.minimum(before + 1, last)
    return values[..., before] + (places - before) * (values[..., after] - values[..., before])


def resample_sound(values: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    ratio = Fraction(new_rate, rate)
    return _polyphase(np.asarray(values, np.float32), ratio, _short_filter(ratio), "edge")


def resample_signal(values: np.ndarray, rate: float, new_rate: float) -> np.ndarray:
    """One channel, at any two rates. Gaps stay gaps."""
    known, steps = np.isfinite(values), np.arange(len(values))
    places = np.arange(round(len(values) * new_rate / rate)) * (rate / new_rate)
    if not known.any():
        return np.full(len(places), np.nan)
    filled = np.interp(steps, steps[known], values[known])
    # The filter's ripple grows with the level, so the line between the ends goes round it.
    ends = [0, len(values) - 1], filled[[0, -1]]
    ratio = Fraction(new_rate / rate).limit_denominator(max(500, math.ceil(rate / new_rate)))
    changed = _polyphase(filled - np.interp(steps, *ends), ratio, ("kaiser", 8), "antireflect")
    changed = np.interp(places, np.arange(len(changed)) / float(ratio), changed)
    missing = np.interp(places, steps, known.astype(float)) < 0.5
    return np.where(missing, np.nan, changed + np.interp(places, *ends))


def _polyphase(values: np.ndarray, ratio: Fraction, window: Any, padding: str) -> np.ndarray:
    from scipy.signal import resample_poly  # slow to import

    up, down = ratio.as_integer_ratio()
    return np.asarray(resample_poly(values, up, down, window=window, padtype=padding))


@lru_cache(8)
def _short_filter(ratio: Fraction) -> np.ndarray:
    """A Kaiser-windowed sinc, which passes a constant unchanged in each of its phases."""
    up, down = ratio.as_integer_ratio()
    cutoff = min(1, up / down)
    reach = (_REJECTION_DB - 8) / (2.285 * 2 * math.pi * (1 - _CLEAN_BAND) * cutoff) / 2
    taps = math.ceil(2 * reach / _TAPS_AT_ONCE) * _TAPS_AT_ONCE
    away = np.arange(-taps * up // 2, taps * up // 2) / up
    window = np.i0(0.1102 * (_REJECTION_DB - 8.7) * np.sqrt(1 - (2 * away / taps) ** 2))
    phases = (np.sinc(cutoff * away) * window).reshape(taps, up)
    return np.append(phases / (up * phases.sum(axis=0)), 0).astype(np.float32)


def _catmull_rom(windows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """SciPy's splines solve for all rows together, and are slower."""
    padded = np.pad(windows, ((0, 0), (1, 2)), mode="reflect", reflect_type="odd")
    index = places.astype(np.intp)
    t = places - index
    weights = (
        t * ((2 - t) * t - 1),
        t * t * (3 * t - 5) + 2,
        t * ((4 - 3 * t) * t + 1),
        t * t * (t - 1),
    )
    result = np.zeros((len(windows), len(places)))
    for offset, weight in enumerate(weights):
        result += padded.take(index + offset, axis=1) * (weight / 2)
    return result
