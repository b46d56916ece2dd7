"""The few operations on large matrices that ridge regression needs, on the host or on a GPU.

A `Matrix` is whatever `put` gives. Both kinds take `@`, `.T`, `+`, `-` and NumPy's indices, so the
solvers are written once.
"""

from typing import Any

import numba
import numpy as np
from scipy.linalg import solve_triangular

from painnet.models.classical.cleaned_table import CleanedTable

Matrix = Any


class Algebra:
    out_of_memory: tuple[type[Exception], ...] = ()

    def put(self, array: np.ndarray) -> Matrix:
        return array

    def times(self, left: Matrix, right: Matrix) -> np.ndarray:
        """Either may be an array on the host, of the other's type."""
        return np.asarray(left @ right)

    def products(self, table: CleanedTable, rows: np.ndarray) -> np.ndarray:
        return table.products(rows, rows)

    def solve(self, gram: Matrix, sides: np.ndarray, alpha: float) -> np.ndarray:
        """With `alpha` added to the diagonal. Overwrites `gram`."""
        gram.flat[:: len(gram) + 1] += alpha
        lower = _cholesky(gram)
        half = solve_triangular(lower, sides, lower=True, check_finite=False)
        return solve_triangular(lower, half, lower=True, trans="T", check_finite=False)


class TorchAlgebra(Algebra):
    def __init__(self, device: str) -> None:
        import torch  # which a study on the host does without

        self._torch, self._device = torch, device
        self.out_of_memory = (torch.OutOfMemoryError,)

    def put(self, array: np.ndarray) -> Matrix:
        return self._torch.as_tensor(array, device=self._device)

    def times(self, left: Matrix, right: Matrix) -> np.ndarray:
        return np.asarray((self.put(left) @ self.put(right)).cpu())

    def products(self, table: CleanedTable, rows: np.ndarray) -> np.ndarray:
        values = self.put(table.values[rows]).double()
        return self.times(values, values.T)

    def solve(self, gram: Matrix, sides: np.ndarray, alpha: float) -> np.ndarray:
        gram.diagonal().add_(alpha)
        lower, failed = self._torch.linalg.cholesky_ex(gram)
        if failed:
            raise np.linalg.LinAlgError
        return np.asarray(self.put(sides).cholesky_solve(lower).cpu())


@numba.njit(cache=True, nogil=True)
def _cholesky(matrix: np.ndarray) -> np.ndarray:
    """NumPy's would work in float64, and SciPy's keeps other folds' threads waiting."""
    return np.linalg.cholesky(matrix.T)
