"""Changing a sound's rate with SciPy's polyphase filter.

General resamplers spend their time on keeping the last tenth of the band free of aliases. The voice
features leave that tenth out, so a short filter serves.
"""

import math
from functools import lru_cache

import numpy as np
from scipy.signal import resample_poly

_CLEAN_BAND = 0.9  # of the lower Nyquist frequency
_REJECTION_DB = 68  # of aliases, which in a voice are already far weaker than what they land on
_TAPS_AT_ONCE = 32


def resample(values: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    common = math.gcd(rate, new_rate)
    up, down = new_rate // common, rate // common
    values = np.asarray(values, np.float32)
    return np.asarray(resample_poly(values, up, down, window=_filter(up, down), padtype="edge"))


@lru_cache(8)
def _filter(up: int, down: int) -> np.ndarray:
    """A Kaiser-windowed sinc, which passes a constant unchanged in each of its phases."""
    cutoff = min(1, up / down)
    reach = (_REJECTION_DB - 8) / (2.285 * 2 * math.pi * (1 - _CLEAN_BAND) * cutoff) / 2
    taps = math.ceil(2 * reach / _TAPS_AT_ONCE) * _TAPS_AT_ONCE
    away = np.arange(-taps * up // 2, taps * up // 2) / up
    window = np.i0(0.1102 * (_REJECTION_DB - 8.7) * np.sqrt(1 - (2 * away / taps) ** 2))
    phases = (np.sinc(cutoff * away) * window).reshape(taps, up)
    return np.append(phases / (up * phases.sum(axis=0)), 0).astype(np.float32)
