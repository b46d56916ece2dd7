"""Butterworth filters and gap bridging, along the last axis."""

from functools import lru_cache, partial
from typing import Annotated, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy.signal import butter, sosfilt, sosfiltfilt

from painnet.config.settings import Checked
from painnet.core.resampling import interpolate

# A rate this many times a band's upper edge carries the band, with room for the filter's skirt.
RATE_PER_BAND = 2.5


class Filter(Checked):
    """Corners in Hz. `envelope` rectifies the filtered signal and low-passes it there."""

    highpass: PositiveFloat | None = None
    lowpass: PositiveFloat | None = None
    order: Annotated[int, Field(ge=1, le=12)] = 4
    envelope: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.highpass and self.lowpass and self.highpass >= self.lowpass:
            raise ValueError("highpass must be below lowpass")
        return self

    @property
    def upper_edge(self) -> float | None:
        return self.envelope or self.lowpass

    def apply(self, values: np.ndarray, rate: float, causal: bool = False) -> np.ndarray:
        """Filter with zero phase, or forwards only. Corners beyond the rate's reach are skipped."""
        run = partial(_butterworth, rate=rate, order=self.order, causal=causal)
        highpass = _carried(self.highpass, rate)
        values = run(values, highpass, _carried(self.lowpass, rate))
        if self.envelope:
            # EMG sampled too slowly for its high-pass is already an envelope.
            rectified = values if self.highpass and not highpass else np.abs(values)
            values = run(rectified, None, _carried(self.envelope, rate))
        return values


def filter_both_ways(
    values: np.ndarray,
    rate: float,
    highpass: float | None,
    lowpass: float | None,
    order: int,
    padding: str = "even",
) -> np.ndarray:
    """Mirrored padding, long enough to settle. SciPy's default would pin each end to its noise."""
    values = np.asarray(values, np.float64)
    if not values.size:
        return values
    length = min(round(3 * rate / (highpass or lowpass or rate)), values.shape[-1] - 1)
    sections = _sections(rate, highpass, lowpass, order)
    return np.ascontiguousarray(sosfiltfilt(sections, values, padtype=padding, padlen=length))


def bridge_gaps(values: np.ndarray) -> np.ndarray:
    """Join the ends of each gap by a line, in place. A row with no values becomes zero."""
    missing = ~np.isfinite(values)
    for row in np.flatnonzero(missing.any(axis=1)):
        absent, present = np.flatnonzero(missing[row]), np.flatnonzero(~missing[row])
        values[row, absent] = (
            np.interp(absent, present, values[row, present]) if len(present) else 0
        )
    return values


def hold_over_gaps(values: np.ndarray) -> np.ndarray:
    """Fill each gap in one signal with the value before it, so that nothing later is used."""
    known = np.isfinite(values)
    latest = np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    return values[latest] if known.any() else np.zeros(len(values))


def resample(
    values: np.ndarray, rate: float, new_rate: float, edge: float | None, count: int | None = None
) -> np.ndarray:
    """Resample windows whose band ends at `edge`, narrowing it first where it would alias."""
    length = values.shape[-1]
    count = count or max(1, round(length * new_rate / rate))
    if new_rate == rate and count == length:
        return values
    if new_rate < rate and (edge is None or edge * RATE_PER_BAND > new_rate):
        values = Filter(lowpass=new_rate / RATE_PER_BAND).apply(values, rate)
    return interpolate(values, rate, new_rate, count, "linear")


def _carried(corner: float | None, rate: float) -> float | None:
    return corner if corner is not None and corner < 0.45 * rate else None


def _butterworth(
    values: np.ndarray,
    highpass: float | None,
    lowpass: float | None,
    rate: float,
    order: int,
    causal: bool,
) -> np.ndarray:
    lowest = highpass or lowpass
    if lowest is None:
        return values
    # Filtering the change from the first value keeps a flat window exactly flat.
    level = values[..., :1]
    if causal:
        filtered = sosfilt(_sections(rate, highpass, lowpass, order), values - level)
    else:
        filtered = filter_both_ways(values - level, rate, highpass, lowpass, order)
    if not highpass:
        filtered += level
    return np.ascontiguousarray(filtered)


@lru_cache(maxsize=256)
def _sections(rate: float, highpass: float | None, lowpass: float | None, order: int) -> np.ndarray:
    if highpass and lowpass:
        return butter(order, (highpass, lowpass), "bandpass", fs=rate, output="sos")
    kind = "highpass" if highpass else "lowpass"
    return butter(order, highpass or lowpass, kind, fs=rate, output="sos")
