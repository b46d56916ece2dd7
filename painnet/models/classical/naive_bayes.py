"""Gaussian naive Bayes."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import PositiveFloat
from scipy.special import softmax
from sklearn.naive_bayes import GaussianNB

from painnet.core.storage import Arrays
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training, in_batches


class NaiveBayes(ClassicalModel):
    regresses = False

    def __init__(self, var_smoothing: PositiveFloat = 1e-9) -> None:
        self.var_smoothing = var_smoothing

    def fit(self, training: Training) -> Fitted:
        bayes = GaussianNB(var_smoothing=self.var_smoothing)
        values = np.asarray(training.values, np.float64)
        bayes.fit(values, training.targets, sample_weight=training.weights)
        return Fitted({"prior": bayes.class_prior_, "mean": bayes.theta_, "variance": bayes.var_})

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        deviances = [
            (np.log(variance) + (values - mean) ** 2 / variance).sum(axis=1)
            for mean, variance in zip(arrays["mean"], arrays["variance"], strict=True)
        ]
        logs = np.log(arrays["prior"]) - np.stack(deviances, axis=1) / 2
        return Outputs.of_probabilities(softmax(logs, axis=1))

    def try_each(self, trainings: Sequence[Training], rows: np.ndarray) -> Iterator[Outputs]:
        """Every class's moments under every labelling are one product."""
        values = trainings[0].table.values
        for used, weights in in_batches(trainings):
            centre, totals = values[used].mean(axis=0, dtype=float), weights.sum(axis=2)
            centred, shares = (
                values[used] - centre,
                (weights / totals[..., None]).reshape(-1, len(used)),
            )
            means, squares = (
                (shares @ own).reshape(*totals.shape, -1) for own in (centred, centred**2)
            )
            variances = (
                np.maximum(squares - means**2, 0) + self.var_smoothing * centred.var(axis=0).max()
            )
            for prior, mean, variance in zip(totals, means + centre, variances, strict=True):
                yield self.predict(
                    {"prior": prior, "mean": mean, "variance": variance}, values[rows]
                )
