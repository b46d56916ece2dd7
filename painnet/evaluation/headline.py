"""The one figure that sums up a study of any design.

For classes it is each class's recall, averaged over the people who have that class, and then over
the classes. For ratings it is the squared error, as a share of the trivial predictor's.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from painnet.evaluation.intervals import Estimate, inflation_for, mean_over_people

MEAN_RECALL, RELATIVE_MSE = "mean_recall", "relative_mse"


@dataclass(frozen=True)
class Headline:
    scores: np.ndarray  # (people, classes), NaN where a person lacks a class; or (people, 1)
    samples: np.ndarray | None  # behind each recall; None for ratings
    retrained: bool = True  # false if one model predicted everybody

    @classmethod
    def of_classes(
        cls, people: np.ndarray, truth: np.ndarray, predicted: np.ndarray, classes: int
    ) -> "Headline":
        """`people` are numbered from zero."""
        cells, size = people * classes + truth, (people.max() + 1) * classes
        samples = np.bincount(cells, minlength=size).reshape(-1, classes)
        right = np.bincount(cells, truth == predicted, size).reshape(-1, classes)
        return cls(right / np.where(samples > 0, samples, np.nan), samples)

    @classmethod
    def of_ratings(
        cls, people: np.ndarray, truth: np.ndarray, predicted: np.ndarray, trivial: np.ndarray
    ) -> "Headline":
        """A person's score is their part in the ratio, so that its spread is the ratio's."""
        sizes = np.bincount(people)
        own, plain = (
            np.bincount(people, (guess - truth) ** 2) / np.where(sizes > 0, sizes, np.nan)
            for guess in (predicted, trivial)
        )
        unit = np.nanmean(plain) or np.nan
        ratio = np.nanmean(own) / unit
        return cls((ratio + (own - ratio * plain) / unit)[:, None], None)

    @property
    def name(self) -> str:
        return RELATIVE_MSE if self.samples is None else MEAN_RECALL

    @property
    def chance(self) -> float:
        if self.samples is None:
            return 1.0
        tested = int(np.count_nonzero(self.samples.any(axis=0)))
        return 1 / (tested if tested > 1 else self.samples.shape[1])

    @property
    def value(self) -> float:
        return self._plain.value

    @property
    def lead(self) -> float:
        """How much better than chance it is."""
        return (self.value - self.chance) * (-1 if self.samples is None else 1)

    @property
    def inflation(self) -> float:
        """The factor on the variance of this study's scores, since its folds share people."""
        return inflation_for(self.lead, self._plain) if self.retrained else 1.0

    @property
    def estimate(self) -> Estimate:
        estimate = self._plain.inflated(self.inflation)
        if self.samples is None or np.isnan(estimate.variance):
            return estimate
        return replace(estimate, variance=max(estimate.variance, self._sampling_variance()))

    @property
    def interval(self) -> list[float] | None:
        if self.samples is not None:
            return self.estimate.ends(0, 1)
        ends = self.estimate.ends()
        if ends is None or self.value <= 0:
            return ends
        return [
            float(self.value * np.exp(min(end / self.value - 1, 50))) for end in ends
        ]  # a ratio is skewed

    def facts(self) -> dict[str, Any]:
        """As `metrics.json` holds it."""
        return {
            "name": self.name,
            "value": None if np.isnan(self.value) else self.value,
            "interval": self.interval,
            "chance": self.chance,
            "subjects": self._plain.subjects,
            "inflation": self.inflation,
        }

    @cached_property
    def _plain(self) -> Estimate:
        return mean_over_people(self.scores, self.chance)

    def _sampling_variance(self) -> float:
        """What the samples alone leave open, as when a rare class was missed in every person."""
        assert self.samples is not None
        tested = self.samples.any(axis=0)
        samples, scores = self.samples[:, tested], self.scores[:, tested]
        recalls = (np.nansum(scores * samples, axis=0) + 1) / (samples.sum(axis=0) + 2)
        weights = 1 / (len(recalls) * (samples > 0).sum(axis=0))
        spreads = recalls * (1 - recalls) / np.where(samples > 0, samples, np.inf)
        # Within a person, a lean towards one class moves two recalls apart, which cancels out.
        spreads[(samples > 0).sum(axis=1) == 1] *= self.inflation
        return float((spreads * weights**2).sum())
