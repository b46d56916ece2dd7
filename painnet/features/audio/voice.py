"""From sounds to contours, and to the 980 features of Shoukry et al. 2020."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from painnet.errors import PainnetError
from painnet.features.audio.names import DESCRIPTORS, NAMES
from painnet.formats.sound import Sound

if TYPE_CHECKING:
    import torch

USUAL_RATE, LOWEST_RATE, HIGHEST_RATE = 16_000, 8_000, 48_000

_BATCH_SAMPLES = 2**20


def audio_features(
    values: ArrayLike,
    rate: int,
    *,
    analysis_rate: int = USUAL_RATE,
    filter_contours: bool = True,
    device: str = "cpu",
) -> pd.Series:
    """The 980 named features of one sound, given as (samples,) or (samples, channels)."""
    from painnet.features.audio.functionals import functionals

    contours = _of_array(values, rate, analysis_rate, filter_contours, device)
    return pd.Series(functionals(contours).ravel(), NAMES)


def audio_contours(
    values: ArrayLike,
    rate: int,
    *,
    analysis_rate: int = USUAL_RATE,
    filter_contours: bool = False,
    device: str = "cpu",
) -> pd.DataFrame:
    """The 70 descriptors of each frame, indexed by the second at which it starts."""
    from painnet.features.audio.bands import layout_at

    contours = _of_array(values, rate, analysis_rate, filter_contours, device)
    seconds = np.arange(len(contours)) * layout_at(analysis_rate).hop / analysis_rate
    return pd.DataFrame(contours, pd.Index(seconds, name="seconds"), DESCRIPTORS)


def contours_of(
    sounds: Iterable[Sound], rate: int, filter_contours: bool, device: "torch.device"
) -> Iterator[np.ndarray]:
    """Each sound's (frames, descriptors). Only one batch of sounds is in memory at a time."""
    from painnet.features.audio.contours import filter_in_place, with_deltas
    from painnet.features.audio.frames import analyse_frames
    from painnet.features.audio.rasta_plp import rasta_plp

    for batch in _batches(sounds, rate):
        for mfcc, levels, log_bands in analyse_frames(batch, rate, device):
            contours = np.empty((len(mfcc), len(DESCRIPTORS)), np.float32)
            with_deltas(mfcc, rasta_plp(log_bands, rate), levels, contours)
            if filter_contours:
                filter_in_place(contours)
            yield contours


def _batches(sounds: Iterable[Sound], rate: int) -> Iterator[list[np.ndarray]]:
    batch, samples = [], 0
    for sound in sounds:
        batch.append(sound.at_rate(rate).values)
        samples += len(batch[-1])
        if samples >= _BATCH_SAMPLES:
            yield batch
            batch, samples = [], 0
    if batch:
        yield batch


def _of_array(
    values: ArrayLike, rate: int, analysis_rate: int, filter_contours: bool, device: str
) -> np.ndarray:
    from painnet.core.devices import choose_device

    if not LOWEST_RATE <= analysis_rate <= HIGHEST_RATE:
        raise PainnetError(f"analysis_rate must be from {LOWEST_RATE} to {HIGHEST_RATE} Hz.")
    sound = _as_sound(np.asarray(values), rate)
    return next(contours_of([sound], int(analysis_rate), filter_contours, choose_device(device)))


def _as_sound(values: np.ndarray, rate: int) -> Sound:
    if not 1000 <= rate <= 1_000_000:
        raise PainnetError(
            f"rate={rate} is no sampling rate for sound. Give it in Hz, as in 48000."
        )
    if not values.size or values.ndim not in (1, 2) or values[0].size > min(len(values), 64):
        raise PainnetError(
            f"A sound has the shape (samples,) or (samples, channels), not {values.shape}."
        )
    if values.dtype in (np.int16, np.int32):
        values = values / -np.iinfo(values.dtype).min
    if values.dtype.kind != "f" or not np.isfinite(values).all():
        raise PainnetError("A sound holds finite floats with full scale at 1, or int16 or int32.")
    mono = values.mean(1) if values.ndim == 2 else values
    return Sound(np.ascontiguousarray(mono, np.float32), int(rate))
