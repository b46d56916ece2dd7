"""The pulse's rate from its spectrum, for a wrist, where motion spoils many single beats."""

from typing import NamedTuple

import numpy as np

from .conditioning import resample, running_rms
from .traces import ROUNDING, centred, missing

RATE = 16.0
SEGMENT_SECONDS, HOP_SECONDS, LEVELLING_SECONDS = 8.0, 1.0, 1.0
PER_MINUTE = (40, 200)
# A segment's rate counts if it lies within this factor of the window's.
AGREEMENT = 1.2
# Halfway between the clearest segment and the mean: 0.9 for a clean pulse, and 0.25 for noise.
LEAST_CLARITY = 0.58

_BINS = 512
_LOBE_HERTZ = 0.19


class PulseRate(NamedTuple):
    per_minute: np.ndarray  # NaN where no part of the window is clearly periodic
    clarity: np.ndarray  # from 0 to 1: the mean share of the power at the rate and its overtone


def pulse_rate(pulse: np.ndarray, rate: float, least_seconds: float = SEGMENT_SECONDS) -> PulseRate:
    """`pulse` is band-passed. The clearest segments decide, so that a still moment is enough."""
    pulse, rate = resample(pulse, rate, RATE)
    if pulse.shape[1] < least_seconds * rate - 1 or rate < RATE or not len(pulse):
        return PulseRate(missing(pulse), missing(pulse))
    size = min(round(SEGMENT_SECONDS * rate), pulse.shape[1])
    # A movement is far larger than the pulse, and would fill the spectrum.
    level = pulse / np.maximum(running_rms(pulse, rate, LEVELLING_SECONDS), ROUNDING)
    segments = np.lib.stride_tricks.sliding_window_view(level, size, axis=1)
    segments = segments[:, :: round(HOP_SECONDS * rate)]
    shape = segments.shape[:2]
    power = np.abs(np.fft.rfft(centred(segments.reshape(-1, size)) * np.hanning(size), _BINS)) ** 2
    sums = np.cumsum(power, axis=1)
    lobe, per_bin = round(_LOBE_HERTZ * _BINS / rate), 60 * rate / _BINS
    bins = np.arange(round(PER_MINUTE[0] / per_bin), round(PER_MINUTE[1] / per_bin) + 1)

    # Motion is mostly slower than the pulse, and an overtone shows which peak is the pulse's.
    peak = bins[
        (power[:, bins] + 0.5 * np.minimum(power[:, 2 * bins], power[:, bins])).argmax(axis=1)
    ]
    rows = np.arange(len(peak))
    near = sum(sums[rows, k * peak + lobe] - sums[rows, k * peak - lobe - 1] for k in (1, 2))
    clarity = np.nan_to_num(near / sums[:, -1]).reshape(shape)
    rates, weights = (peak * per_bin).reshape(shape), clarity**8

    order = np.argsort(rates, axis=1, kind="stable")
    passed = np.cumsum(np.take_along_axis(weights, order, axis=1), axis=1)
    middle = (passed < passed[:, -1:] / 2).sum(axis=1, keepdims=True)
    usual = np.take_along_axis(np.take_along_axis(rates, order, axis=1), middle, axis=1)
    agrees = (rates < AGREEMENT * usual) & (rates > usual / AGREEMENT)
    mean = (agrees * weights * rates).sum(axis=1) / (agrees * weights).sum(axis=1)
    clarity *= agrees
    is_clear = (clarity.max(axis=1) + clarity.mean(axis=1)) / 2 >= LEAST_CLARITY
    return PulseRate(np.where(is_clear, mean, np.nan), clarity.mean(axis=1))
