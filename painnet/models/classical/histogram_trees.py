"""LightGBM's trees, which split binned columns: boosted, or as a random forest."""

import math
import re
from itertools import pairwise
from typing import Annotated, Any

import lightgbm
import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy.special import softmax

from painnet.core.storage import Arrays
from painnet.models.classical import ClassicalModel, Fitted, Fraction, Outputs, Training
from painnet.models.classical.trees import Tree, pack, sum_leaves

Leaves = Annotated[int, Field(ge=2, le=131_072)]
Bins = Annotated[int, Field(ge=2, le=65_535)]

_SHARE_IN_BOOTSTRAP = 0.632


class BoostedTrees(ClassicalModel):
    wants_standardised = False

    def __init__(
        self,
        n_estimators: PositiveInt = 300,
        learning_rate: PositiveFloat = 0.03,
        num_leaves: Leaves = 15,
        min_child_samples: PositiveInt = 20,
        subsample: Fraction = 0.8,
        colsample_bytree: Fraction = 0.3,
        reg_lambda: NonNegativeFloat = 1.0,
        max_bin: Bins = 63,
    ) -> None:
        self.rounds = n_estimators
        self.settings = {
            "learning_rate": learning_rate,
            "num_leaves": num_leaves,
            "min_child_samples": min_child_samples,
            "subsample": subsample,
            "colsample_bytree": colsample_bytree,
            "reg_lambda": reg_lambda,
            "max_bin": max_bin,
        }

    def fit(self, training: Training) -> Fitted:
        classes = training.classes or 0
        if classes > 2:
            objective = {"objective": "multiclass", "num_class": classes}
        else:
            objective = {"objective": "binary" if classes else "regression"}
        # A balanced subset may be smaller than two whole leaves, and is sooner learnt by heart.
        scale = math.sqrt(training.share)
        leaves = {"min_child_samples": math.ceil(scale * self.settings["min_child_samples"])}
        settings, rounds = self.settings | objective | leaves, math.ceil(scale * self.rounds)
        trees = _grow(training, training.targets, settings, rounds)
        if classes:  # classes take turns; of two, the first stays at zero
            outputs = np.eye(classes)[1:] if classes == 2 else np.eye(classes)
            trees = [
                tree._replace(value=tree.value * outputs[number % len(outputs)])
                for number, tree in enumerate(trees)
            ]
        return Fitted(pack(trees))

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        sums = sum_leaves(arrays, values)
        if sums.shape[1] == 1:
            return Outputs.of_numbers(sums[:, 0])
        return Outputs.of_probabilities(softmax(sums, axis=1))


class HistogramForest(ClassicalModel):
    """Regresses on each class's indicator, so that a leaf holds the share of that class."""

    wants_standardised = False

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        max_depth: PositiveInt | None = 20,
        num_leaves: Leaves = 63,
        max_features: Fraction = 0.3,
        min_samples_leaf: PositiveInt = 5,
        max_bin: Bins = 31,
    ) -> None:
        self.rounds = n_estimators
        self.settings = {
            "boosting": "rf",
            "objective": "regression",
            "subsample": _SHARE_IN_BOOTSTRAP,
            "max_depth": max_depth or -1,
            "num_leaves": num_leaves,
            "colsample_bytree": max_features,
            "min_child_samples": min_samples_leaf,
            "max_bin": max_bin,
        }

    def fit(self, training: Training) -> Fitted:
        classes, targets = training.classes, training.targets
        if not classes:
            return Fitted(pack(self._averaged(training, targets)))
        if classes == 2:
            trees = self._averaged(training, targets)
            whole = np.array([1 / len(trees), 0])
            return Fitted(pack([t._replace(value=whole + t.value * [-1, 1]) for t in trees]))
        trees = [
            tree._replace(value=tree.value * output)
            for position, output in enumerate(np.eye(classes))
            for tree in self._averaged(training, targets == position)
        ]
        return Fitted(pack(trees))

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        means = sum_leaves(arrays, values)
        if means.shape[1] == 1:
            return Outputs.of_numbers(means[:, 0])
        shares = np.maximum(means, 1e-12)
        return Outputs.of_probabilities(shares / shares.sum(axis=1, keepdims=True))

    def _averaged(self, training: Training, targets: np.ndarray) -> list[Tree]:
        trees = _grow(training, targets, self.settings, self.rounds)
        # LightGBM leaves zero in a later tree that found no split.
        mean = np.average(targets, weights=training.weights)
        return [
            tree._replace(
                value=(tree.value if len(tree.left) > 1 else np.array([[mean]])) / len(trees)
            )
            for tree in trees
        ]


def _grow(
    training: Training, targets: np.ndarray, settings: dict[str, Any], rounds: int
) -> list[Tree]:
    settings = settings | {
        "subsample_freq": 1,
        "seed": training.seed % 2**31,
        "num_threads": training.threads,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(training.values, targets.astype(float), weight=training.weights)
    text = lightgbm.train(settings, data, rounds, keep_training_booster=True).model_to_string()
    return _read_trees(text.partition("end of trees")[0])


def _read_trees(text: str) -> list[Tree]:
    """LightGBM numbers splits and leaves apart, and writes leaf i as ~i."""

    def numbers(name: str, kind: type) -> np.ndarray:
        return np.array(" ".join(re.findall(f"\n{name}=(.*)", text)).split(), kind)

    splits = numbers("num_leaves", int) - 1
    is_split = np.repeat([True, False] * len(splits), np.c_[splits, splits + 1].ravel())

    def of_nodes(of_splits: np.ndarray) -> np.ndarray:
        nodes = np.full(len(is_split), -1, of_splits.dtype)
        nodes[is_split] = of_splits
        return nodes

    left, right = (
        of_nodes(np.where(child < 0, splits.repeat(splits) + ~child, child))
        for child in (numbers("left_child", int), numbers("right_child", int))
    )
    column, threshold = (
        of_nodes(numbers("split_feature", int)),
        of_nodes(numbers("threshold", float)),
    )
    value = np.zeros((len(is_split), 1))
    value[~is_split, 0] = numbers("leaf_value", float)
    return [
        Tree(left[a:b], right[a:b], column[a:b], threshold[a:b], value[a:b])
        for a, b in pairwise([0, *np.cumsum(2 * splits + 1).tolist()])
    ]
