"""Combining members' predictions, with shares and calibration fitted to held-out outputs.

Outputs are (members, samples, classes) probabilities, or (members, samples, 1) numbers. They are
NaN where a member has none, and the shares of the others are then scaled to add up to one.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from painnet.core.storage import Arrays
from painnet.models.classical.calibration import fit_scaling, fit_sharpness, smoothed_indicators
from painnet.protocol.balancing import class_weights
from painnet.training.contract import Predicted

_LEAST_PROBABILITY = 1e-6
# With few samples the shares stay near equal: this is a prior SD of one on their logarithms.
_PULL_TO_EQUAL = 0.5


def fit_pooling(
    outputs: np.ndarray, targets: np.ndarray, balanced: bool, fallback: np.ndarray
) -> Arrays:
    """`fallback` is the output knowing nothing: the classes' shares, or the mean number."""
    count, classifies = len(outputs), outputs.shape[2] > 1
    present = ~np.isnan(outputs[..., 0])

    def weights_of(own: np.ndarray) -> np.ndarray:
        return class_weights(own)[own] if balanced else np.ones(len(own))

    pooling = {
        "shares": np.full(count, 1 / count),
        "sharpness": np.ones(count),
        "biases": np.zeros((count, outputs.shape[2])),
        "agreement": np.ones(1),
        "fallback": fallback,
    }
    for member, own in enumerate(present):
        if classifies and own.any():
            scores = _centred_logs(outputs[member, own])
            known = scores, targets[own], weights_of(targets[own])
            if count == 1:  # with no biases, a lone model's likeliest class stays its likeliest
                pooling["sharpness"][member] = fit_sharpness(*known)
            else:
                pooling["sharpness"][member], pooling["biases"][member] = fit_scaling(*known)
    several = present.sum(axis=0) > 1
    if not several.any():
        return pooling
    terms, present = _terms(outputs[:, several], pooling), present[:, several]
    targets, weights = targets[several], weights_of(targets[several])
    wanted = smoothed_indicators(targets, outputs.shape[2]) if classifies else targets[:, None]

    def with_parameters(free: np.ndarray) -> Arrays:
        return pooling | {"shares": softmax(free[:-1]), "agreement": np.exp(free[-1:])}

    def loss(free: np.ndarray) -> float:
        pooled = _pooled(terms, present, with_parameters(free))
        if classifies:
            misfit = -weights @ (wanted * log_softmax(pooled, axis=1)).sum(axis=1)
        else:
            squares = weights @ (pooled - wanted)[:, 0] ** 2
            misfit = len(targets) / 2 * np.log(squares + np.finfo(float).tiny)
        return float(misfit + _PULL_TO_EQUAL * free @ free)

    bounds = [(-8, 8)] * (count + 1)
    return with_parameters(minimize(loss, np.zeros(count + 1), method="L-BFGS-B", bounds=bounds).x)


def pool(outputs: np.ndarray, pooling: Arrays) -> Predicted:
    present = ~np.isnan(outputs[..., 0])
    pooled = _pooled(_terms(outputs, pooling), present, pooling)
    if outputs.shape[2] > 1:
        pooled = softmax(pooled, axis=1)
    pooled[~present.any(axis=0)] = pooling["fallback"]
    if outputs.shape[2] > 1:
        return Predicted(pooled.argmax(axis=1), pooled)
    return Predicted(pooled[:, 0], pooled[:, :0])


def _terms(outputs: np.ndarray, pooling: Arrays) -> np.ndarray:
    if outputs.shape[2] > 1:
        outputs = pooling["sharpness"][:, None, None] * _centred_logs(outputs)
        outputs += pooling["biases"][:, None]
    return np.nan_to_num(outputs)


def _pooled(terms: np.ndarray, present: np.ndarray, pooling: Arrays) -> np.ndarray:
    shares = pooling["shares"][:, None] * present
    shares /= np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
    pooled: np.ndarray = (shares[..., None] * terms).sum(axis=0)
    if terms.shape[2] > 1 and len(terms) > 1:
        # Several members know more than their mean says. One alone is calibrated as it is.
        others = (present.sum(axis=0) - 1) / (len(terms) - 1)
        prior = _centred_logs(pooling["fallback"])  # each member holds it, and it counts once
        pooled = prior + (pooled - prior) * (pooling["agreement"] ** others)[:, None]
    return pooled


def _centred_logs(probabilities: np.ndarray) -> np.ndarray:
    logs = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    return logs - logs.mean(axis=-1, keepdims=True)
