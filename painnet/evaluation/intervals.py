"""Statistics with the person as the unit, for scores of models that share their training data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

# Each of two people is trained on when the other is tested. On noise, whatever they have in common
# by luck thus counts twice, and the mean score has twice the variance that their spread suggests.
_INFLATION_AT_CHANCE = 2.0
# A clear signal steadies the models. `benchmarks.coverage` shows that these figures hold.
_LEAST_INFLATION = 1.5
_HALFWAY = 5.0  # standard errors from chance


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float  # NaN if one person cannot show it
    freedom: float
    subjects: int

    def ends(self, lowest: float = -np.inf, highest: float = np.inf) -> list[float] | None:
        """Of the 95% interval."""
        if np.isnan(self.variance):
            return None
        reach = stdtrit(self.freedom, 0.975) * np.sqrt(self.variance)
        return [float(max(self.value - reach, lowest)), float(min(self.value + reach, highest))]

    def p(self) -> float:
        """Two-sided, against zero."""
        if np.isnan(self.variance) or not self.value:
            return np.nan if np.isnan(self.variance) else 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / np.sqrt(self.variance)))

    def inflated(self, factor: float) -> "Estimate":
        return replace(self, variance=factor * self.variance)


def mean_over_people(scores: np.ndarray, chance: float | None = None) -> Estimate:
    """Of (people,) scores, or of (people, classes): over those who have a class, then over classes.

    NaN marks what a person lacks. The people count as independent, so inflate the result.
    """
    scores = scores.reshape(len(scores), -1)
    scores = scores[:, ~np.isnan(scores).all(axis=0)]
    has = ~np.isnan(scores)
    counts, people = has.sum(axis=0), int(has.any(axis=1).sum())
    if not people:
        return Estimate(np.nan, np.nan, 0, 0)
    means = np.nansum(scores, axis=0) / counts
    value = float(means.mean())
    if counts.max() < 2:
        return Estimate(value, np.nan, 0, people)
    shares = np.nansum((scores - means) / np.sqrt(counts * np.maximum(counts - 1, 1)), axis=1)
    variance = float(((shares / len(counts)) ** 2).sum())
    # The people of a small class weigh most, and so set the degrees of freedom.
    weights = (has / counts).mean(axis=1)
    freedom = max(float((weights**2).sum() ** 2 / (weights**4).sum()) - 1, 1)
    if chance is not None:
        # A few people may all agree by luck, so they vary at least as if one were at chance.
        worth = 1 / (weights**2).sum()
        variance = max(variance, (value - chance) ** 2 / (worth * (worth - 1)))
    return Estimate(value, variance, freedom, people)


def inflation_for(lead: float, estimate: Estimate) -> float:
    """The factor on the variance of a score that leads chance by this much."""
    distance = max(lead, 0) ** 2 / estimate.variance if estimate.variance > 0 else 0
    unsteady = (_INFLATION_AT_CHANCE - _LEAST_INFLATION) / (1 + distance / _HALFWAY**2)
    # Among very few people, each is a large part of the others' training data.
    return float((_LEAST_INFLATION + unsteady) * (1 + 4 / max(estimate.freedom, 3) ** 2))


def holm(p: np.ndarray) -> np.ndarray:
    """Adjusted p values. A NaN is no test, and stays NaN."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
