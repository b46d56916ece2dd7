"""The order in which samples were recorded, and the control for a class that goes with it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from painnet.checks.giveaways import accuracy, beyond_chance, sides_of
from painnet.checks.survey import extraction_for_checks, survey
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.corpora.corpus import RECORDING, Clips, Corpus, Signals, shares_of
from painnet.protocol.design import is_between_people, ranks_within

_CLOCKS = ("trial", "order", "time", "timestamp", "onset", "start")  # names of metadata
_SEPARATES = 0.8  # a balanced accuracy
_FEWEST_IN_HALF = 2


@dataclass(frozen=True)
class Control:
    """Telling early from late among the `rows` of one class, where a response cannot help."""

    within: str
    rows: np.ndarray
    late: np.ndarray


def file_order(
    corpus: Corpus, samples: pd.DataFrame, settings: Settings, reporter: Reporter
) -> np.ndarray:
    """A rank for each of `samples`: files in the order of their rows, and windows by start."""
    own, rows = next(iter(shares_of(corpus).values()))
    files, starts = np.arange(len(corpus.samples)), np.zeros(len(corpus.samples))
    if isinstance(own.source, Signals) and not corpus.simulated:
        for recording in own.source.recordings:
            files[rows[recording.rows]] = rows[recording.rows].min()
        starts[rows] = survey(own, extraction_for_checks(settings, reporter)).start[:, 0]
    elif isinstance(own.source, Clips):
        firsts: dict[object, int] = {}
        for row, clip in zip(rows, own.source.clips, strict=True):
            if clip.excerpt:
                files[row] = firsts.setdefault(clip.excerpt.path, row)
                starts[row] = clip.excerpt.start
    ranks = np.argsort(np.lexsort((starts, files)))
    return ranks[pd.Index(corpus.samples["sample"]).get_indexer(samples["sample"])]


def plan_controls(
    samples: pd.DataFrame, in_files: np.ndarray, settings: Settings, regression: bool
) -> list[Control]:
    """Within the earliest class and the latest, if the order separates them. Else none."""
    people = pd.factorize(samples["subject"])[0]
    named = [*(settings.removed.columns if settings.removed else ()), *_CLOCKS]
    if RECORDING in samples:  # each recording has its own clock
        named.remove("start")
    clocks = [pd.to_numeric(samples[n], errors="coerce") for n in named if n in samples]
    orders = [clock.to_numpy(float) for clock in clocks if clock.notna().all()]
    scopes = people
    if is_between_people(people, samples["label"].to_numpy()):
        # Tables are sorted by group as a rule, so only a clock says who was recorded first.
        scopes = np.zeros_like(people)
    elif not orders:
        orders = [in_files]
    sides = [(name, side) for name, side in sides_of(samples, regression) if side.any()]
    for order in orders:
        places = pd.Series(order).groupby(scopes).rank(pct=True).to_numpy()
        ranks = np.unique(places, return_inverse=True)[1]
        if any(
            accuracy(ranks, side) >= _SEPARATES and beyond_chance(ranks, side, people, 0.05)
            for _, side in sides
        ):
            sides.sort(key=lambda own: places[own[1]].mean())
            controls = (_halves(*own, order, scopes) for own in (sides[0], *sides[1:][-1:]))
            return [control for control in controls if len(set(people[control.rows])) > 2]
    return []


def _halves(name: str, side: np.ndarray, order: np.ndarray, scopes: np.ndarray) -> Control:
    rows = np.flatnonzero(side)
    ranks, sizes = ranks_within(scopes[rows], order[rows]), np.bincount(scopes[rows])[scopes[rows]]
    # The middle one of an odd number belongs to neither half.
    kept = (sizes >= 2 * _FEWEST_IN_HALF) & (2 * ranks + 1 != sizes)
    return Control(name, rows[kept], (2 * ranks >= sizes)[kept])
