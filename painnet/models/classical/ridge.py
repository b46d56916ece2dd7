"""Ridge regression on numbers or on class indicators, with its penalty chosen by subject."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, partial
from itertools import compress
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat
from scipy.special import softmax

from painnet.core.storage import Arrays
from painnet.errors import PainnetError
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training, rank_curves
from painnet.models.classical.algebra import Algebra, TorchAlgebra
from painnet.models.classical.calibration import fit_mixing, fit_scaling
from painnet.models.classical.cleaned_table import CleanedTable, dot_products
from painnet.models.classical.least_squares import ByColumns, ByRows, BySubspace, System
from painnet.protocol.design import subject_groups

INNER_FOLDS = 5
MOST_PAIRED = 20_000  # rows or columns, whichever are fewer
# What `alpha=auto` walks along, in units of a row's mean squared length.
_RELATIVE_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
_FIRST_TRIED = _RELATIVE_PENALTIES.index(3.0)
_MOST_MIXED_CLASSES = 20
_MOST_FACTORISED = 1500  # rows or columns, whichever are fewer
_UNTESTED_SHARPNESS = 4.0  # the logistic function's inverse slope at one half


class Ridge(ClassicalModel):
    """With `degree`, an additive model: a polynomial of each column's rank."""

    uses_gpu = True
    weights_suffice = True  # each class's bias is fitted on people whom the fit left out

    def __init__(
        self,
        alpha: PositiveFloat | Literal["auto"] = "auto",
        degree: Annotated[int, Field(ge=1, le=rank_curves.MOST_DEGREE)] | None = None,
    ) -> None:
        self.alpha, self.degree = alpha, degree
        self.wants_standardised = degree is None

    def fit(self, training: Training) -> Fitted:
        if training.device:
            algebra = TorchAlgebra(training.device)
            with suppress(*algebra.out_of_memory):
                return self._fit(training, algebra)
        return self._fit(training, Algebra())

    def _fit(self, training: Training, algebra: Algebra) -> Fitted:
        weights = np.ones(len(training.rows)) if training.weights is None else training.weights
        classes = training.classes
        aims = np.eye(classes)[training.targets] if classes else training.targets[:, None]
        mean_aim = np.average(aims, axis=0, weights=weights)
        groups = training.groups(INNER_FOLDS)
        system, mean, arrays = self._system(training, aims - mean_aim, weights, groups, algebra)
        with self._solving():
            tested = cache(partial(system.held_out, rough=True)) if len(groups) > 1 else None
            alpha, held_out = self._choose(
                system.unit, tested, aims - mean_aim, weights, bool(classes)
            )
            if tested and isinstance(system, BySubspace):
                held_out = system.held_out(alpha)
            slopes = system.coefficients(alpha)
        # The last row holds the intercepts.
        linear = np.vstack([slopes, mean_aim - mean @ slopes])
        outputs = None
        if held_out is not None and classes:
            mixing = _mixing(held_out + mean_aim, training)
            linear = linear @ mixing[:-1]
            linear[-1] += mixing[-1]
            logits = (held_out + mean_aim) @ mixing[:-1] + mixing[-1]
            outputs = Outputs.of_probabilities(softmax(logits, axis=1))
        elif classes:
            linear *= _UNTESTED_SHARPNESS / 2
        elif held_out is not None:
            outputs = Outputs.of_numbers(held_out[:, 0] + mean_aim[0])
        arrays |= {"weights": linear[:-1].T, "intercepts": linear[-1]}
        return Fitted(arrays, {"alpha": alpha} if self.alpha == "auto" else {}, outputs)

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        scores = (
            dot_products(self._inputs(values, arrays), arrays["weights"]) + arrays["intercepts"]
        )
        if scores.shape[1] == 1:
            return Outputs.of_numbers(scores[:, 0])
        return Outputs.of_probabilities(softmax(scores, axis=1))

    def try_each(self, trainings: Sequence[Training], rows: np.ndarray) -> Iterator[Outputs]:
        """Ratings, or two equal classes, are columns of one system. Such classes need no biases."""
        plain = [
            t.share == 1
            and t.weights is None
            and (not t.classes or (2 * t.targets.sum() == len(t.rows) and t.classes == 2))
            for t in trainings
        ]
        together = self._try_together(list(compress(trainings, plain)), rows)
        alone = super().try_each(
            [t for t, is_plain in zip(trainings, plain, strict=True) if not is_plain], rows
        )
        return (next(together if is_plain else alone) for is_plain in plain)

    def _try_together(self, trainings: list[Training], rows: np.ndarray) -> Iterator[Outputs]:
        first, aims = trainings[0], np.array([training.targets for training in trainings], float)
        means, weights = aims.mean(axis=1), np.ones(len(first.rows))
        aims -= means[:, None]
        groups = subject_groups(first.subjects, weights, INNER_FOLDS, first.seed)
        system, mean, arrays = self._system(first, aims.T, weights, groups, Algebra())
        inputs = self._inputs(first.table.values[rows], arrays) - mean
        held_out = cache(lambda alpha: np.ascontiguousarray(system.held_out(alpha).T))
        predicted = cache(lambda alpha: (inputs @ system.coefficients(alpha)).T)
        for place, own in enumerate(aims):
            with self._solving():
                tested = (
                    (lambda alpha, place=place: held_out(alpha)[place, :, None])
                    if len(groups) > 1 and self.alpha == "auto"
                    else None
                )
                scores = predicted(
                    self._choose(system.unit, tested, own[:, None], weights, bool(first.classes))[0]
                )[place]
            if first.classes:
                yield Outputs.of_probabilities(0.5 + np.tanh(scores)[:, None] * [-0.5, 0.5])
            else:
                yield Outputs.of_numbers(scores + means[place])

    def _system(
        self,
        training: Training,
        aims: np.ndarray,
        weights: np.ndarray,
        groups: list[np.ndarray],
        algebra: Algebra,
    ) -> tuple[System, np.ndarray, Arrays]:
        """Also the mean input, and the arrays that make inputs of values."""
        table, rows, arrays = training.table, training.rows, {}
        self._check_size(len(rows), table.values.shape[1])
        if self.degree:
            is_whole = np.array_equal(rows, np.arange(len(table.values)))  # and so needs no copy
            values = table.values if is_whole else training.values
            arrays["knots"] = rank_curves.fit_knots(values)
            table, rows = CleanedTable(self._inputs(values, arrays)), np.arange(len(rows))
        mean = table.combine(rows, weights[:, None])[0] / weights.sum()
        kind: Callable[..., System] = ByRows if len(mean) > len(rows) else ByColumns
        one_output = aims.shape[1] == 1 or (aims.shape[1] == 2 and not aims.sum(1).round(9).any())
        if one_output and min(len(mean), len(rows)) > _MOST_FACTORISED:
            kind = BySubspace
        return kind(table, rows, aims, weights, mean, groups, algebra), mean, arrays

    def _inputs(self, values: np.ndarray, arrays: Arrays) -> np.ndarray:
        return rank_curves.expand(values, arrays["knots"], self.degree) if self.degree else values

    @contextmanager
    def _solving(self) -> Iterator[None]:
        try:
            yield
        except np.linalg.LinAlgError:
            raise PainnetError(
                f"Ridge regression cannot be solved with model.alpha={self.alpha}. Raise it."
            ) from None

    def working_bytes(self, rows: int, columns: int) -> int:
        expanded = columns * (self.degree or 1)
        return 16 * rows * columns + 8 * rows * expanded + 36 * min(rows, expanded) ** 2

    def _check_size(self, rows: int, columns: int) -> None:
        if min(rows, columns * (self.degree or 1)) > MOST_PAIRED:
            raise PainnetError(
                f"Ridge regression takes at most {MOST_PAIRED:,} samples or as many columns, but "
                f"here are {rows:,} samples of {columns * (self.degree or 1):,} columns. "
                "Choose fewer features, or model=mlp."
            )

    def _choose(
        self,
        unit: float,
        held_out: Callable[[float], np.ndarray] | None,
        aims: np.ndarray,
        weights: np.ndarray,
        classifies: bool,
    ) -> tuple[float, np.ndarray | None]:
        """The penalty, and the outputs under it for subjects that a fit left out."""
        alphas = _penalties(unit)
        best = _FIRST_TRIED
        if not isinstance(self.alpha, str):
            alphas, best = (self.alpha,), 0
        if held_out is None:
            return alphas[best], None

        @cache
        def error(place: int) -> float:
            outputs = held_out(alphas[place])
            if classifies:  # calibration rescales class scores, so their size is no fault
                agreement = max(weights @ (outputs * aims).sum(axis=1), 0)
                outputs = outputs * agreement / (weights @ (outputs**2).sum(axis=1) or 1)
            return float(weights @ ((outputs - aims) ** 2).sum(axis=1))

        for step in (1, -1):
            while 0 <= best + step < len(alphas) and error(best + step) < error(best):
                best += step
        return alphas[best], held_out(alphas[best])


@lru_cache(maxsize=64)
def _penalties(unit: float) -> tuple[float, ...]:
    return tuple(float(f"{relative * unit:.2g}") for relative in _RELATIVE_PENALTIES)


def _mixing(scores: np.ndarray, training: Training) -> np.ndarray:
    """From `[scores, 1]` to logits. Least squares alone would rarely predict a middle level."""
    classes, known = scores.shape[1], (training.targets, training.weights)
    factor, biases = fit_scaling(scores, *known)
    scaling = np.vstack([factor * np.eye(classes), biases])
    if not 2 < classes <= _MOST_MIXED_CLASSES:
        return scaling
    logits = factor * scores + biases
    mixing = fit_mixing(logits, *known)
    return scaling @ mixing[:-1] + np.outer(np.eye(classes + 1)[-1], mixing[-1])
