"""Zero-phase filters and resampling that stay inside a window and accept any length."""

import numpy as np
from scipy import ndimage

from painnet.core.resampling import interpolate
from painnet.features.filters import filter_both_ways
from painnet.features.quantiles import quantiles

from .traces import line_slope

# The rate at which slow signals, and the envelopes of fast ones, are analysed.
COURSE_RATE = 20.0
# Finer interpolation than this adds points but no information.
MOST_UPSAMPLING = 8


def low_pass(windows: np.ndarray, rate: float, cutoff: float) -> np.ndarray:
    """Remove what is faster than ``cutoff``. A straight line passes unchanged."""
    if cutoff >= 0.49 * rate:
        return windows
    # Padding by point reflection pins the output to the two end points, noise and all. Pin it to
    # short line fits instead.
    reach = max(2, round(0.5 * rate / cutoff))
    first, last = _fitted_start(windows[:, :reach]), _fitted_start(windows[:, ::-1][:, :reach])
    chord = first[:, None] + (last - first)[:, None] * np.linspace(0, 1, windows.shape[1])
    rest = windows - chord
    rest[:, [0, -1]] = 0
    return chord + filter_both_ways(rest, rate, None, cutoff, order=4, padding="odd")


def high_pass(windows: np.ndarray, rate: float, cutoff: float) -> np.ndarray:
    """Remove what is slower than ``cutoff``: everything, if the rate holds nothing faster."""
    if cutoff >= 0.49 * rate:
        return np.zeros_like(windows)
    return filter_both_ways(windows, rate, cutoff, None, order=2)


def noise_sd(windows: np.ndarray, rate: float, above: float) -> np.ndarray:
    """A robust SD of what is faster than ``above`` Hz."""
    return 1.4826 * quantiles(np.abs(windows - low_pass(windows, rate, above)), [0.5])[0]


def smooth(windows: np.ndarray, rate: float, seconds: float) -> np.ndarray:
    """Average under a triangle ``seconds`` wide at half height. Unlike a filter, it never rings."""
    size = 2 * int(seconds * rate / 2) + 1
    once = ndimage.uniform_filter1d(windows, size, axis=1, mode="reflect")
    return ndimage.uniform_filter1d(once, size, axis=1, mode="reflect")


def running_rms(windows: np.ndarray, rate: float, seconds: float) -> np.ndarray:
    # A running sum can round to just below zero.
    return np.sqrt(np.maximum(smooth(np.square(windows), rate, seconds), 0))


def resample(windows: np.ndarray, rate: float, target: float) -> tuple[np.ndarray, float]:
    """The windows at ``target`` Hz, or as near as they allow, and the rate that they then have."""
    target = min(target, MOST_UPSAMPLING * rate)
    count = int((windows.shape[1] - 1) * target / rate + 1e-9) + 1
    if count < 2:
        return windows, rate
    return interpolate(low_pass(windows, rate, 0.4 * target), rate, target, count, "cubic"), target


def _fitted_start(windows: np.ndarray) -> np.ndarray:
    windows = np.ascontiguousarray(windows)
    return windows.mean(axis=1) - line_slope(windows) * (windows.shape[1] - 1) / 2
