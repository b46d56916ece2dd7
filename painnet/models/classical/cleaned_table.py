"""A cleaned feature table, with the dot products of its rows computed at most once."""

import threading
from functools import cached_property

import numba
import numpy as np

# Past this, a matrix of all pairs takes over a gigabyte, and products are computed as needed.
MOST_ROWS_PAIRED = 12_000
_NUMBERS_AT_ONCE = 2**21
# Up to this width, computing a product again is quicker than storing it.
_MOST_COLUMNS_RECOMPUTED = 256


class CleanedTable:
    """Threads may share one. A product of two rows never depends on any other row."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values
        self._gram: np.ndarray | None = None
        self._lengths: np.ndarray | None = None
        self._lock = threading.Lock()

    @property
    def is_paired(self) -> bool:
        return len(self.values) <= MOST_ROWS_PAIRED

    @property
    def _stores_products(self) -> bool:
        return self.is_paired and self.values.shape[1] > _MOST_COLUMNS_RECOMPUTED

    def are_finite(self, rows: np.ndarray) -> bool:
        return bool(np.isfinite(self._sums[rows]).all())

    @cached_property
    def _sums(self) -> np.ndarray:
        return self.values.sum(axis=1)

    def products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._stores_products:
            return _submatrix(self._all_products(), first, second)
        left = self.values[first]
        return dot_products(left, left if second is first else self.values[second])

    def squared_lengths(self, rows: np.ndarray) -> np.ndarray:
        if self._lengths is None:
            self._lengths = (
                self._all_products().diagonal().copy()
                if self._stores_products
                else squared_lengths(self.values)
            )
        return self._lengths[rows]

    def combine(self, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """`coefficients.T @ values[rows]` in float64, with no copy of the rows."""
        return _combine(self.values, rows, np.ascontiguousarray(coefficients))

    def _all_products(self) -> np.ndarray:
        with self._lock:
            if self._gram is None:
                self._gram = dot_products(self.values, self.values)
            return self._gram


def dot_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In float64, converting a block of columns at a time."""
    width = max(1024, _NUMBERS_AT_ONCE // max(len(first), len(second), 1))

    def of_block(start: int) -> np.ndarray:
        left = np.asarray(first[:, start : start + width], np.float64)
        right = left if second is first else second[:, start : start + width]
        return left @ np.asarray(right, np.float64).T

    total = of_block(0)
    for start in range(width, first.shape[1], width):
        total += of_block(start)
    return total


def squared_lengths(values: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", values, values, dtype=np.float64)


@numba.njit(cache=True, nogil=True)
def _submatrix(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    part, places = np.empty((len(rows), len(columns))), columns.astype(np.uint32)
    for i in range(len(rows)):
        source, target = matrix[rows[i]], part[i]
        for j in range(len(places)):
            target[j] = source[places[j]]
    return part


@numba.njit(cache=True, nogil=True)
def _combine(values: np.ndarray, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    sums = np.zeros((coefficients.shape[1], values.shape[1]))
    for i in range(len(rows)):
        row = values[rows[i]]
        for output in range(len(sums)):
            total, coefficient = sums[output], coefficients[i, output]
            for j in range(len(row)):
                total[j] += coefficient * row[j]
    return sums
