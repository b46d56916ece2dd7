"""Ridge solutions for all training rows, or without one group of them, from one Gram matrix."""

from functools import cached_property
from typing import Any, Protocol

import numba
import numpy as np

from painnet.models.classical.algebra import Algebra, Matrix
from painnet.models.classical.cleaned_table import CleanedTable

# Past this many columns float32 halves the time, and the penalty dwarfs its rounding.
_MOST_IN_FLOAT64 = 1024
# Bounds on the coefficients' relative error. The true one is far smaller.
_TOLERANCE, _ROUGH_TOLERANCE = 3e-3, 3e-2
_MOST_DIRECTIONS = 400


class System(Protocol):
    """Centred, weighted least squares. A refit without a group has an intercept of its own."""

    unit: float  # a row's mean squared distance from the mean row

    def held_out(self, alpha: float, rough: bool = False) -> np.ndarray:
        """Each row's outputs by a fit to the other groups. `rough` suffices to rank penalties."""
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
        algebra: Algebra,
    ) -> None:
        kind = np.float32 if len(mean) > _MOST_IN_FLOAT64 else np.float64
        self._groups, self._roots, self._algebra = groups, np.sqrt(weights)[:, None], algebra
        parts = [np.empty((len(group), len(mean) + 1), kind) for group in groups]
        squares = sum(
            _centre(table.values, rows[group], mean.astype(kind), self._roots[group, 0], part)
            for group, part in zip(groups, parts, strict=True)
        )
        self.unit = max(squares / weights.sum(), 0.0) or 1.0
        for part in parts:  # as long as the rest, so that the intercept is barely penalised
            part[:, -1] *= np.sqrt(self.unit)
        self._sides = [
            part.T @ (aims[group] * self._roots[group]).astype(kind)
            for part, group in zip(parts, groups, strict=True)
        ]
        self._side, self._parts = np.asarray(sum(self._sides)), [*map(algebra.put, parts)]

    @cached_property
    def _grams(self) -> list[Matrix]:
        return [part.T @ part for part in self._parts]

    @cached_property
    def _gram(self) -> Matrix:
        return sum(self._grams)

    def held_out(self, alpha: float, rough: bool = False) -> np.ndarray:
        outputs = np.empty((len(self._roots), self._side.shape[1]))
        for group, part, gram, side in zip(
            self._groups, self._parts, self._grams, self._sides, strict=True
        ):
            slopes = self._algebra.solve(self._gram - gram, self._side - side, alpha)
            outputs[group] = self._algebra.times(part, slopes)
        return outputs / self._roots

    def coefficients(self, alpha: float) -> np.ndarray:
        return self._algebra.solve(self._gram + 0, self._side, alpha)[:-1].astype(float)


class BySubspace(ByColumns):
    """For many columns and one output, with no Gram matrix of the columns.

    The fits without each group are alike, and so are those of neighbouring penalties. All are
    solved in one small subspace, which grows along their gradients until those vanish.
    """

    def __init__(self, table: CleanedTable, rows: np.ndarray, aims: np.ndarray, *rest: Any) -> None:
        """Of two classes' centred indicators, one is the other's negative."""
        super().__init__(table, rows, aims[:, -1:], *rest)
        self._signs = np.array([-1.0, 1.0][-aims.shape[1] :])
        self._targets = np.hstack([*(self._side - own for own in self._sides), self._side])
        # Rows are filled as directions are found.
        self._count, room = 0, _MOST_DIRECTIONS + len(self._parts) + 1
        self._basis = np.empty((room, len(self._side)))
        self._images = [np.empty((room, len(part))) for part in self._parts]
        self._products = np.empty((len(self._parts), room, room))  # of each group's images
        # Each group's Gram matrix times the basis, so that a gradient takes no pass over the rows.
        self._pulls = np.empty((len(self._parts), *self._basis.shape))
        self._solved: dict[tuple[float, float], np.ndarray | None] = {}

    def held_out(self, alpha: float, rough: bool = False) -> np.ndarray:
        if (weights := self._weights(alpha, _ROUGH_TOLERANCE if rough else _TOLERANCE)) is None:
            return super().held_out(alpha) * self._signs
        outputs = np.empty((len(self._roots), 1))
        for own, group, image in zip(weights, self._groups, self._images, strict=False):
            outputs[group, 0] = own @ image[: len(own)]
        return outputs / self._roots * self._signs

    def coefficients(self, alpha: float) -> np.ndarray:
        if (weights := self._weights(alpha, _TOLERANCE)) is None:
            return super().coefficients(alpha) * self._signs
        return np.outer(weights[-1] @ self._basis[: weights.shape[1], :-1], self._signs)

    def _weights(self, alpha: float, tolerance: float) -> np.ndarray | None:
        """On the basis: a row for the fit without each group, then one for all the rows.

        None if the penalty is so small that factorising is quicker.
        """
        if (alpha, tolerance) not in self._solved:
            self._solved[alpha, tolerance] = self._descend(alpha, tolerance)
        return self._solved[alpha, tolerance]

    def _descend(self, alpha: float, tolerance: float) -> np.ndarray | None:
        sides = self._targets.T.astype(float)
        while (count := self._count) <= _MOST_DIRECTIONS:
            basis, products = self._basis[:count], self._products[:, :count, :count]
            whole = products.sum(axis=0) + alpha * np.eye(count)
            systems = np.concatenate([whole - products, whole[None]])
            weights: np.ndarray = np.linalg.solve(systems, (sides @ basis.T)[..., None])[..., 0]
            descents = sides - alpha * weights @ basis
            for place, pulls in enumerate(self._pulls):
                others = np.arange(len(weights)) != place
                descents[others] -= weights[others] @ pulls[:count]
            errors, sizes = np.linalg.norm(descents, axis=1), np.linalg.norm(weights, axis=1)
            if not (far := errors > tolerance * alpha * sizes).any():
                return weights
            self._extend(descents[far])
        return None

    def _extend(self, directions: np.ndarray) -> None:
        basis = self._basis[: self._count]
        for _ in range(2):  # once leaves rounding behind
            directions = np.linalg.qr((directions - directions @ basis.T @ basis).T)[0].T
        new = slice(self._count, count := self._count + len(directions))
        self._basis[new], self._count = directions, count
        narrow = directions.astype(self._side.dtype, "C")
        for part, image, products, pulls in zip(
            self._parts, self._images, self._products, self._pulls, strict=True
        ):
            image[new] = found = self._algebra.times(narrow, part.T)
            pulls[new] = self._algebra.times(found, part)
            products[new, :count] = image[new] @ image[:count].T
            products[:count, new] = products[new, :count].T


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
        algebra: Algebra,
    ) -> None:
        self._table, self._rows, self._groups, self._mean = table, rows, groups, mean
        self._algebra, gram = algebra, algebra.products(table, rows)
        with_mean = gram @ weights / weights.sum()
        gram -= with_mean[:, None]
        gram -= with_mean - np.average(with_mean, weights=weights)
        self.unit = max(float(np.average(gram.diagonal(), weights=weights)), 0.0) or 1.0
        gram += 100 * self.unit  # a long constant column: an intercept that is barely penalised
        self._roots = np.sqrt(weights)[:, None]
        gram *= self._roots
        gram *= self._roots.T
        self._gram, self._aims = algebra.put(gram), aims * self._roots

    def held_out(self, alpha: float, rough: bool = False) -> np.ndarray:
        outputs = np.empty_like(self._aims)
        for group in self._groups:
            rest = np.delete(np.arange(len(outputs)), group)
            duals = self._algebra.solve(self._gram[rest[:, None], rest], self._aims[rest], alpha)
            outputs[group] = self._algebra.times(self._gram[group[:, None], rest], duals)
        return outputs / self._roots

    def coefficients(self, alpha: float) -> np.ndarray:
        duals = self._roots * self._algebra.solve(self._gram + 0, self._aims, alpha)
        return self._table.combine(self._rows, duals).T - np.outer(self._mean, duals.sum(axis=0))


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"})
def _centre(
    values: np.ndarray, rows: np.ndarray, mean: np.ndarray, roots: np.ndarray, out: np.ndarray
) -> float:
    """Centred and weighted rows, each with its weight last. Returns their sum of squares."""
    squares = 0.0
    for place in range(len(rows)):
        row, own, root = values[rows[place]], out[place], roots[place]
        for j in range(len(mean)):
            own[j] = value = (row[j] - mean[j]) * root
            squares += value * value
        own[-1] = root
    return squares
