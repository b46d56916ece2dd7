"""A user's own scikit-learn estimator, as a classical model."""

from collections import deque
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from painnet.config.settings import Section
from painnet.core.storage import Arrays
from painnet.errors import PainnetError
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training
from painnet.protocol.balancing import MOST_SUBSETS


class ForeignEstimator(ClassicalModel):
    def __init__(self, estimator: Any, section: Section) -> None:
        self.estimator, self.name = estimator, str(section["_target_"])
        self._opened: deque[tuple[np.ndarray, Any]] = deque(maxlen=MOST_SUBSETS)  # slow to open
        if hasattr(estimator, "__sklearn_tags__"):
            self.classifies, self.regresses = is_classifier(estimator), is_regressor(estimator)
        if not hasattr(estimator, "__sklearn_tags__") or not (self.classifies or self.regresses):
            raise PainnetError(
                f"{self.name} is no scikit-learn classifier or regressor. Derive it from "
                "ClassifierMixin or RegressorMixin, and BaseEstimator."
            )

    def fit(self, training: Training) -> Fitted:
        from painnet.training.estimators.archive import to_bytes  # skops is slow to import

        return Fitted({"skops": np.frombuffer(to_bytes(self._fitted(training)), np.uint8)})

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        from painnet.training.estimators.archive import from_bytes

        archive = arrays["skops"]
        fitted = next((own for known, own in [*self._opened] if known is archive), None)
        if fitted is None:
            fitted = from_bytes(archive.tobytes(), self.estimator, self.name)
            self._opened.append((archive, fitted))
        return self._outputs(fitted, values)

    def try_on(self, training: Training, rows: np.ndarray) -> Outputs:
        return self._outputs(self._fitted(training), training.table.values[rows])

    def _outputs(self, fitted: Any, values: np.ndarray) -> Outputs:
        targets = np.ravel(fitted.predict(values))
        if self.regresses:
            return Outputs.of_numbers(targets.astype(float))
        if hasattr(fitted, "predict_proba"):
            probabilities = fitted.predict_proba(values)
        elif hasattr(fitted, "decision_function"):
            scores = fitted.decision_function(values)
            probabilities = softmax(np.c_[0 * scores, scores] if scores.ndim == 1 else scores, 1)
        else:
            probabilities = np.eye(len(fitted.classes_))[targets]
        return Outputs(targets, probabilities)

    def _fitted(self, training: Training) -> Any:
        estimator = clone(self.estimator)
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.rpartition("__")[2] == "random_state" and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, training.seed))
        positions, weights = np.arange(len(training.rows)), {}
        if training.weights is not None and (key := self._weight_key()):
            weights = {key: training.weights}
        elif training.weights is not None:
            positions = _repeated(training.weights, training.targets)
        try:
            estimator.fit(training.values[positions], training.targets[positions], **weights)
        except (TypeError, ValueError) as error:
            raise PainnetError(f"{self.name} could not be fitted: {error}") from error
        return estimator

    def _weight_key(self) -> str | None:
        last, prefix = self.estimator, ""
        while isinstance(last, Pipeline):
            step, last = last.steps[-1]
            prefix += f"{step}__"
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None


def _repeated(weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Positions, each about as often as it weighs, for an estimator that takes no weights."""
    order = np.argsort(targets, kind="stable")
    totals = np.cumsum(weights[order] / np.median(weights)).round().astype(int)
    return np.sort(np.repeat(order, np.diff(totals, prepend=0)))
