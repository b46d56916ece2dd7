"""Breaths and moans at a headset microphone, for a simulated visit."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from painnet.corpora.corpus import Clip
from painnet.corpora.simulation.events import Visit
from painnet.digests import digest
from painnet.formats.sound import Sound

RATE = 16_000
SECONDS = 4

_LENGTH = RATE * SECONDS
_TIME = np.arange(_LENGTH, dtype=np.float32) / RATE
_HERTZ = np.fft.rfftfreq(_LENGTH, 1 / RATE).astype(np.float32)


@dataclass(frozen=True)
class _Voice:
    pitch: float  # Hz
    formants: np.ndarray  # Hz
    breaths_per_second: float
    gain: float  # of the microphone
    hiss: float


def voice_clips(visit: Visit) -> list[Clip]:
    """One clip for each event, from its onset. A clip is made only when it is loaded."""
    random = visit.random("voice")
    female = visit.sex == "female"
    voice = _Voice(
        pitch=random.lognormal(np.log(200.0 if female else 115.0), 0.12),
        formants=random.lognormal(np.log([550.0, 1400.0, 2600.0]) + 0.14 * female, 0.06),
        breaths_per_second=random.uniform(0.2, 0.31),
        gain=random.lognormal(np.log(0.02), 0.35),
        hiss=random.lognormal(np.log(0.0006), 0.3),
    )
    return [
        Clip(
            digest("simulated voice", visit.seed, visit.person, event, float(pain)),
            partial(_sound, visit, voice, event),
        )
        for event, pain in enumerate(visit.pain)
    ]


def _sound(visit: Visit, voice: _Voice, event: int) -> Sound:
    random = visit.random(f"voice {event}")
    # Pain is often borne in silence, and people also sigh and hum for no reason.
    evoked = visit.reactivity * visit.pain[event] * random.gamma(2.0, 0.5)
    effort = float(np.tanh(evoked + random.exponential(0.25)))
    source = _breath(random, voice, effort)
    if random.random() < 0.05 + 0.6 * effort**2:
        source += _moan(random, voice, effort)
    formants = voice.formants * random.lognormal([0.15 * effort, 0.0, 0.0], 0.05)
    tract = sum(1 / (1 + ((_HERTZ - f) / (60 + 0.06 * f)) ** 2) for f in formants.tolist())
    heard = np.fft.irfft(np.fft.rfft(source) * (0.05 + tract))
    heard = voice.gain * heard + voice.hiss * random.standard_normal(_LENGTH, dtype=np.float32)
    return Sound(np.clip(heard, -1, 1).astype(np.float32), RATE)


def _breath(random: np.random.Generator, voice: _Voice, effort: float) -> np.ndarray:
    """Turbulence, which grows faster and louder with effort, and is loudest on the way out."""
    pace = voice.breaths_per_second * random.lognormal(0.35 * effort, 0.15)
    flow = np.sin(2 * np.pi * (pace * _TIME + random.random()))
    strength = random.lognormal(0.8 * effort, 0.3) * np.maximum(flow, -0.5 * flow)
    return strength * random.standard_normal(_LENGTH, dtype=np.float32)


def _moan(random: np.random.Generator, voice: _Voice, effort: float) -> np.ndarray:
    """A train of glottal pulses that swells and fades, higher and longer with effort."""
    length = int(RATE * random.uniform(0.3, 0.6 + 1.2 * effort))
    onset = random.integers(RATE // 2, _LENGTH - length)
    arc = np.sin(np.linspace(0, np.pi, length))
    pitch = voice.pitch * random.lognormal(0.25 * effort, 0.08) * (0.9 + 0.2 * arc)
    sawtooth = np.cumsum(pitch / RATE) % 1 - 0.5
    moan = np.zeros(_LENGTH, np.float32)
    moan[onset : onset + length] = random.lognormal(2.0 + effort, 0.4) * arc * sawtooth
    return moan
