import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from painnet.models.classical import Training
from painnet.models.classical.cleaned_table import CleanedTable
from painnet.models.classical.forest import RandomForest
from painnet.models.classical.trees import Tree, pack


@pytest.mark.parametrize("seed", range(60))
def test_the_trees_are_those_of_scikit_learn(seed):
    random = np.random.default_rng(seed)
    rows = 5000 if seed < 2 else int(random.integers(8, 300))
    columns, classes = int(random.integers(1, 25)), int(random.integers(2, 8))
    targets = random.permutation(rows) % classes
    values = random.normal(size=(rows, columns)) + random.random(columns) * targets[:, None]
    # Ties, constant columns, and values closer together than scikit-learn tells apart.
    values = np.where(random.random(columns) < 0.4, np.round(values / 3), values)
    values *= random.choice([1, 1, 1, 0, 1e-6, 1e6], columns)
    weights = random.uniform(0.2, 3, rows) if seed % 3 == 0 else None
    choices = {
        "max_depth": [None, None, 4],
        "max_features": ["sqrt", "log2", None, 1, 0.5],
        "min_samples_split": [2, 2, 10],
        "min_samples_leaf": [1, 1, 3],
    }
    settings = {key: some[random.integers(len(some))] for key, some in choices.items()}
    settings |= {"n_estimators": 4, "criterion": ("gini", "entropy")[seed % 2]}

    every = np.arange(rows)
    training = Training(
        CleanedTable(values), every, targets, every, weights, classes, seed, 1 + seed % 2
    )
    ours = RandomForest(**settings).fit(training).arrays
    forest = RandomForestClassifier(random_state=seed, **settings).fit(values, targets, weights)
    theirs = pack(
        [
            Tree(t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0])
            for t in (member.tree_ for member in forest.estimators_)
        ]
    )
    for name, array in theirs.items():
        np.testing.assert_array_equal(ours[name], array, name, strict=True)
