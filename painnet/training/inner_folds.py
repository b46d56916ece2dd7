"""Folds inside a fold, for whatever is chosen or weighed on its training subjects alone."""

from dataclasses import replace

import numpy as np

from painnet.protocol.design import subject_groups
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold


def inner_folds(outer: Fold, problem: Problem, count: int, seed: int) -> list[Fold]:
    """Numbered apart from those of any other outer fold. Its validation subjects stay such.

    A single training subject gives none.
    """
    groups = subject_groups(
        problem.subjects[outer.train], problem.targets[outer.train], count, seed
    )
    return [
        replace(
            outer,
            number=outer.number * count + place,
            train=np.delete(outer.train, group),
            test=outer.train[group],
            adapt=outer.adapt[:0],  # the held-out person has no say
        )
        for place, group in enumerate(groups if len(groups) > 1 else [])
    ]
