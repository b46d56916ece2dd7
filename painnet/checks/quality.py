"""A quality index from 0 to 1, for each window of a channel. It is never a feature."""

from collections.abc import Callable

import numpy as np

from painnet.corpora.corpus import Trace

_LEAST_STUCK_SECONDS = 1.0
_WAVES = ("ecg", "emg", "bvp", "rsp")  # which are never still
_QUIET = 0.01  # of a slow signal's level; noise far below this does no harm
_LEAST_MICROSIEMENS = 0.05  # with less, the electrodes are off the skin
_ECG_LAG_SECONDS = 0.01
_NOISE_KURTOSIS, _BEAT_KURTOSIS = 3.0, 8.0
_PULSE_RATE = 32.0
_NOISE_CLARITY, _PULSE_CLARITY = 0.1, 0.8
_PULSE_SECONDS = 8.0

Mean = Callable[[np.ndarray], np.ndarray]  # over each window


def quality_of(
    trace: Trace, kind: str, microsiemens: float | None, clipped: np.ndarray
) -> np.ndarray:
    """The share of a window that was measured, times how much that looks like its kind.

    `microsiemens` is one unit of the signal in those, if it is known. `clipped` marks points.
    """
    values = trace.values
    starts, stops = (np.clip(bounds, 0, len(values)) for bounds in (trace.starts, trace.stops))

    def mean(points: np.ndarray) -> np.ndarray:
        """NaN counts as 0. Differences are a few points shorter than the signal."""
        sums = np.zeros(len(values) + 1)
        np.cumsum(np.where(np.isnan(points), 0, points), out=sums[len(sums) - len(points) :])
        first = np.minimum(starts + len(values) - len(points), stops)
        return np.asarray((sums[stops] - sums[first]) / (stops - first))

    lost = np.isnan(values)
    if kind in _WAVES:
        lost |= _stuck(values, round(_LEAST_STUCK_SECONDS * trace.rate))
    if kind not in ("au", "level", "other"):  # these may well rest at their lowest
        lost |= clipped
    if kind == "eda" and microsiemens:
        lost |= values * microsiemens < _LEAST_MICROSIEMENS
    with np.errstate(all="ignore"):
        likeness: np.ndarray | float = 1.0
        if kind in ("eda", "rsp", "pupil"):
            likeness = _smoothness(values, mean, kind != "rsp")
        elif kind == "ecg":
            likeness = _peakedness(values, mean, trace.rate)
        elif kind == "bvp":
            likeness = _periodicity(values, trace.rate, starts, stops)
        return np.asarray((1 - mean(lost)) * np.clip(np.nan_to_num(likeness), 0, 1))


def _stuck(values: np.ndarray, points: int) -> np.ndarray:
    lengths = np.diff(np.flatnonzero(np.r_[True, values[1:] != values[:-1], True]))
    return np.repeat(lengths >= max(points, 3), lengths)


def _smoothness(values: np.ndarray, mean: Mean, has_level: bool) -> np.ndarray:
    """The share of a slow signal's variance that is not noise from point to point."""
    known = mean(~np.isnan(values))
    level = mean(values) / known
    centre = np.nan_to_num(np.fmin.reduce(values))
    variance = mean(np.square(values - centre)) / known - np.square(level - centre)
    noise = mean(np.square(np.diff(values, 2))) / known / 6  # its variance, if it is white
    is_flat = mean(np.abs(np.diff(values)) > 0) == 0
    return np.where(is_flat, 0, 1 - noise / (variance + has_level * np.square(_QUIET * level)))


def _peakedness(values: np.ndarray, mean: Mean, rate: float) -> np.ndarray:
    """An ECG's changes are rare and steep. Those of noise have the kurtosis of a normal curve."""
    lag = max(round(_ECG_LAG_SECONDS * rate), 1)
    squares = np.square(values[lag:] - values[:-lag])
    kurtosis = mean(np.square(squares)) / np.square(mean(squares)) * mean(~np.isnan(squares))
    return np.asarray((kurtosis - _NOISE_KURTOSIS) / (_BEAT_KURTOSIS - _NOISE_KURTOSIS))


def _periodicity(
    values: np.ndarray, rate: float, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """How much of a pulse's power lies at one rate. A short window includes what led to it."""
    from painnet.features.filters import Filter, bridge_gaps  # SciPy's filters are slow to import
    from painnet.features.physio.pulse_rate import pulse_rate

    every = max(int(rate // _PULSE_RATE), 1)
    slow = values[: len(values) // every * every].reshape(1, -1, every).mean(axis=2)
    rate, clarity = rate / every, np.full(len(starts), np.nan)
    if slow.shape[1] < 2:
        return clarity
    pulse = Filter(highpass=0.5, order=2).apply(bridge_gaps(slow), rate)[0]
    lengths = np.minimum(
        np.maximum((stops - starts) // every, round(_PULSE_SECONDS * rate)), len(pulse)
    )
    firsts = np.clip(stops // every - lengths, 0, None)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for some in np.array_split(rows, 1 + len(rows) * length // 2**16):
            windows = pulse[firsts[some, None] + np.arange(length)]
            clarity[some] = pulse_rate(windows, rate, least_seconds=2).clarity
    return (clarity - _NOISE_CLARITY) / (_PULSE_CLARITY - _NOISE_CLARITY)
