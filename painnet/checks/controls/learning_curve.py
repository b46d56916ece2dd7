"""The headline of the same folds, when each trains on only some of its subjects."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painnet.checks.controls.refitting import headline_of, held_out_targets
from painnet.config.settings import Settings
from painnet.core.progress import Aside, Reporter
from painnet.protocol.design import interleaved, strata_of
from painnet.protocol.preparation import Prepared
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold


def learning_curve(
    prepared: Prepared, whole: dict[str, Any], settings: Settings, folder: Path, reporter: Reporter
) -> dict[str, Any]:
    """`whole` is the study's own headline, which ends the curve."""
    problem = prepared.problem
    orders = [_people_in_turn(fold, problem, settings.seed) for fold in prepared.folds]
    most, sizes = min(map(len, orders)), settings.learning_curve
    fewest = 2 * (len(problem.task.classes or ()) if problem.between_people else 1)
    if not isinstance(sizes, list):
        sizes = [2**power for power in range(1, most.bit_length()) if 2**power <= 0.8 * most]
    points = []
    for size in sorted({size for size in sizes if fewest <= size < most}):
        reporter.say(f"Learning curve: training on {size} subjects.")
        folds = [
            replace(fold, train=fold.train[np.isin(problem.subjects[fold.train], order[:size])])
            for fold, order in zip(prepared.folds, orders, strict=True)
        ]
        predicted = held_out_targets(problem, folds, settings, folder / str(size), Aside(reporter))
        if headline := headline_of(problem, folds, problem.targets, predicted):
            points.append({**headline.facts(), "trained_on": size})
    return {"asked": settings.learning_curve, "points": [*points, {**whole, "trained_on": most}]}


def _people_in_turn(fold: Fold, problem: Problem, seed: int) -> np.ndarray:
    """Each fold draws its own, and any first few hold the classes in proportion."""
    codes, names = pd.factorize(problem.subjects[fold.train], sort=True)
    strata = strata_of(codes, None if problem.strata is None else problem.strata[fold.train])
    order = np.random.default_rng([seed, fold.number, 7]).permutation(len(names))
    return np.asarray(names)[order[interleaved(strata[order])]]
