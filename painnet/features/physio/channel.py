"""All the features of one channel, by its kind."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import bvp, ecg, eda, emg, general, levels, rsp
from .blocks import checked, in_blocks
from .conditioning import COURSE_RATE, resample, running_rms
from .traces import Features, Traces


@dataclass(frozen=True)
class Kind:
    """How one kind of signal is analysed."""

    # Windows are brought to this rate, so that features compare across devices. None keeps the
    # recorded rate, for a signal that fills whatever band it is given.
    rate: float | None
    # Set for oscillations, whose slow course is that of their amplitude.
    envelope_seconds: float | None = None
    own_features: Callable[[Traces], Features] | None = None
    has_general: bool = True


KINDS = {
    "eda": Kind(COURSE_RATE, own_features=eda.features),
    "ecg": Kind(128.0, envelope_seconds=1.0, own_features=ecg.features),
    "emg": Kind(None, envelope_seconds=emg.ENVELOPE_SECONDS, own_features=emg.features),
    "rsp": Kind(COURSE_RATE, own_features=rsp.features),
    "bvp": Kind(64.0, envelope_seconds=1.0, own_features=bvp.features),
    "pupil": Kind(COURSE_RATE),
    **dict.fromkeys(
        ("au", "motion", "level"),
        Kind(COURSE_RATE, own_features=levels.features, has_general=False),
    ),
    "other": Kind(128.0),
}


def describe(windows: np.ndarray, rate: float, kind: str) -> Features:
    """Named features of ``(n, time)`` windows sampled at ``rate`` Hz, each of shape ``(n,)``.

    The names and their order depend on ``kind`` alone, and a window's values on that window alone.
    A feature that is undefined for a window is NaN.
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}; got {kind!r}")
    return in_blocks(partial(_describe, float(rate), KINDS[kind]), checked(windows, rate))


def _describe(rate: float, kind: Kind, windows: np.ndarray) -> Features:
    wave = Traces.of(windows, rate)
    if kind.rate is not None:
        wave = wave.derive(*resample(wave.z, rate, kind.rate))
    own = kind.own_features(wave) if kind.own_features else {}
    if not kind.has_general:
        return own
    course = _course(wave, kind)
    # At the recorded rate, point-to-point measures would describe the device, not the person.
    detail = course if kind.rate is None else wave
    return general.features(wave, detail, course) | own


def _course(wave: Traces, kind: Kind) -> Traces:
    if kind.rate == COURSE_RATE:
        return wave
    slow = wave.z
    if kind.envelope_seconds is not None:
        slow = running_rms(slow, wave.rate, kind.envelope_seconds)
    return wave.derive(*resample(slow, wave.rate, COURSE_RATE))
