"""A device's own heartbeats, as a channel."""

import numpy as np

from painnet.formats.signals.contents import Signal

RATE = 4.0
_LONGEST_SECONDS = 2.0  # between two beats


def held(beats: np.ndarray, values: np.ndarray, origin: float, finish: float) -> Signal:
    """Each value lasts from its beat until the next. Where none follows soon, it is missing."""
    times = origin + np.arange(max(round((finish - origin) * RATE), 2)) / RATE
    latest = np.searchsorted(beats, times, "right")
    is_recent = times - np.r_[-np.inf, beats][latest] < _LONGEST_SECONDS
    return Signal(
        np.where(is_recent, np.r_[np.nan, values][latest], np.nan), RATE, origin, kind="level"
    )
