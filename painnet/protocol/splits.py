"""Protocols: each gives the rows that are held out in each fold.

`strata` are the samples' classes where most people have only one, and otherwise None. Groups of
people then hold the classes in proportion.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from painnet.core.ordering import natural_order
from painnet.errors import PainnetError, listed
from painnet.protocol.design import interleaved, ranks_within, strata_of
from painnet.protocol.overlaps import overlapping, stretches

FoldCount = Annotated[int, Field(ge=2)]


@dataclass(frozen=True)
class Fold:
    """Rows of the corpus. Validation holds whole subjects, and may be empty."""

    number: int
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    final: bool = False  # serves the model of all subjects, and so no reported score
    # Labelled samples of the held-out person to fine-tune on. They are in no fold's `test`.
    adapt: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    member: int = 0  # which network of the fold's ensemble, while they train
    balanced: np.ndarray | None = None  # the part of `train` that a network draws its batches from

    @property
    def drawn_from(self) -> np.ndarray:
        return self.train if self.balanced is None else self.balanced


def leave_one_subject_out(subjects: np.ndarray, seed: int) -> list[np.ndarray]:
    rows = pd.Series(subjects).groupby(subjects).indices
    return [rows[name] for name in _names(subjects)]


def group_kfold(
    subjects: np.ndarray, seed: int, folds: FoldCount, strata: np.ndarray | None = None
) -> list[np.ndarray]:
    names = _shuffled(subjects, seed)
    _check_enough(folds, len(names), "subjects")
    groups = np.array_split(names, folds)
    if strata is not None:
        in_turn = names[np.argsort(_strata_of(names, subjects, strata), kind="stable")]
        groups = [in_turn[number::folds] for number in range(folds)]
    return [_rows_of(subjects, group) for group in groups]


def holdout(
    everyone: np.ndarray,
    seed: int,
    share: Annotated[float, Field(gt=0, lt=1)],
    subjects: list[str] | None,
    strata: np.ndarray | None = None,
) -> list[np.ndarray]:
    names = _shuffled(everyone, seed)
    if subjects is None:
        return [_rows_of(everyone, names[_share_of(_strata_of(names, everyone, strata), share)])]
    if absent := sorted(set(subjects) - set(names)):
        raise PainnetError(f"protocol.subjects names {listed(absent)}, who are not in the corpus.")
    if not 0 < len(set(subjects)) < len(names):
        raise PainnetError("protocol.subjects must name some of the subjects, but not all.")
    return [_rows_of(everyone, subjects)]


def kfold(
    subjects: np.ndarray, seed: int, folds: FoldCount, spans: np.ndarray | None = None
) -> list[np.ndarray]:
    units = np.arange(len(subjects)) if spans is None else stretches(spans, folds)
    _check_enough(folds, int(units.max()) + 1, "samples" if spans is None else "runs of windows")
    order = np.random.default_rng(seed).permutation(units.max() + 1)
    return [np.flatnonzero(np.isin(units, own)) for own in np.array_split(order, folds)]


def make_folds(
    subjects: np.ndarray,
    held_out: Sequence[np.ndarray],
    validation: float,
    seed: int,
    strata: np.ndarray | None = None,
    spans: np.ndarray | None = None,
) -> list[Fold]:
    """Complete each fold, setting a share of its other subjects aside for validation.

    A window that overlaps a held-out one is on neither side.
    """
    codes = _codes(subjects)
    return [
        _fold(n, codes, test, validation, seed, strata, overlapping(spans, test))
        for n, test in enumerate(held_out)
    ]


def final_fold(
    subjects: np.ndarray, number: int, validation: float, seed: int, strata: np.ndarray | None
) -> Fold:
    """Holds no one out."""
    codes, nobody = _codes(subjects), np.empty(0, int)
    return replace(_fold(number, codes, nobody, validation, seed, strata, nobody), final=True)


def with_validation_subjects(
    fold: Fold, subjects: np.ndarray, share: float, seed: int, strata: np.ndarray | None
) -> Fold:
    """For a fold that has none, some of its training subjects."""
    others = np.delete(np.arange(len(subjects)), fold.train)
    split = _fold(fold.number, _codes(subjects), others[:0], share, seed, strata, others)
    return replace(fold, train=split.train, validation=split.validation)


def count_tested(folds: Iterable[Fold]) -> int:
    return sum(not fold.final for fold in folds)


def describe_folds(folds: Sequence[Fold]) -> str:
    count = count_tested(folds)
    return f"{count} fold{'s' * (count > 1)}" if count else "the final model"


def mixes_subjects(subjects: np.ndarray, folds: Sequence[Fold]) -> bool:
    codes = _codes(subjects)
    return any(np.isin(codes[fold.test], codes[fold.train]).any() for fold in folds)


def _fold(
    number: int,
    codes: np.ndarray,
    test: np.ndarray,
    validation: float,
    seed: int,
    strata: np.ndarray | None,
    unused: np.ndarray,
) -> Fold:
    rest = np.delete(np.arange(len(codes)), np.r_[test, unused].astype(int))
    validates = np.zeros(codes.max() + 1, bool)
    if validation:
        # Each fold draws its own, so that no subject is missing from every model.
        others = np.random.default_rng([seed, number]).permutation(np.unique(codes[rest]))
        if len(others) < 2:
            raise PainnetError(
                "Validation needs two subjects besides the held-out ones. "
                "Add subjects, or set patience=null validation=null."
            )
        of_people = strata_of(codes[rest], None if strata is None else strata[rest])
        validates[others[_share_of(of_people[others], validation)]] = True
    chosen = validates[codes[rest]]
    return Fold(number, rest[~chosen], rest[chosen], test)


def _codes(subjects: np.ndarray) -> np.ndarray:
    """As `np.unique` numbers them, without sorting every sample's text."""
    return pd.factorize(subjects, sort=True)[0]


def _names(subjects: np.ndarray) -> list[str]:
    return sorted(set(subjects), key=natural_order)


def _shuffled(subjects: np.ndarray, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(np.array(_names(subjects), object))


def _rows_of(subjects: np.ndarray, names: Sequence[str] | np.ndarray) -> np.ndarray:
    chosen = set(names)
    return np.flatnonzero([subject in chosen for subject in subjects])


def _strata_of(names: np.ndarray, subjects: np.ndarray, strata: np.ndarray | None) -> np.ndarray:
    return strata_of(pd.Index(names).get_indexer(subjects), strata)


def _share_of(strata: np.ndarray, share: float) -> np.ndarray:
    """The places of some people, in proportion: one of each stratum at least, but never all."""
    order = interleaved(strata)
    ranks = ranks_within(strata[order], np.arange(len(order)))
    _, codes, sizes = np.unique(strata[order], return_inverse=True, return_counts=True)
    spare = ranks < sizes[codes] - 1
    first = spare & (ranks == 0)
    count = max(round(share * len(order)), np.count_nonzero(first))
    chosen = np.r_[order[first], order[spare & ~first]][:count]
    return chosen if len(chosen) else order[:1]


def _check_enough(folds: int, available: int, unit: str) -> None:
    if folds > available:
        raise PainnetError(
            f"protocol.folds={folds}, but there are only {available} {unit}. Lower it."
        )
