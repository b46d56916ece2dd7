"""Cleaning a feature table with what a fold's training rows show, and nothing else.

Columns that are constant or often missing are dropped, gaps get the median, and the rest is
standardised: `z = nan_to_zero(x - median) * factor + offset`. A dropped column has factor zero.
"""

import threading
from collections.abc import Callable, Sequence

import numba
import numpy as np

from painnet.core.storage import Arrays
from painnet.corpora.corpus import LeftOut

MOST_MISSING = 0.25
_COLUMNS_AT_ONCE = 256
_MOST_WIDENED = 2**28  # numbers, which take 2 GB in float64
_MOST_FOLDS_AT_ONCE, _NUMBERS_AT_ONCE = 64, 2**22


def fit_cleaning(values: np.ndarray, trainings: Sequence[np.ndarray]) -> list[Arrays]:
    """Fit the cleaning of several folds, sorting each column once for all of them."""
    member = np.zeros((len(values), len(trainings)))
    for fold, rows in enumerate(trainings):
        member[rows, fold] = 1
    blocks = []
    for first in range(0, values.shape[1], _COLUMNS_AT_ONCE):
        columns = np.ascontiguousarray(values[:, first : first + _COLUMNS_AT_ONCE].T, np.float64)
        blocks.append(_column_statistics(columns, np.argsort(columns, axis=1), member))
    missing, median, shift, variance = np.concatenate(blocks).transpose(1, 2, 0)
    # Variation in the last digits of a float64 is rounding, not signal.
    kept = (missing <= MOST_MISSING) & (np.sqrt(variance) > 1e-12 * np.abs(median))
    factor = np.where(kept, 1 / np.sqrt(np.where(kept, variance, 1)), 0)
    return [
        {"median": m, "factor": f, "offset": -s * f, "missing": share}
        for m, f, s, share in zip(median, factor, shift, missing, strict=True)
    ]


class Cleanings:
    """Hands each fold's cleaning out once, to any thread. A batch is fitted when first needed."""

    def __init__(
        self, values: np.ndarray, rows_of: Callable[[int], np.ndarray], count: int
    ) -> None:
        self._values, self._rows_of, self._count = values, rows_of, count
        self._size = int(np.clip(_NUMBERS_AT_ONCE // max(values.shape), 1, _MOST_FOLDS_AT_ONCE))
        self._ready: dict[int, Arrays] = {}
        self._lock = threading.Lock()

    def take(self, place: int) -> Arrays:
        with self._lock:
            if place not in self._ready:
                first = place - place % self._size
                batch = range(first, min(first + self._size, self._count))
                fitted = fit_cleaning(self._values, [*map(self._rows_of, batch)])
                self._ready.update(zip(batch, fitted, strict=True))
            # A view would keep its whole batch in memory.
            return {name: array.copy() for name, array in self._ready.pop(place).items()}


def filled_and_scaled(values: np.ndarray, cleaning: Arrays, scale: bool) -> np.ndarray:
    """The kept columns in float64, unless they are very many. `values` may be overwritten."""
    kept = np.flatnonzero(cleaning["factor"])
    if not len(kept) == len(cleaning["factor"]) == values.shape[1]:
        values = values.take(kept, axis=1)
    narrow = values.dtype == np.float32 and values.size > _MOST_WIDENED
    values = np.ascontiguousarray(values, np.float32 if narrow else np.float64)
    median, factor, offset = (
        cleaning[name][kept].astype(np.float64).reshape(len(kept))
        for name in ("median", "factor", "offset")
    )
    _fill_and_scale(values, median, factor, offset, scale)
    return values


def dropped_columns(cleaning: Arrays, names: Sequence[str]) -> list[LeftOut]:
    often_missing = f"missing in over {MOST_MISSING:.0%} of a fold's training samples"
    constant = "constant in a fold's training samples"
    return [
        LeftOut(
            "column", names[i], often_missing if cleaning["missing"][i] > MOST_MISSING else constant
        )
        for i in np.flatnonzero(cleaning["factor"] == 0).tolist()
    ]


@numba.njit(cache=True, nogil=True)
def _fill_and_scale(
    values: np.ndarray, median: np.ndarray, factor: np.ndarray, offset: np.ndarray, scale: bool
) -> None:
    for index in range(len(values)):
        row = values[index]
        for j in range(len(row)):
            value = row[j] if abs(row[j]) < np.inf else median[j]
            row[j] = (value - median[j]) * factor[j] + offset[j] if scale else value


@numba.njit(cache=True, nogil=True)
def _column_statistics(columns: np.ndarray, order: np.ndarray, member: np.ndarray) -> np.ndarray:
    """Missing share, median, mean less median and variance once filled: (columns, 4, folds).

    Other rows enter the sums as exact zeros, so they cannot move even the last bit.
    """
    folds = member.shape[1]
    sizes = member.sum(axis=0)
    statistics = np.zeros((len(columns), 4, folds))
    for column in range(len(columns)):
        values, rows = columns[column], order[column]
        known = len(rows)
        present = sizes.copy()
        while known and np.isnan(values[rows[known - 1]]):  # NaN sorts last
            known -= 1
            present -= member[rows[known]]
        seen, lower, upper = np.zeros(folds), np.zeros(folds), np.zeros(folds)
        for row in rows[:known]:
            value, weights = values[row], member[row]
            for fold in range(folds):
                # The last value before the count passes the middle is the member that passes it.
                lower[fold] = value if 2 * seen[fold] < present[fold] else lower[fold]
                upper[fold] = value if 2 * seen[fold] < present[fold] + 1 else upper[fold]
                seen[fold] += weights[fold]
        median = np.where(present > 0, (lower + upper) / 2, 0.0)
        total, squares = np.zeros(folds), np.zeros(folds)
        for row in rows[:known]:
            value, weights = values[row], member[row]
            for fold in range(folds):
                deviation = weights[fold] * (value - median[fold])
                total[fold] += deviation
                squares[fold] += deviation * deviation
        shift = total / sizes
        statistics[column, 0] = 1 - present / sizes
        statistics[column, 1] = median
        statistics[column, 2] = shift
        statistics[column, 3] = np.maximum(squares / sizes - shift * shift, 0.0)
    return statistics
