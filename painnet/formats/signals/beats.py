"""A device's own heartbeats, as a channel."""

import numpy as np

from painnet.formats.signals.contents import Signal

RATE = 4.0


def held_over_intervals(
    ends: np.ndarray, intervals: np.ndarray, values: np.ndarray, origin: float, finish: float
) -> Signal:
    """Each value lasts for the interval that it ends. Where no beat was found, it is missing."""
    times = origin + np.arange(max(round((finish - origin) * RATE), 2)) / RATE
    beat = np.searchsorted(ends, times)
    covered = np.append(ends - intervals, np.inf)[beat] <= times
    return Signal(
        np.where(covered, np.append(values, np.nan)[beat], np.nan), RATE, origin, kind="level"
    )
