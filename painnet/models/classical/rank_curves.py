"""Letting a linear model fit a smooth curve to each column, whatever its units and outliers."""

import numba
import numpy as np

MOST_DEGREE = 3
_KNOTS = 33
_COLUMNS_AT_ONCE = 16  # so that they are sorted in the processor's cache


def fit_knots(values: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each column: (knots, columns)."""
    places = np.linspace(0, len(values) - 1, _KNOTS).round().astype(int)
    knots = np.empty((_KNOTS, values.shape[1]))
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        columns = np.array(values[:, first : first + _COLUMNS_AT_ONCE].T, order="C")
        columns.sort(axis=1)
        knots[:, first : first + _COLUMNS_AT_ONCE] = columns[:, places].T
    return knots


def expand(values: np.ndarray, knots: np.ndarray, degree: int) -> np.ndarray:
    """Legendre polynomials of each value's rank among the knots: (rows, degree × columns)."""
    if knots.shape != (_KNOTS, values.shape[1]):
        raise ValueError("the knots are those of other columns")
    # NumPy asks the system for large pages, which numba's own arrays would lack.
    expanded = np.empty((len(values), degree * values.shape[1]), np.float32)
    _expand(np.ascontiguousarray(values, np.float64), knots, degree, expanded)
    return expanded


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _expand(values: np.ndarray, knots: np.ndarray, degree: int, expanded: np.ndarray) -> None:
    columns = values.shape[1]
    middles = (knots[1:] + knots[:-1]) / 2
    # Between equal knots the ramp is a step, on which a tied value gets the middle rank.
    slopes = 2 / np.maximum(knots[1:] - knots[:-1], 1e-300)
    sums = np.empty(columns)
    for row in range(len(values)):
        own, out = values[row], expanded[row]
        sums[:] = 0
        for span in range(0, _KNOTS - 1, 2):  # two at once halve the loads and stores
            middle, slope = middles[span], slopes[span]
            later, steep = middles[span + 1], slopes[span + 1]
            for j in range(columns):
                total = sums[j] + min(max((own[j] - middle[j]) * slope[j], -1.0), 1.0)
                sums[j] = total + min(max((own[j] - later[j]) * steep[j], -1.0), 1.0)
        sums /= _KNOTS - 1
        # The polynomials' SDs are 1, 0.8 and 0.8, so the penalty prefers a straight line.
        square, cube = out[columns:], out[2 * columns :]
        for j in range(columns):
            out[j] = np.sqrt(3) * sums[j]
        for j in range(columns if degree > 1 else 0):
            square[j] = 0.8 * np.sqrt(5) * (3 * sums[j] ** 2 - 1) / 2
        for j in range(columns if degree > 2 else 0):
            cube[j] = 0.8 * np.sqrt(7) * (5 * sums[j] ** 3 - 3 * sums[j]) / 2
