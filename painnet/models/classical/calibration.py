"""From class scores on people that a fit left out, to the probabilities that fit them best."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

_MIXING_PENALTY = 2.0  # a prior SD of half a logit


def smoothed_indicators(targets: np.ndarray, classes: int) -> np.ndarray:
    """Platt's smoothing, which keeps probabilities finite when no decision is wrong."""
    return (len(targets) * np.eye(classes)[targets] + 1) / (len(targets) + classes)


def fit_sharpness(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> float:
    """The factor on the scores whose softmax has the least log loss."""
    # Sums along short rows are several times as fast in column order.
    scores = np.asfortranarray(scores)
    wanted = np.asfortranarray(smoothed_indicators(targets, scores.shape[1]))
    unit = float(np.abs(scores).mean()) or 1.0

    def loss(exponent: float) -> float:
        logs = log_softmax(np.exp(exponent) / unit * scores, axis=1)
        return -float(np.average((wanted * logs).sum(axis=1), weights=weights))

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 7), method="bounded").x) / unit)


def fit_scaling(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray | None
) -> tuple[float, np.ndarray]:
    """Platt scaling: the factor and each class's bias for `factor * scores + biases`."""
    count, classes = scores.shape
    shares = (np.ones(count) / count if weights is None else weights / weights.sum())[:, None]
    wanted = np.asfortranarray(shares * smoothed_indicators(targets, classes))
    mean = (shares * scores).sum(axis=0)
    unit = float(np.abs(scores - mean).mean()) or 1.0
    inputs = np.asfortranarray((scores - mean) / unit)

    def loss(free: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(free[0] * inputs + free[1:], axis=1)
        misses = shares * np.exp(logs) - wanted
        return -(wanted * logs).sum(), np.r_[(misses * inputs).sum(), misses.sum(axis=0)]

    # The factor stays positive: a model that fails on the inner subjects is not turned round.
    start, bounds = np.r_[0.5, np.log(wanted.sum(axis=0))], [(1e-3, 1e3), *[(None, None)] * classes]
    free = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return free[0] / unit, free[1:] - free[0] / unit * mean


def fit_mixing(logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """A matrix near the identity for `[logits, 1] @ matrix`, so that a class can use all scores."""
    count, classes = logits.shape
    mean = logits.mean(axis=0)
    unit = float((logits - mean).std()) or 1.0
    inputs = np.c_[(logits - mean) / unit, np.ones(count)]
    wanted = smoothed_indicators(targets, classes)
    shares = (np.ones(count) if weights is None else weights / weights.mean())[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(logits + inputs @ flat.reshape(-1, classes), axis=1)
        slope = (inputs.T @ (shares * (np.exp(logs) - wanted))).ravel()
        value = _MIXING_PENALTY * flat @ flat - (shares * wanted * logs).sum()
        return value, slope + 2 * _MIXING_PENALTY * flat

    start = np.zeros((classes + 1) * classes)
    change = minimize(loss, start, jac=True, method="L-BFGS-B").x.reshape(-1, classes)
    change[:-1] /= unit
    change[-1] -= mean @ change[:-1]
    return np.eye(classes + 1, classes) + change
