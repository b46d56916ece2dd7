"""From the frames that show a face to a clip with a steady clock and no holes."""

from collections.abc import Mapping

import numpy as np

from painnet.formats.video import MOST_FRAMES

LONGEST_BRIDGE = 1.0  # seconds
_USUAL_RATE = 30


def steady_frames(times: np.ndarray) -> np.ndarray:
    """The frame to show at each tick of the clip's usual rate; fast video is thinned to near 30."""
    gaps = np.diff(times)
    if not (gaps > 0).any():
        return np.arange(len(times))
    middle = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    step = gaps[np.abs(gaps - middle) < middle / 4].mean()  # timestamps are often rounded
    span = times[-1] - times[0]
    step = max(step * max(1, round(1 / (step * _USUAL_RATE))), span / MOST_FRAMES)
    return nearest(times, times[0] + step * np.arange(int(span / step + 0.25) + 1))


def nearest(ascending: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    # Ties go to the earlier frame, whatever the rounding.
    return np.searchsorted((ascending[1:] + ascending[:-1]) / 2, wanted - 1e-6)


def in_long_gaps(times: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Which frames lie in a stretch without a face that is too long to bridge."""
    edges = np.flatnonzero(np.diff(np.r_[True, found, True]))
    long = np.zeros(len(found), bool)
    for first, stop in edges.reshape(-1, 2):
        long[first:stop] = times[min(stop, len(times) - 1)] - times[first] > LONGEST_BRIDGE
    return long


def bridged(crops: Mapping[int, np.ndarray], frames: np.ndarray) -> np.ndarray:
    """A frame without a crop fades between its neighbours, or repeats the only one."""
    known = np.array(list(crops))
    clip = np.empty((len(frames), *crops[known[0]].shape), np.uint8)
    places = np.interp(frames, known, np.arange(len(known)))
    for index, place in enumerate(places.tolist()):
        before, share = crops[known[int(place)]], place % 1
        if share:
            clip[index] = np.rint((1 - share) * before + share * crops[known[int(place) + 1]])
        else:
            clip[index] = before
    return clip
