"""Kernels, as functions of dot products."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numba
import numpy as np

from painnet.errors import PainnetError
from painnet.models.classical.cleaned_table import CleanedTable, dot_products, squared_lengths

_ROWS_AT_ONCE = 248  # a square block stays in the processor's cache


@dataclass(frozen=True)
class Kernel:
    """The fields are those of scikit-learn's `SVC`."""

    kernel: str
    gamma: float
    degree: int
    coef0: float

    def within(self, table: CleanedTable, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        lengths = table.squared_lengths(first), table.squared_lengths(second)
        return self._of_products(table.products(first, second), *lengths)

    def matrix(self, table: CleanedTable, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All pairs in float32 and the diagonal in float64, which is how libsvm holds them."""
        matrix, diagonal = np.empty((len(rows), len(rows)), np.float32), np.empty(len(rows))
        with np.errstate(over="ignore"):
            parts = [slice(n, n + _ROWS_AT_ONCE) for n in range(0, len(rows), _ROWS_AT_ONCE)]
            for some, others in combinations_with_replacement(parts, 2):
                block = self.within(table, rows[some], rows[others])
                if some is others:
                    if self.kernel == "rbf":  # exactly, since rounding would break ties
                        np.fill_diagonal(block, 1)
                    diagonal[some] = block.diagonal()
                _put_both_ways(matrix, block, some.start, others.start)
        if not np.isfinite(matrix.diagonal()).all():
            raise PainnetError("The SVM's kernel overflows. Lower model.gamma or model.degree.")
        return matrix, diagonal

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        lengths = squared_lengths(first), squared_lengths(second)
        return self._of_products(dot_products(first, second), *lengths)

    def _of_products(
        self, products: np.ndarray, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        if self.kernel == "rbf":
            _to_exponents(products, first, second, self.gamma)
            np.exp(products, out=products)
        elif self.kernel == "poly":
            _to_powers(products, self.gamma, self.coef0, self.degree)
        return products


@numba.njit(cache=True, nogil=True)
def _put_both_ways(matrix: np.ndarray, block: np.ndarray, top: int, left: int) -> None:
    height, width = block.shape
    for j in range(width):
        target = matrix[left + j, top : top + height]
        for i in range(height):
            target[i] = block[i, j]
    for i in range(height):
        target = matrix[top + i, left : left + width]
        for j in range(width):
            target[j] = block[i, j]


@numba.njit(cache=True, nogil=True)
def _to_exponents(
    products: np.ndarray, first: np.ndarray, second: np.ndarray, gamma: float
) -> None:
    for i in range(len(first)):
        row = products[i]
        for j in range(len(second)):
            row[j] = -gamma * max(first[i] + second[j] - 2 * row[j], 0.0)


@numba.njit(cache=True, nogil=True)
def _to_powers(products: np.ndarray, gamma: float, coef0: float, degree: int) -> None:
    for row in products:
        base = gamma * row + coef0
        row[:] = base
        for _ in range(degree - 1):
            row *= base
