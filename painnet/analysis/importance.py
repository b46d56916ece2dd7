"""Permutation importance: how much worse a fold's model does on its held-out subjects when one
part of each sample is taken from another sample."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from painnet.analysis.input_parts import InputPart, Inputs
from painnet.features.extraction import Features
from painnet.protocol.balancing import person_weights
from painnet.training.contract import Predicted

Metric = Literal["mean_recall", "accuracy", "balanced_accuracy", "log_loss", "mae", "mse"]

_NUMBERS_AT_ONCE = 2**23
_LEAST_PROBABILITY = 1e-7


def draw_donors(pools: np.ndarray, repeats: int, seed: int) -> np.ndarray:
    """(repeats, samples): permutations under which each sample stays in its pool."""
    random = np.random.default_rng(seed)
    donors = np.empty((repeats, len(pools)), np.int64)
    for rows in pd.Series(pools).groupby(pools).indices.values():
        donors[:, rows] = random.permuted(np.tile(rows, (repeats, 1)), axis=1)
    return donors


def sample_weights(metric: Metric, targets: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Weights under which the sum of a subject's losses is their score. NaN if it is undefined."""
    table = pd.DataFrame({"subject": subjects, "target": targets})
    if metric == "mean_recall":  # so that the mean over subjects is the headline
        return person_weights(targets, subjects) * table["subject"].nunique() / len(table)
    if metric != "balanced_accuracy":
        return 1 / table.groupby("subject")["target"].transform("size").to_numpy(float)
    classes = table.groupby("subject")["target"].transform("nunique").to_numpy(float)
    alike = table.groupby(["subject", "target"])["target"].transform("size").to_numpy(float)
    return np.where(classes > 1, 1 / (classes * alike), np.nan)


def losses(metric: Metric, targets: np.ndarray, predicted: Predicted) -> np.ndarray:
    if metric == "log_loss":
        right = predicted.probabilities[np.arange(len(targets)), targets]
        return -np.log(np.maximum(right.astype(float), _LEAST_PROBABILITY))
    if metric in ("mae", "mse"):
        return np.abs(predicted.targets - targets) ** (1 if metric == "mae" else 2)
    return (predicted.targets != targets).astype(float)


def shuffled_losses(
    inputs: Inputs,
    parts: Sequence[InputPart],
    rows: np.ndarray,
    donors: np.ndarray,
    loss: Callable[[Features, np.ndarray], np.ndarray],
) -> np.ndarray:
    """(parts, rows): how much each row's loss rises, over the repeats of (repeats, rows) `donors`.

    `loss` takes features, and the study's row for each of theirs. It gets many copies in one call.
    """
    room = max(1, _NUMBERS_AT_ONCE // inputs.take(rows[:1]).size)
    rises = np.zeros((len(parts), len(rows)))
    for first in range(0, len(rows), room):
        block = slice(first, first + room)
        own = inputs.take(rows[block])
        before = loss(inputs.as_features(own.copy()), rows[block])
        at_once = room // len(own)
        for repeat in donors:
            others = inputs.take(repeat[block])
            for start in range(0, len(parts), at_once):
                batch = parts[start : start + at_once]
                copies = np.repeat(own[None], len(batch), axis=0)
                for copy, part in zip(copies, batch, strict=True):
                    inputs.splice(copy, others, part)
                features = inputs.as_features(copies.reshape(-1, *own.shape[1:]))
                after = loss(features, np.tile(rows[block], len(batch))).reshape(len(batch), -1)
                rises[start : start + at_once, block] += after - before
    return rises / len(donors)
