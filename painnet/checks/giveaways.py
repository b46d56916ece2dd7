"""A class that can be told from how it was recorded: by length, rate or missing data.

The measure is the best balanced accuracy of a rule "the value lies in this range", for one class
against the rest (Kuiper's statistic). It counts if shuffled labels almost never reach it, or if a
single cut all but separates the classes, which few people could never show to be beyond chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from painnet.checks.findings import Finding
from painnet.corpora.selection import CheckName

_SHUFFLES = 999
_LUCK = 0.005  # which leaves room for several measures and classes
_ALL_BUT_SEPARATED = 0.9
_FEWEST_ON_A_SIDE = 4
_WORTH_A_CAVEAT = 0.65
_MOST_SHUFFLED = 5_000


@dataclass(frozen=True)
class Nuisance:
    """Something about each sample that should say nothing of its label."""

    check: CheckName
    name: str
    unit: str
    values: np.ndarray  # NaN where unknown
    refused_from: float  # a balanced accuracy
    fix: str


def find_giveaway(samples: pd.DataFrame, regression: bool, nuisance: Nuisance) -> Iterator[Finding]:
    known = np.isfinite(nuisance.values)
    values, samples = nuisance.values[known].round(6), samples[known]
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return
    subjects = pd.factorize(samples["subject"])[0]
    sides = [(accuracy(ranks, side), name, side) for name, side in sides_of(samples, regression)]
    for score, name, side in sorted(sides, key=lambda scored: -scored[0]):
        if all_but_separates(ranks, side) or (
            score >= _WORTH_A_CAVEAT and beyond_chance(ranks, side, subjects, _LUCK)
        ):
            own, others = (f"{np.median(values[s]):.4g}{nuisance.unit}" for s in (side, ~side))
            what = (
                f"{nuisance.name} alone tells {name} from the other samples, with {score:.0%} "
                f"balanced accuracy (median {own} against {others})."
            )
            refused = score >= nuisance.refused_from
            yield Finding("fault" if refused else "caveat", nuisance.check, what, nuisance.fix)
            return


def accuracy(ranks: np.ndarray, side: np.ndarray) -> float:
    """The balanced accuracy of the best range of `ranks` at telling `side` from the rest."""
    return round(0.5 + float(np.ptp(_lead(ranks, side))) / 2, 9)


def all_but_separates(ranks: np.ndarray, side: np.ndarray) -> bool:
    enough = _FEWEST_ON_A_SIDE <= np.count_nonzero(side) <= len(side) - _FEWEST_ON_A_SIDE
    return bool(enough and 0.5 + np.abs(_lead(ranks, side)).max() / 2 >= _ALL_BUT_SEPARATED)


def rounded(values: np.ndarray) -> np.ndarray:
    """Rates and lengths to three digits, since clocks drift."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.3g}") for value in distinct])[places].reshape(values.shape)


def _lead(ranks: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Up to each rank, how much more of `side` has come than of the rest."""
    inside = np.count_nonzero(side)
    if not 0 < inside < len(side):
        return np.zeros(1)
    return np.cumsum(np.bincount(ranks, np.where(side, 1 / inside, -1 / (len(side) - inside))))


def beyond_chance(ranks: np.ndarray, side: np.ndarray, subjects: np.ndarray, luck: float) -> bool:
    """A permutation test that respects the design: a person's samples are not independent."""
    random = np.random.default_rng(0)
    shares = np.bincount(subjects, side) / np.bincount(subjects)
    if np.mean((shares > 0) & (shares < 1)) < 0.5:  # most people are of one side
        ranks = pd.Series(ranks).groupby(subjects).median().to_numpy(int)
        side, subjects = shares > 0.5, np.zeros(len(shares), int)
    chosen = random.permutation(len(side))[:_MOST_SHUFFLED]
    chosen = chosen[np.argsort(subjects[chosen], kind="stable")]
    ranks, side, subjects = ranks[chosen], side[chosen], subjects[chosen]
    observed, lucky = accuracy(ranks, side), 0
    for _ in range(_SHUFFLES):
        within_subjects = np.argsort(subjects + random.random(len(side)))
        lucky += accuracy(ranks, side[within_subjects]) >= observed
        if lucky + 1 > luck * (_SHUFFLES + 1):
            return False
    return True


def sides_of(samples: pd.DataFrame, regression: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Each class, or the ratings on either side of their median."""
    labels = samples["label"]
    if regression:
        numbers = labels.astype(float).to_numpy()
        middle = np.median(numbers)
        yield f"labels above {middle:g}", numbers > middle
        yield f"labels below {middle:g}", numbers < middle
    else:
        for label in sorted(labels.unique()):
            yield f"class {label}", (labels == label).to_numpy()
