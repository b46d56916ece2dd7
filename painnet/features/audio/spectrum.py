"""`features=spectrum`: quantiles of each mel band's level, over the loud frames of a sound."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy.fft import rfft
from torchaudio.functional import melscale_fbanks

from painnet.corpora.corpus import Corpus
from painnet.features.audio.bands import FLOOR, layout_at
from painnet.features.audio.sound_table import sound_table
from painnet.features.audio.voice import HIGHEST_RATE, LOWEST_RATE
from painnet.features.extraction import Extraction, Features
from painnet.features.quantiles import quantiles
from painnet.formats.sound import Sound

BANDS = 64
PERCENTILES = (10, 30, 50, 70, 90, 100)
LOUD_DECIBELS = 15  # below the loudest frame
_FRAMES_AT_ONCE = 512


def extract(
    corpus: Corpus,
    extraction: Extraction,
    rate: Annotated[int, Field(ge=LOWEST_RATE, le=HIGHEST_RATE)] | None,
) -> Features:
    def describe(sounds: Iterable[Sound], rate: int) -> Iterator[np.ndarray]:
        return (loud_spectrum(sound.at_rate(rate).values, rate).ravel() for sound in sounds)

    names = [f"mel{band}.p{percent}" for percent in PERCENTILES for band in range(BANDS)]
    return sound_table(corpus, extraction, describe, names, rate, torch.device("cpu"))


def loud_spectrum(values: np.ndarray, rate: int) -> np.ndarray:
    """(percentiles, bands), in decibels."""
    layout, (taper, bands) = layout_at(rate), _weights(rate)
    values = np.pad(values, (0, max(layout.window - len(values), 0)), "symmetric")
    frames = sliding_window_view(values, layout.window)[:: layout.hop]
    powers = np.empty((BANDS, len(frames)), np.float32)
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        spectra = rfft(frames[first : first + _FRAMES_AT_ONCE] * taper, layout.fft)
        powers[:, first : first + _FRAMES_AT_ONCE] = bands @ (spectra.real**2 + spectra.imag**2).T
    total = powers.sum(axis=0)
    loud = powers[:, total >= total.max() * 10 ** (-LOUD_DECIBELS / 10)]
    return quantiles(10 * np.log10(loud + FLOOR), [percent / 100 for percent in PERCENTILES])


@cache
def _weights(rate: int) -> tuple[np.ndarray, np.ndarray]:
    layout = layout_at(rate)
    taper = torch.hann_window(layout.window)
    bands = melscale_fbanks(layout.fft // 2 + 1, 0.0, layout.top, BANDS, rate, mel_scale="slaney")
    return (taper / taper.norm()).numpy(), bands.T.contiguous().numpy()
