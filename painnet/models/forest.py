"""A random forest with scikit-learn's trees, which try every threshold."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from painnet.models.classical import ClassicalModel, Fitted, Fraction, Outputs, Training
from painnet.models.exact_trees import MOST_SEED, Grower, Rules
from painnet.models.trees import Tree, pack, sum_leaves
from painnet.parallel import map_in_threads
from painnet.storage import Arrays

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
        grower = Grower(training.values, training.targets, training.weights, rules)
        seeds = np.random.RandomState(training.seed).randint(
            MOST_SEED, size=settings["n_estimators"]
        )
        if training.threads == 1:
            return [*map(grower.grow, seeds)]
        return [*map_in_threads(grower.grow, seeds, training.threads)]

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
