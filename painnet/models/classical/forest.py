"""A random forest with scikit-learn's trees, which try every threshold."""

from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from painnet.core.storage import Arrays
from painnet.core.threads import map_in_threads
from painnet.models.classical import ClassicalModel, Fitted, Fraction, Outputs, Training
from painnet.models.classical.exact_trees import MOST_SEED, Rules, SortedColumns, grow_trees
from painnet.models.classical.trees import Tree, pack, sum_leaves

MaxFeatures = Literal["sqrt", "log2"] | PositiveInt | Fraction | None


class RandomForest(ClassicalModel):
    wants_standardised = False

    def __init__(
        self,
        n_estimators: PositiveInt = 100,
        criterion: Literal["gini", "entropy"] = "gini",
        max_depth: PositiveInt | None = None,
        max_features: MaxFeatures = "sqrt",
        min_samples_split: Annotated[int, Field(ge=2)] = 2,
        min_samples_leaf: PositiveInt = 1,
    ) -> None:
        self.criterion = criterion
        self.settings: dict[str, Any] = {
            "n_estimators": n_estimators,
            "max_depth": max_depth,
            "max_features": max_features,
            "min_samples_split": min_samples_split,
            "min_samples_leaf": min_samples_leaf,
        }

    def fit(self, training: Training) -> Fitted:
        trees = self._classifying(training) if training.classes else self._regressing(training)
        return Fitted(pack(trees))

    def _classifying(self, training: Training) -> list[Tree]:
        settings, (rows, columns) = (
            self.settings,
            (len(training.rows), training.table.values.shape[1]),
        )
        tried = settings["max_features"]
        if isinstance(tried, float):
            tried *= columns
        tried = {"sqrt": np.sqrt(columns), "log2": np.log2(columns), None: columns}.get(
            tried, tried
        )
        rules = Rules(
            self.criterion == "entropy",
            settings["max_depth"] or rows,
            max(1, int(tried)),
            settings["min_samples_split"],
            settings["min_samples_leaf"],
        )
        if SortedColumns not in training.memo:
            training.memo[SortedColumns] = SortedColumns.of(training.values)
        grow = partial(
            grow_trees, training.memo[SortedColumns], training.targets, training.weights, rules
        )
        seeds = np.random.RandomState(training.seed).randint(
            MOST_SEED, size=settings["n_estimators"]
        )
        if training.threads == 1:
            return grow(seeds)
        parts = np.array_split(seeds, 4 * training.threads)
        return [tree for own in map_in_threads(grow, parts, training.threads) for tree in own]

    def _regressing(self, training: Training) -> list[Tree]:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            random_state=training.seed, n_jobs=training.threads, **self.settings
        )
        # Splitting reads one column at a time.
        values = np.asfortranarray(training.values, np.float32)
        forest.fit(values, training.targets, sample_weight=training.weights)
        return [
            Tree(t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0])
            for t in (member.tree_ for member in forest.estimators_)
        ]

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        means = sum_leaves(arrays, values.astype(np.float32)) / len(arrays["roots"])
        if means.shape[1] == 1:
            return Outputs.of_numbers(means[:, 0])
        return Outputs.of_probabilities(means)

    def working_bytes(self, rows: int, columns: int) -> int:
        return 32 * rows * columns
