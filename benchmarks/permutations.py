"""`permutations=N` against scikit-learn's `permutation_test_score`, on simulated tables.

    python -m benchmarks.permutations [--permutations 999] [--only ridge]

Both run leave-one-subject-out on every core, and shuffle within people. painnet's time is that of
`painnet.train`, with the study itself and its files. The peer's workers are started beforehand.
"""

import argparse
import os
import tempfile
import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, permutation_test_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import painnet

# Each with the share of `--permutations` that it runs.
PEERS = {
    "logistic_regression": (LogisticRegression(max_iter=5000), 1),
    "ridge model.alpha=100": (RidgeClassifier(100), 1),
    "naive_bayes": (GaussianNB(), 1),
    "svm_rbf": (SVC(), 0.1),
    "random_forest": (RandomForestClassifier(random_state=0), 0.02),
}
SIZES = {"small": (20, 30, 10), "large": (20, 60, 200)}  # people, samples of each, features


def table(people: int, each: int, features: int):
    random, subjects = np.random.default_rng(0), np.repeat(np.arange(people), each)
    labels = random.permuted(np.tile(np.arange(each) % 2, (people, 1)), axis=1).ravel()
    values = random.normal(size=(len(labels), features))
    values[:, :5] += 0.4 * labels[:, None]
    return values, subjects, labels


def by_painnet(model: str, count: int, values, subjects, labels) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        settings = [*f"model={model}".split(), f"permutations={count}", f"run_dir={folder}/run"]
        corpus = painnet.corpus_from_table(values, subjects, labels)
        metrics = painnet.train(*settings, "final_model=false", data=corpus, quiet=True).metrics
    return metrics["headline"]["value"], metrics["permutations"]["p"]


def by_peer(model: str, count: int, values, subjects, labels) -> tuple[float, float]:
    estimator = PEERS[model][0]
    if model != "random_forest":
        estimator = make_pipeline(StandardScaler(), estimator)
    settings = {"groups": subjects, "cv": LeaveOneGroupOut(), "n_permutations": count}
    score, _, p = permutation_test_score(estimator, values, labels, n_jobs=-1, **settings)
    return score, p


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--permutations", type=int, default=999)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    os.environ["PAINNET_REPORT"] = "off"
    print("| Model | Table | Permutations | painnet (s) | scikit-learn (s) | Ratio |")
    print("| --- " * 6 + "|")
    for model in (name for name in PEERS if options.only in name):
        count = max(2, round((options.permutations + 1) * PEERS[model][1]) - 1)
        for way in (by_painnet, by_peer):
            way(model, 2, *table(4, 20, 6))
        for name, size in SIZES.items():
            seconds, results = [], []
            for way in (by_painnet, by_peer):
                began = time.perf_counter()
                results.append(way(model, count, *table(*size)))
                seconds.append(time.perf_counter() - began)
            np.testing.assert_allclose(*results, atol=0.02)
            figures = f"{seconds[0]:.1f} | {seconds[1]:.1f} | {seconds[1] / seconds[0]:.1f}×"
            print(f"| `{model}` | {name} | {count} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
