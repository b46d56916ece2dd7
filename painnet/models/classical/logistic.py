"""Logistic regression with an L2 penalty."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax
from sklearn import linear_model

from painnet.core.storage import Arrays
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training, in_batches
from painnet.models.classical.cleaned_table import dot_products

_MOST_WHITENED_COLUMNS = 3000
_MOST_STEADY_C = 10  # past it, classes that can be parted have no clear optimum
_MOST_STEPS = 2000
_TOLERANCE = 1e-3  # in standard errors of a coefficient


class LogisticRegression(ClassicalModel):
    regresses = False

    def __init__(self, C: PositiveFloat = 1.0) -> None:
        self.C = C

    def fit(self, training: Training) -> Fitted:
        # C multiplies each sample's loss. scikit-learn's versions differ in what they call it.
        weights = training.weights
        if self.C != 1:
            weights = self.C * (np.ones(len(training.rows)) if weights is None else weights)
        linear = linear_model.LogisticRegression(max_iter=5000)
        linear.fit(training.values, training.targets, sample_weight=weights)
        return Fitted({"weights": linear.coef_, "intercepts": linear.intercept_})

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        logits = dot_products(values, arrays["weights"]) + arrays["intercepts"]
        return _outputs(logits)

    def try_each(self, trainings: Sequence[Training], rows: np.ndarray) -> Iterator[Outputs]:
        """All at once, in coordinates where the loss of shuffled labels is nearly round."""
        values = trainings[0].table.values
        if values.shape[1] > _MOST_WHITENED_COLUMNS or self.C > _MOST_STEADY_C:
            yield from super().try_each(trainings, rows)
            return
        penalty, inputs = np.r_[np.ones(values.shape[1]), 0], None
        for used, weights in in_batches(trainings):
            if inputs is None:
                inputs = np.c_[values, np.ones(len(values))]
                curvature = self.C * trainings[0].share / 4 * (inputs[used].T @ inputs[used])
                whitening = np.linalg.inv(np.linalg.cholesky(curvature + np.diag(penalty)))
                inputs, prior = inputs @ whitening.T, whitening * penalty @ whitening.T
            slopes = _solve(inputs[used], prior, self.C * weights)
            yield from (_outputs(logits.T) for logits in slopes @ inputs[rows].T)


def _outputs(logits: np.ndarray) -> Outputs:
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    return Outputs.of_probabilities(softmax(logits, axis=1))


def _solve(inputs: np.ndarray, prior: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(trainings, outputs, columns). Each descends with step sizes of its own, after Barzilai and
    Borwein, so none depends on the others in its batch."""
    inputs, prior, weights = (own.astype(np.float32) for own in (inputs, prior, weights))
    totals, binary = weights.sum(axis=1, keepdims=True), weights.shape[1] == 2

    def times(stacked: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return (stacked.reshape(-1, len(matrix)) @ matrix).reshape(*stacked.shape[:2], -1)

    def gradient(slopes: np.ndarray, which: np.ndarray) -> np.ndarray:
        odds = times(slopes, inputs.T)
        np.exp(odds.clip(-60, 60, out=odds), out=odds)
        odds *= totals[which] / (odds + 1 if binary else odds.sum(axis=1, keepdims=True))
        return times(odds, inputs) + times(slopes, prior) - pull[which]

    pull = times(weights[:, 1:] if binary else weights, inputs)
    slopes, moving = np.zeros_like(pull), np.arange(len(pull))
    slope, step = gradient(slopes, moving), np.full((len(pull), 1, 1), 0.5, np.float32)
    for _ in range(_MOST_STEPS):
        slopes[moving] -= step * slope
        now = gradient(slopes[moving], moving)
        change, axes = now - slope, (1, 2)
        bend = np.maximum((change**2).sum(axes, keepdims=True), 1e-20)
        step = np.abs(step * (slope * change).sum(axes, keepdims=True) / bend).clip(1e-3, 1e3)
        unsettled = np.abs(now).max(axis=axes) > _TOLERANCE
        if not unsettled.any():
            break
        moving, slope, step = moving[unsettled], now[unsettled], step[unsettled]
    return slopes
