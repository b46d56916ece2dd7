"""Mains hum: finding it in a signal, and taking it out of a window without touching the rest."""

from functools import lru_cache

import numpy as np

MAINS_HERTZ = (50.0, 60.0)
_HARMONICS = 3
_LEAST_HERTZ = 20.0  # where a slow rate folds the hum below this, it could be the signal
_LEAST_SHARE = 0.5  # of the power in a second's point-to-point changes
_FEWEST_POINTS = 80
_PIECE_SECONDS, _DEGREE = 2.0, 5  # the mains wander by up to 0.2 Hz


def humming_seconds(values: np.ndarray, rate: float) -> np.ndarray:
    """Along the last axis, for each second and each of `MAINS_HERTZ`, whether its hum dominates."""
    size = min(round(rate), values.shape[-1] - 1)
    if size < _FEWEST_POINTS or size < rate / 2:
        return np.zeros((*values.shape[:-1], 1, len(MAINS_HERTZ)), bool)
    count = (values.shape[-1] - 1) // size
    changes = np.diff(values[..., : count * size + 1]).reshape(*values.shape[:-1], count, size)
    power = np.einsum("...i,...i->...", changes, changes)
    shares = [np.square(changes @ _waves(m, rate, size, 1, 1)).sum(axis=-1) for m in MAINS_HERTZ]
    return np.stack(shares, axis=-1) > _LEAST_SHARE * power[..., None]


def without_hum(windows: np.ndarray, rate: float) -> np.ndarray:
    """In place, for finite (windows, time). Those with no hum stay exactly as they are."""
    found = humming_seconds(windows, rate).mean(axis=1)
    pieces = max(round(windows.shape[1] / rate / _PIECE_SECONDS), 1)
    for row in np.flatnonzero(found.max(axis=1) > 0.25):
        mains = MAINS_HERTZ[found[row].argmax()]
        for piece in np.array_split(windows[row], pieces):
            waves, fit = _fitting(mains, rate, len(piece))
            piece -= waves @ (fit @ piece)
    return windows


@lru_cache(maxsize=32)
def _waves(mains: float, rate: float, points: int, harmonics: int, degree: int) -> np.ndarray:
    """Orthonormal columns that span a hum whose size and phase change slowly."""
    envelopes = np.polynomial.legendre.legvander(np.linspace(-1, 1, points), degree)
    columns = [np.zeros((points, 1))]
    for hertz in mains * np.arange(1, harmonics + 1):
        if abs(hertz - rate * round(hertz / rate)) >= _LEAST_HERTZ:
            phase = 2 * np.pi * hertz / rate * np.arange(points)[:, None]
            columns += [envelopes * np.cos(phase), envelopes * np.sin(phase)]
    # At half the rate, as with 50 Hz sampled at 100, the sines vanish.
    basis, sizes, _ = np.linalg.svd(np.hstack(columns), full_matrices=False)
    return np.ascontiguousarray(basis[:, sizes > 1e-3])


@lru_cache(maxsize=32)
def _fitting(mains: float, rate: float, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The waves, and their least-squares weights beside a slow signal, which they must not fit."""
    waves = _waves(mains, rate, points, _HARMONICS, _DEGREE)
    slow = np.polynomial.legendre.legvander(np.linspace(-1, 1, points), 2 * _DEGREE)
    return waves, np.linalg.pinv(np.hstack([waves, slow]))[: waves.shape[1]]
