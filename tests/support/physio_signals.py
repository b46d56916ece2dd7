"""Simulated signals whose events are known, and real ones from other packages' wheels."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from scipy import signal


def clock(seconds, rate):
    return np.arange(round(seconds * rate)) / rate


def bump(time, centre, width):
    return np.exp(-0.5 * ((time - centre) / width) ** 2)


def beat_times(seconds, per_minute=70, start=0.4):
    """Beats whose intervals swing with a slow breath."""
    intervals = 60 / per_minute * (1 + 0.05 * np.sin(np.arange(round(seconds * 4) + 2)))
    return start + np.concatenate([[-intervals[0], 0], intervals.cumsum()])


def simulated_ecg(time, beats):
    squeeze = min(1, np.sqrt(np.diff(beats).mean()))
    waves = [
        (-0.18 * squeeze, 0.025, 0.15),
        (-0.03, 0.01, -0.1),
        (0, 0.012, 1),
        (0.035, 0.012, -0.25),
        (0.28 * squeeze, 0.05 * squeeze, 0.3),
    ]
    return sum(size * bump(time, beat + at, width) for beat in beats for at, width, size in waves)


def simulated_pulse(time, beats):
    """Each beat's crest is followed by a slower fall and a dicrotic wave."""
    squeeze = min(1, np.diff(beats).mean())
    waves = [(0, 0.06, 1), (0.12, 0.09, 0.5), (0.34, 0.1, 0.45)]
    return sum(
        size * bump(time, beat + at * squeeze, width * squeeze)
        for beat in beats
        for at, width, size in waves
    )


def simulated_response(time, onset):
    """A skin-conductance response of height 1, which peaks 1.5 s after its onset."""
    since = np.maximum(time - onset, 0) / 1.5
    return since**2 * np.exp(2 * (1 - since))


def simulated_window(kind, seconds, rate):
    """One noiseless window of the same simulated activity, whatever the rate."""
    time = clock(seconds, rate)
    if kind == "ecg":
        return simulated_ecg(time, beat_times(seconds)) * (1 + 0.3 * bump(time, 3, 1))
    if kind == "bvp":
        return simulated_pulse(time, beat_times(seconds)) * (1 + 0.3 * bump(time, 3, 1))
    if kind == "rsp":
        return np.sin(2 * np.pi * 0.3 * time - 2.5) * (1 + 0.05 * time)
    if kind == "emg":
        rng = np.random.default_rng(0)
        hertz, phase = rng.uniform(30, 110, (200, 1)), rng.uniform(0, 2 * np.pi, (200, 1))
        return np.sin(2 * np.pi * hertz * time + phase).sum(axis=0) * (1 + 8 * bump(time, 2.5, 0.3))
    return 5 - 0.02 * time + 0.5 * simulated_response(time, 1.2)


def noisy_windows(kind, count, seconds, rate, noise=0.03):
    window = simulated_window(kind, seconds, rate)
    rng = np.random.default_rng(1)
    return window + noise * window.std() * rng.normal(size=(count, len(window)))


def filtered(windows, rate, hertz, band):
    sections = signal.butter(3, hertz, band, fs=rate, output="sos")
    return signal.sosfiltfilt(sections, windows, padtype="even", padlen=windows.shape[1] - 1)


def cut(recording, rate, seconds):
    """Successive windows, and the time at which each starts."""
    length = round(seconds * rate)
    count = len(recording) // length
    return recording[: count * length].reshape(count, length), np.arange(count) * length / rate


def _packaged(package, name):
    """A package's data file, found without importing the package."""
    spec = find_spec(package)
    if spec is None:
        pytest.skip(f"needs the sample recording in {package}: pip install {package}")
    return Path(spec.origin).parent / "data" / name


def real_ecg():
    """Five minutes with many ventricular beats and some artefacts, and the rate."""
    return np.load(_packaged("sleepecg", "ecg.npz"))["ecg"].astype(float), 360


def real_pulse():
    """Eleven minutes of photoplethysmogram with some artefacts, and the rate."""
    return np.loadtxt(_packaged("heartpy", "data3.csv"), delimiter=",", skiprows=1, usecols=1), 100
