"""How alike the slow courses of two channels are."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from .blocks import checked, in_blocks
from .conditioning import COURSE_RATE, MOST_UPSAMPLING, resample
from .general.entropy import shannon, tally
from .traces import ROUNDING, Features, Traces, correlation

LONGEST_LAG_SECONDS = 2.0
# A normal distribution's quartiles. A few seconds of signal cannot fill more than 4 × 4 bins.
BIN_EDGES = np.array([-0.6745, ROUNDING, 0.6745])


def similarity(
    first: np.ndarray, first_rate: float, second: np.ndarray, second_rate: float
) -> Features:
    """Named measures between two channels' ``(n, time)`` windows, which start at the same moment.

    Each has the shape ``(n,)``, and is NaN where either window is flat.
    """
    return similarities([first, second], [first_rate, second_rate])[0]


def similarities(channels: Sequence[np.ndarray], rates: Sequence[float]) -> list[Features]:
    """For each pair in turn. A channel's course is found once, however many pairs it is in."""
    channels = [checked(windows, rate) for windows, rate in zip(channels, rates, strict=True)]
    if len(counts := dict.fromkeys(str(len(windows)) for windows in channels)) > 1:
        raise ValueError(
            f"both channels need the same number of windows; got {' and '.join(counts)}"
        )
    pairs = list(combinations(range(len(channels)), 2))

    def of_block(*blocks: np.ndarray) -> Features:
        traces = [Traces.of(own, float(rate)) for own, rate in zip(blocks, rates, strict=True)]
        course = cache(lambda place, rate: resample(traces[place].z, traces[place].rate, rate))
        return {
            f"{name} {pair}": values
            for pair in pairs
            for name, values in _similarity(*_on_one_clock(pair, rates, course)).items()
        }

    found = in_blocks(of_block, *channels)
    names = dict.fromkeys(key.split()[0] for key in found)
    return [{name: found[f"{name} {pair}"] for name in names} for pair in pairs]


def _similarity(one: Traces, other: Traces) -> Features:
    peak, lag = _peak_cross_correlation(one, other)
    features = {
        "correlation": correlation(one.z, other.z),
        "slope_correlation": correlation(one.slope, other.slope),
        "peak_correlation": peak,
        "peak_lag": lag,
        "mutual_information": _mutual_information(one.z, other.z),
    }
    return one.unless_flat(other.unless_flat(features))


def _on_one_clock(
    pair: tuple[int, int],
    rates: Sequence[float],
    course: Callable[[int, float], tuple[np.ndarray, float]],
) -> list[Traces]:
    rate = min(COURSE_RATE, MOST_UPSAMPLING * float(min(rates[place] for place in pair)))
    courses, reached = zip(*(course(place, rate) for place in pair), strict=True)
    if reached != (rate, rate):  # too brief to have a course
        return [Traces.of(np.zeros((len(courses[0]), 2)), rate)] * 2
    length = min(own.shape[1] for own in courses)
    return [Traces.of(own[:, :length], rate) for own in courses]


def _peak_cross_correlation(one: Traces, other: Traces) -> tuple[np.ndarray, np.ndarray]:
    """The strongest correlation of either sign, and how many seconds ``other`` then lags."""
    length = one.z.shape[1]
    reach = min(round(LONGEST_LAG_SECONDS * one.rate), length // 2)
    lags = np.arange(-reach, reach + 1)
    sums = [
        (
            one.z[:, max(0, -lag) : length - max(0, lag)]
            * other.z[:, max(0, lag) : length + min(0, lag)]
        ).sum(axis=1)
        for lag in lags
    ]
    # Dividing by the whole length, not the overlap, keeps long lags from winning by chance.
    curve = np.stack(sums, axis=1) / length
    best = np.abs(curve).argmax(axis=1)
    return curve[np.arange(len(curve)), best], lags[best] / one.rate


def _mutual_information(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    bins = len(BIN_EDGES) + 1
    first, second = np.digitize(one, BIN_EDGES), np.digitize(other, BIN_EDGES)
    joint = shannon(tally(first * bins + second, bins * bins))
    return shannon(tally(first, bins)) + shannon(tally(second, bins)) - joint
