"""The first paper's ensemble: an RBF SVM, logistic regression, naive Bayes and a random forest."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from painnet.core.storage import Arrays, group_of, nest
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training
from painnet.models.classical.forest import MaxFeatures, RandomForest
from painnet.models.classical.logistic import LogisticRegression
from painnet.models.classical.naive_bayes import NaiveBayes
from painnet.models.classical.svm import SupportVectorMachine


class Voting(ClassicalModel):
    """Probabilities are the members' mean. Soft votes follow them; hard votes count labels."""

    regresses = False

    def __init__(
        self,
        voting: Literal["soft", "hard"] = "soft",
        C: PositiveFloat = 1.0,
        gamma: PositiveFloat | Literal["scale", "auto"] = "scale",
        logistic_C: PositiveFloat = 1.0,
        n_estimators: PositiveInt = 100,
        max_depth: PositiveInt | None = None,
        max_features: MaxFeatures = "sqrt",
        min_samples_split: Annotated[int, Field(ge=2)] = 2,
        min_samples_leaf: PositiveInt = 1,
    ) -> None:
        self.voting = voting
        self.members: dict[str, ClassicalModel] = {
            "svm": SupportVectorMachine("rbf", C, gamma),
            "logistic": LogisticRegression(logistic_C),
            "bayes": NaiveBayes(),
            "forest": RandomForest(
                n_estimators, "gini", max_depth, max_features, min_samples_split, min_samples_leaf
            ),
        }

    def fit(self, training: Training) -> Fitted:
        return Fitted(nest(**{name: m.fit(training).arrays for name, m in self.members.items()}))

    def predict(self, arrays: Arrays, values: np.ndarray) -> Outputs:
        outputs = [m.predict(group_of(arrays, name), values) for name, m in self.members.items()]
        probabilities = np.mean([output.probabilities for output in outputs], axis=0)
        if self.voting == "soft":
            return Outputs.of_probabilities(probabilities)
        votes = sum(np.eye(probabilities.shape[1])[output.targets] for output in outputs)
        # Four members often tie, and the probabilities then decide.
        return Outputs((votes + probabilities / 2).argmax(axis=1), probabilities)

    def working_bytes(self, rows: int, columns: int) -> int:
        return sum(member.working_bytes(rows, columns) for member in self.members.values())
