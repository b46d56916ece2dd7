"""How labels lie across people, and groups of people that hold the classes alike."""

import numpy as np
import pandas as pd

SEVERAL = -1  # the stratum of a person who has more than one class


def strata_of(codes: np.ndarray, targets: np.ndarray | None) -> np.ndarray:
    """For each person's code, their only class, or `SEVERAL`. Numbers have no classes."""
    count = int(codes.max()) + 1
    if targets is None or targets.dtype.kind == "f":
        return np.full(count, SEVERAL)
    strata = np.full(count, SEVERAL)
    strata[codes] = targets
    strata[codes[strata[codes] != targets]] = SEVERAL
    return strata


def share_with_one_label(subjects: np.ndarray, labels: np.ndarray) -> float:
    strata = strata_of(pd.factorize(subjects)[0], pd.factorize(labels)[0])
    return float(np.mean(strata != SEVERAL))


def is_between_people(subjects: np.ndarray, labels: np.ndarray) -> bool:
    """Whether labels are mostly a trait of the person, as with patients against controls."""
    return share_with_one_label(subjects, labels) >= 0.5


def share_between_people(subjects: np.ndarray, outcomes: np.ndarray) -> float:
    """Of the variance of (samples, outcomes), the share that lies in people's means."""
    means = pd.DataFrame(outcomes).groupby(subjects).transform("mean").to_numpy()
    return float(means.var(axis=0).sum() / outcomes.var(axis=0).sum())


def subject_groups(
    subjects: np.ndarray, targets: np.ndarray, count: int, seed: int
) -> list[np.ndarray]:
    """Positions split into at most `count` groups of whole subjects, at random.

    Every stratum is dealt out from the first group, so that equal strata stay equal without it.
    """
    codes = np.unique(subjects, return_inverse=True)[1]
    strata = strata_of(codes, targets)
    places = ranks_within(strata, np.random.default_rng(seed).permutation(len(strata)))
    group = places[codes] % count
    return [np.flatnonzero(group == number) for number in range(group.max() + 1)]


def ranks_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each item's place among those of its group, from zero, in the order of `keys`."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def interleaved(groups: np.ndarray) -> np.ndarray:
    """An order in which any stretch holds each group in proportion, and keeps its own order."""
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    places = (ranks_within(codes, np.arange(len(codes))) + 0.5) / sizes[codes]
    return np.argsort(places, kind="stable")
