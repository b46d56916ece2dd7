"""From settings to what a learner needs: the corpus, its features and its folds."""

import inspect
from dataclasses import dataclass, replace
from operator import getitem

import numpy as np
import pandas as pd

from painnet.config.settings import USUAL_VALIDATION, Section, Settings, bind
from painnet.core.caveats import Caveat, CaveatKind
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Corpus, LeftOut, Table, shares_of
from painnet.corpora.selection import OTHER_CLASS, with_labels
from painnet.errors import PainnetError, listed
from painnet.features.extraction import Features
from painnet.features.subject_scaling import fit_baselines, scaled_by_person
from painnet.protocol.adaptation import set_aside
from painnet.protocol.design import is_between_people
from painnet.protocol.overlaps import OVERLAPS, overlapping, spans_of
from painnet.protocol.preparation import missing_blocks, notes
from painnet.protocol.preparation.baselines import SERVES, baseline_labels, draw_baseline
from painnet.protocol.preparation.extracting import extract
from painnet.protocol.preparation.reading import (
    in_study,
    read_corpus,
    read_data,
    task_of,
    with_absolute_root,
)
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, final_fold, make_folds, mixes_subjects

__all__ = [
    "Prepared",
    "held_out_rows",
    "prepare",
    "read_corpus",
    "read_data",
    "with_absolute_root",
    "with_final_fold",
    "with_validation",
]

_MOST_BYTES_TO_COPY = 2**28


@dataclass(frozen=True)
class Prepared:
    """The usable samples, in the order of the problem's rows."""

    samples: pd.DataFrame
    problem: Problem
    folds: list[Fold]
    left_out: list[LeftOut]
    caveats: list[str]


def prepare(corpus: Corpus, settings: Settings, reporter: Reporter) -> Prepared:
    bind("protocol", settings.protocol)  # a misspelt setting must not wait for the features
    features = _features(corpus, settings, settings.features, reporter)
    names, unusable = corpus.samples["sample"].tolist(), features.unusable
    usable = np.delete(np.arange(len(names)), list(unusable))
    samples = corpus.samples.iloc[usable].reset_index(drop=True)
    left_out = corpus.left_out + [LeftOut("sample", names[r], why) for r, why in unusable.items()]
    gone = sorted(set(corpus.samples["subject"]) - set(samples["subject"]))
    left_out += [LeftOut("subject", name, "none of their samples is usable") for name in gone]
    left_out += missing_blocks.left_out(features, names, usable)

    # A table's features are the corpus's own array, which must stay as it is.
    has_table = any(isinstance(s.corpus.source, Table) for s in shares_of(corpus).values())
    keep_rows = getitem if has_table else _compact

    def of_usable(features: Features) -> Features:
        values = keep_rows(features.values, usable) if unusable else features.values
        features = replace(features, values=values, unusable={}, gaps={})
        return replace(features, notes=features.notes + missing_blocks.describe_blocks(features))

    def with_features(section: Section) -> Features:
        other = _features(corpus, settings, section, reporter)
        if set(other.unusable) - set(unusable):
            raise PainnetError("These feature settings lose samples that the study uses.")
        return of_usable(other)

    task, features = task_of(samples, settings), of_usable(features)
    subjects, targets = samples["subject"].to_numpy(object), task.encode(samples["label"])
    between_people = bool(task.classes) and is_between_people(subjects, targets)
    said = notes.describe_removals(settings.removed) + notes.describe_balancing(
        between_people, settings
    )
    features = replace(features, notes=said + features.notes)
    problem = Problem(
        features, targets, subjects, task, with_features, between_people, spans_of(samples)
    )
    folds = with_validation(problem, held_out_rows(problem, settings), settings)
    caveats: list[str] = (
        [Caveat.of(CaveatKind.SIMULATED, "The data is simulated.")] if corpus.simulated else []
    )
    caveats += notes.device_caveats(settings.removed)
    if mixes_subjects(subjects, folds):
        caveats.append(
            Caveat.of(
                CaveatKind.MIXED_SUBJECTS,
                "The same people are in training and test. This is no score on unseen people.",
            )
        )
        if unused := sum(len(overlapping(problem.spans, fold.test)) for fold in folds):
            note = (
                f"The folds left {unused:,} windows out of training, as they overlap held-out ones."
            )
            problem = replace(problem, features=replace(features, notes=[*features.notes, note]))
    if settings.adapt:
        tested = [fold.test for fold in folds]
        folds, adapted = set_aside(folds, subjects, targets, task, settings)
        caveats += adapted
        # With `adapt.use=false` too, so that both score the same samples.
        drawn = np.setdiff1d(np.concatenate(tested), np.concatenate([fold.test for fold in folds]))
        beside = overlapping(problem.spans, drawn)
        folds = [replace(fold, test=np.setdiff1d(fold.test, beside)) for fold in folds]
        left_out += [LeftOut("sample", name, OVERLAPS) for name in samples["sample"][beside]]
        if emptied := [
            subjects[own[0]] for own, f in zip(tested, folds, strict=True) if not len(f.test)
        ]:
            raise PainnetError(
                f"Every window of {listed(emptied)} overlaps one that adapt learns from. "
                "Lower adapt.samples, or raise data.step."
            )
    lost = missing_blocks.lost_on_model(features, folds, settings)
    for line in lost:  # before the time to train is spent
        reporter.say(f"Note: {line}")
    return Prepared(samples, problem, folds, left_out, caveats + features.caveats + lost)


def with_final_fold(prepared: Prepared, settings: Settings) -> list[Fold]:
    folds, problem = prepared.folds, prepared.problem
    validation = _validation(settings), settings.seed, problem.strata
    return [*folds, final_fold(problem.subjects, len(folds), *validation)]


def held_out_rows(problem: Problem, settings: Settings) -> list[np.ndarray]:
    split = bind("protocol", settings.protocol)
    offers, taken = (
        {"strata": problem.strata, "spans": problem.spans},
        inspect.signature(split).parameters,
    )
    return list(
        split(problem.subjects, settings.seed, **{n: offers[n] for n in offers if n in taken})
    )


def with_validation(problem: Problem, held_out: list[np.ndarray], settings: Settings) -> list[Fold]:
    validation = _validation(settings), settings.seed, problem.strata
    return make_folds(problem.subjects, held_out, *validation, problem.spans)


def _features(corpus: Corpus, settings: Settings, section: Section, reporter: Reporter) -> Features:
    """Scaled within each person if asked. `unusable` then also has the rows that only scale."""
    features = extract(corpus, settings, section, reporter)
    subjects, scored = corpus.samples["subject"], in_study(corpus, settings)
    aside = dict.fromkeys(np.flatnonzero(~scored).tolist(), OTHER_CLASS)
    baselines = {}
    if labels := baseline_labels(settings):
        marked = with_labels(corpus, labels, "baseline")
        rows = draw_baseline(corpus.samples, marked, scored, features, settings.seed)
        baselines = fit_baselines(features, subjects, rows)
        beside = overlapping(spans_of(corpus.samples), rows).tolist()
        aside = dict.fromkeys(beside, OVERLAPS) | aside | dict.fromkeys(rows.tolist(), SERVES)
    features = scaled_by_person(features, subjects, settings, baselines)
    return replace(features, unusable=aside | features.unusable)


def _compact(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Large features are moved up in place, since a copy would double the study's memory."""
    if values.nbytes < _MOST_BYTES_TO_COPY or not (values.flags.owndata and values.flags.writeable):
        return values[rows]
    for place, row in enumerate(rows):
        values[place] = values[row]
    return values[: len(rows)]


def _validation(settings: Settings) -> float:
    if settings.validation is None:
        return USUAL_VALIDATION if settings.patience else 0
    if settings.patience and not settings.validation:
        raise PainnetError("patience needs validation subjects. Set validation above 0.")
    return settings.validation
