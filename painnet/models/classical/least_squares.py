"""Ridge solutions for all training rows, or without one group of them, from one Gram matrix."""

from typing import Protocol

import numba
import numpy as np
from scipy.linalg import solve_triangular

from painnet.models.classical.cleaned_table import CleanedTable

# Past this many columns float32 halves the time, and the penalty dwarfs its rounding.
_MOST_IN_FLOAT64 = 1024


class System(Protocol):
    """Centred, weighted least squares. A refit without a group has an intercept of its own."""

    unit: float  # a row's mean squared distance from the mean row

    def held_out(self, alpha: float) -> np.ndarray:
        """Each row's outputs by a fit to the other groups."""
        ...

    def coefficients(self, alpha: float) -> np.ndarray:
        """(columns, outputs), by a fit to all rows."""
        ...


class ByColumns:
    """For more rows than columns: a Gram matrix of the columns for each group."""

    def __init__(
        self,
        table: CleanedTable,
        rows: np.ndarray,
        aims: np.ndarray,
        weights: np.ndarray,
        mean: np.ndarray,
        groups: list[np.ndarray],
    ) -> None:
        kind = np.float32 if len(mean) > _MOST_IN_FLOAT64 else np.float64
        self._groups, self._roots = groups, np.sqrt(weights)[:, None]
        self._parts = []
        for group in groups:
            part = np.ones((len(group), len(mean) + 1), kind)
            np.subtract(table.values[rows[group]], mean.astype(kind), out=part[:, :-1])
            part *= self._roots[group].astype(kind)
            self._parts.append(part)
        squares = sum(np.einsum("ij,ij->i", p, p).sum(dtype=float) for p in self._parts)
        self.unit = max(squares / weights.sum() - 1, 0.0) or 1.0
        for part in self._parts:  # as long as the rest, so that the intercept is barely penalised
            part[:, -1] *= np.sqrt(self.unit)
        self._grams = [part.T @ part for part in self._parts]
        self._sides = [
            part.T @ (aims[group] * self._roots[group]).astype(kind)
            for part, group in zip(self._parts, groups, strict=True)
        ]
        self._gram, self._side = np.asarray(sum(self._grams)), np.asarray(sum(self._sides))

    def held_out(self, alpha: float) -> np.ndarray:
        outputs = np.empty((len(self._roots), self._side.shape[1]))
        for group, part, gram, side in zip(
            self._groups, self._parts, self._grams, self._sides, strict=True
        ):
            outputs[group] = part @ _solve(self._gram - gram, self._side - side, alpha)
        return outputs / self._roots

    def coefficients(self, alpha: float) -> np.ndarray:
        return _solve(self._gram.copy(), self._side, alpha)[:-1].astype(float)


class ByRows:
    """For more columns than rows: a Gram matrix of the rows, which folds may share."""

    def __init__(
        self,
        table: CleanedTable,
        rows: np.ndarray,
        aims: np.ndarray,
        weights: np.ndarray,
        mean: np.ndarray,
        groups: list[np.ndarray],
    ) -> None:
        self._table, self._rows, self._groups, self._mean = table, rows, groups, mean
        gram = table.products(rows, rows)
        with_mean = gram @ weights / weights.sum()
        gram -= with_mean[:, None]
        gram -= with_mean - np.average(with_mean, weights=weights)
        self.unit = max(float(np.average(gram.diagonal(), weights=weights)), 0.0) or 1.0
        gram += 100 * self.unit  # a long constant column: an intercept that is barely penalised
        self._roots = np.sqrt(weights)[:, None]
        gram *= self._roots
        gram *= self._roots.T
        self._gram, self._aims = gram, aims * self._roots

    def held_out(self, alpha: float) -> np.ndarray:
        outputs = np.empty_like(self._aims)
        for group in self._groups:
            rest = np.delete(np.arange(len(outputs)), group)
            duals = _solve(self._gram[np.ix_(rest, rest)], self._aims[rest], alpha)
            outputs[group] = self._gram[np.ix_(group, rest)] @ duals
        return outputs / self._roots

    def coefficients(self, alpha: float) -> np.ndarray:
        duals = self._roots * _solve(self._gram.copy(), self._aims, alpha)
        return self._table.combine(self._rows, duals).T - np.outer(self._mean, duals.sum(axis=0))


def _solve(gram: np.ndarray, sides: np.ndarray, alpha: float) -> np.ndarray:
    """Overwrites `gram`."""
    gram.flat[:: len(gram) + 1] += alpha
    lower = _cholesky(gram)
    half = solve_triangular(lower, sides, lower=True, check_finite=False)
    return solve_triangular(lower, half, lower=True, trans="T", check_finite=False)


@numba.njit(cache=True, nogil=True)
def _cholesky(matrix: np.ndarray) -> np.ndarray:
    """NumPy's would work in float64, and SciPy's keeps other folds' threads waiting."""
    return np.linalg.cholesky(matrix.T)
