"""Protocols: from each sample's subject to the folds' rows, against scikit-learn's splitters."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import model_selection

from benchmarks.studies import settings_of
from benchmarks.suite.contest import Case, Contest, Peer, Size
from painnet.config.settings import bind
from painnet.protocol.splits import Fold, make_folds

SPLITTERS = {
    "loso": model_selection.LeaveOneGroupOut(),
    "group_kfold": model_selection.GroupKFold(5, shuffle=True, random_state=0),
    "holdout": model_selection.GroupShuffleSplit(1, test_size=0.2, random_state=0),
    "kfold": model_selection.KFold(5, shuffle=True, random_state=0),
}


def sizes_differ(folds: list[Fold], splits: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """Each side shuffles in its own way."""
    return [(len(f.train), len(f.test)) for f in folds] != [tuple(map(len, s)) for s in splits]


def splitting(name: str, size: Size, scratch: Path) -> Iterator[Contest]:
    subjects, _ = size.samples(400)
    split = bind("protocol", settings_of(f"protocol={name}").protocol)
    splits = partial(SPLITTERS[name].split, subjects, groups=subjects)
    peer = Peer("scikit-learn", lambda: list(splits()), gap=sizes_differ)
    note = f"{len(subjects):,} samples"
    yield Contest(lambda _: make_folds(subjects, split(subjects, 0), 0, 0), note, [peer])


CASES = dict.fromkeys(SPLITTERS, Case(splitting, ("small", "subjects", "samples")))
