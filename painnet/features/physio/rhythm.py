"""What heartbeats and pulse waves share: picking beats, trusting them, and their timing."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .events import Events, snippets
from .traces import ROUNDING, Features, centred, correlation, rms

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.25, 2.0  # 240 and 30 beats a minute
# An interval further than this factor from its window's median holds a missed or a false beat.
OUTLYING_FACTOR = 1.6
# The typical beat is judged over this long, so that it follows slow changes of amplitude.
NEIGHBOURHOOD_SECONDS = 10.0


@dataclass(frozen=True)
class Beats:
    """Beats, with their times in seconds."""

    events: Events
    time: np.ndarray
    doubtful: np.ndarray | bool = False  # the beats that begin or end no interval

    @property
    def intervals(self) -> np.ndarray:
        """Seconds since the beat before; NaN for a window's first beat, and where implausible."""
        time = np.where(self.doubtful, np.nan, self.time)
        interval = time - self.events.previous(time)
        ratio = interval / self.events.median(interval)[self.events.window]
        possible = (interval >= SHORTEST_INTERVAL) & (interval <= LONGEST_INTERVAL)
        usual = (ratio < OUTLYING_FACTOR) & (ratio > 1 / OUTLYING_FACTOR)
        return np.where(possible & usual, interval, np.nan)


def pick_beats(strength: np.ndarray, rate: float, least_share: float) -> tuple[Events, np.ndarray]:
    """Indices of the peaks of ``strength`` that reach ``least_share`` of a typical beat's."""
    refractory = 2 * int(SHORTEST_INTERVAL * rate) + 1
    is_peak = strength == ndimage.maximum_filter1d(strength, refractory, axis=1)
    is_peak[:, 1:] &= strength[:, 1:] > strength[:, :-1]
    window, index = np.nonzero(is_peak & (strength > ROUNDING))

    # Any stretch of the longest interval holds a beat. The median of such stretches' maxima ignores
    # a lone artefact.
    stride = max(1, round(rate / 2))
    tallest = ndimage.maximum_filter1d(strength, int(LONGEST_INTERVAL * rate) + 1, axis=1)
    neighbours = 2 * int(NEIGHBOURHOOD_SECONDS * rate / stride / 2) + 1
    coarse = np.pad(tallest[:, ::stride], ((0, 0), (neighbours // 2,) * 2), mode="symmetric")
    around = np.lib.stride_tricks.sliding_window_view(coarse, neighbours, axis=1)
    typical = np.median(around[window, index // stride], axis=1)
    keep = strength[window, index] >= least_share * typical
    return Events(window[keep], len(strength)), index[keep]


def likeness(windows: np.ndarray, events: Events, index: np.ndarray, reach: int) -> np.ndarray:
    """For each beat, the correlation of its shape with the mean of the others in its window."""
    shapes = centred(snippets(windows, events, index, reach))
    shapes /= np.maximum(rms(shapes), ROUNDING)[:, None]
    total = np.zeros((len(windows), shapes.shape[1]))
    np.add.at(total, events.window, shapes)
    return correlation(shapes, total[events.window] - shapes)


def features(beats: Beats, seconds: float) -> Features:
    events, interval = beats.events, beats.intervals
    per_minute = 60 / interval
    middle = beats.time - interval / 2
    step = interval - events.previous(interval)
    early = events.mean(np.where(middle < seconds / 2, per_minute, np.nan))
    late = events.mean(np.where(middle >= seconds / 2, per_minute, np.nan))
    several = events.count(interval) > 1
    return {
        "heart_rate": 60 / events.mean(interval),
        "heart_rate_min": events.min(per_minute),
        "heart_rate_max": events.max(per_minute),
        "heart_rate_slope": events.trend(per_minute, middle),
        "heart_rate_change": late - early,
        "time_of_fastest_beat": np.where(several, events.at_max(middle, key=-interval), np.nan),
        "time_of_slowest_beat": np.where(several, events.at_max(middle, key=interval), np.nan),
        "log_sdnn": _log_milliseconds(events.sd(interval)),
        "log_rmssd": _log_milliseconds(np.sqrt(events.mean(np.square(step)))),
        "pnn50": events.sum(1.0 * (np.abs(step) > 0.05)) / events.count(step),
        "interval_variation": events.variation(interval),
    }


def _log_milliseconds(seconds: np.ndarray) -> np.ndarray:
    """Beats are timed to about a millisecond, so less than that counts as one."""
    return np.log10(np.maximum(1000 * seconds, 1))
