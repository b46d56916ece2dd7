"""A sound as a sequence of log-mel pictures."""

import math
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.signal import get_window
from torchaudio.functional import melscale_fbanks

BANDS, COLUMNS = 128, 64
# The same for every clip, since level carries intensity. 0 dB is a full-scale sine.
FLOOR_DB = -100

_WINDOW_SECONDS = 0.025
_LONGEST_HOP_SECONDS = 0.01
_FFT_SECONDS = 0.064  # padded, so that the narrowest band holds a bin
_WINDOWS_AT_ONCE = 2048


def mel_pictures(values: np.ndarray, rate: int, steps: int) -> np.ndarray:
    """Equal parts of a sound, as uint8 (steps, 1, bands, columns), with high bands on top.

    A column averages the power of as many windows as cover it, so no part of a long clip is missed.
    """
    window, length, filters = _analysis(rate)
    columns = steps * COLUMNS
    in_column = math.ceil(len(values) / columns / (_LONGEST_HOP_SECONDS * rate))
    centres = (np.arange(columns * in_column) + 0.5) * (len(values) / (columns * in_column))
    if len(values) < len(window):
        values = np.pad(values, (0, len(window) - len(values)))
    # Windows stay inside the clip: an edge against padding would draw a click.
    starts = (centres - len(window) / 2).astype(int).clip(0, len(values) - len(window))
    windows = sliding_window_view(values, len(window))
    blocks = np.array_split(starts.reshape(columns, -1), math.ceil(len(starts) / _WINDOWS_AT_ONCE))
    power = np.concatenate(
        [(np.abs(fft.rfft(windows[block] * window, length)) ** 2).mean(axis=1) for block in blocks]
    )
    decibels = 10 * np.log10(np.maximum(power @ filters, 10 ** (FLOOR_DB / 10)))
    grey = np.rint(255 * (1 - decibels / FLOOR_DB)).clip(0, 255).astype(np.uint8)
    return grey.reshape(steps, 1, COLUMNS, BANDS).swapaxes(2, 3)[:, :, ::-1].copy()


@lru_cache
def _analysis(rate: int) -> tuple[np.ndarray, int, np.ndarray]:
    window = get_window("hann", round(_WINDOW_SECONDS * rate)).astype(np.float32)
    length = 2 ** math.ceil(math.log2(_FFT_SECONDS * rate))
    filters = melscale_fbanks(length // 2 + 1, 0, rate / 2, BANDS, rate).numpy()
    return window * (2 / window.sum()), length, filters / filters.sum(axis=0)
