"""Letting a linear model fit a smooth curve to each column, whatever its units and outliers."""

import numba
import numpy as np

MOST_DEGREE = 3
_KNOTS = 33


def fit_knots(values: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each column: (knots, columns)."""
    places = np.linspace(0, len(values) - 1, _KNOTS).round().astype(int)
    columns = np.array(values.T, order="C")
    columns.sort(axis=1)
    return np.array(columns[:, places].T, np.float64, order="C")


def expand(values: np.ndarray, knots: np.ndarray, degree: int) -> np.ndarray:
    """Legendre polynomials of each value's rank among the knots: (rows, degree × columns)."""
    if knots.shape != (_KNOTS, values.shape[1]):
        raise ValueError("the knots are those of other columns")
    return _expand(np.ascontiguousarray(values, np.float64), knots, degree)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _expand(values: np.ndarray, knots: np.ndarray, degree: int) -> np.ndarray:
    rows, columns = values.shape
    middles = (knots[1:] + knots[:-1]) / 2
    # Between equal knots the ramp is a step, on which a tied value gets the middle rank.
    slopes = 2 / np.maximum(knots[1:] - knots[:-1], 1e-300)
    expanded = np.empty((rows, degree * columns), np.float32)
    ranks = np.empty(columns)
    for row in range(rows):
        own, out = values[row], expanded[row]
        ranks[:] = 0
        for span in range(len(middles)):
            middle, slope = middles[span], slopes[span]
            for j in range(columns):
                ranks[j] += min(max((own[j] - middle[j]) * slope[j], -1.0), 1.0)
        for j in range(columns):
            # The polynomials' SDs are 1, 0.8 and 0.8, so the penalty prefers a straight line.
            rank = ranks[j] / len(middles)
            out[j] = np.sqrt(3) * rank
            if degree > 1:
                out[columns + j] = 0.8 * np.sqrt(5) * (3 * rank**2 - 1) / 2
            if degree > 2:
                out[2 * columns + j] = 0.8 * np.sqrt(7) * (5 * rank**3 - 3 * rank) / 2
    return expanded
