"""Setting aside a few labelled samples of each held-out person, to adapt a fold's model to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from painnet.config.settings import Checked, Settings, check_section
from painnet.core.caveats import Caveat, CaveatKind
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.protocol.splits import Fold, mixes_subjects
from painnet.protocol.task import Task


class Adaptation(Checked):
    """`configs/adapt/fine_tune.yaml` describes each key."""

    samples: PositiveInt
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    use: bool
    steps: Annotated[int, Field(ge=1, le=100_000)]
    learning_rate: PositiveFloat | None
    share: Annotated[float, Field(gt=0, le=1)]
    weight: PositiveFloat

    @classmethod
    def of(cls, settings: Settings) -> "Adaptation | None":
        if not settings.adapt:
            return None
        return check_section(cls, settings.adapt, "adapt")


def set_aside(
    folds: Sequence[Fold], subjects: np.ndarray, targets: np.ndarray, task: Task, settings: Settings
) -> tuple[list[Fold], list[str]]:
    """The folds, with those samples moved from `test` to `adapt`, and the results' caveats.

    With `adapt.use=false` they leave `test` all the same, and `adapt` stays empty.
    """
    adaptation = Adaptation.of(settings)
    assert adaptation is not None
    if mixes_subjects(subjects, folds) or any(len(set(subjects[f.test])) > 1 for f in folds):
        raise PainnetError(
            "adapt fits a fold's model to its one held-out person, but the folds of "
            f"protocol={settings.protocol.get('_name_', 'own')} do not each hold out one whole "
            "person. Use protocol=loso."
        )
    kinds = targets if task.classes else np.zeros(len(targets), int)
    drawn = [
        _draw(f.test, kinds[f.test], adaptation.samples, subjects[f.test[0]], adaptation.seed)
        for f in folds
    ]
    if not any(map(len, drawn)):
        raise PainnetError(
            f"adapt needs people with at least two samples{' of a class' * bool(task.classes)}: "
            "one to learn from and one to score. No held-out person has that. Leave `adapt` out."
        )
    adapted = [
        replace(
            fold, test=np.setdiff1d(fold.test, rows), adapt=rows if adaptation.use else rows[:0]
        )
        for fold, rows in zip(folds, drawn, strict=True)
    ]
    return adapted, _caveats(np.array([len(rows) for rows in drawn]), adaptation, task)


def _draw(rows: np.ndarray, kinds: np.ndarray, most: int, person: str, seed: int) -> np.ndarray:
    """The first of each kind in the person's own shuffle, so more samples only add to fewer."""
    order = np.random.default_rng([seed, int(digest(person)[:8], 16)]).permutation(len(rows))
    of_each = [order[kinds[order] == kind] for kind in np.unique(kinds)]
    return rows[np.sort(np.concatenate([own[: min(most, len(own) // 2)] for own in of_each]))]


def _caveats(counts: np.ndarray, adaptation: Adaptation, task: Task) -> list[str]:
    wanted = adaptation.samples * len(task.classes or [0])
    each = f"{adaptation.samples} of each class" if task.classes else str(adaptation.samples)
    samples = f"{counts.sum():,} labelled samples of the held-out people ({each} for a person)"
    caveats = [
        Caveat.of(
            CaveatKind.ADAPTED,
            f"The folds' models were adapted on {samples}, which are not scored. "
            "This is no score on unseen people.",
        )
        if adaptation.use
        else f"{samples} were set aside, and are neither learnt from nor scored."
    ]
    if short := np.count_nonzero(counts < wanted):
        none = np.count_nonzero(counts == 0)
        caveats.append(
            f"{short} of {len(counts)} people gave fewer samples"
            + f", and {none} of them none" * bool(none)
            + f", since at least half{' of each class' * bool(task.classes)} is kept for scoring."
        )
    return caveats
