"""Fitting a search's trials and its winners, in the way that is quickest for a model's family."""

import shutil
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from painnet.config.settings import Section, Settings
from painnet.core.progress import Advance, Reporter
from painnet.core.storage import make_folder
from painnet.core.threads import as_finished
from painnet.digests import digest
from painnet.errors import PainnetError
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel, Learner
from painnet.training.estimators.learner import EstimatorLearner
from painnet.training.search.space import Candidate, Space
from painnet.training.search.trials import Trials

Wanted = tuple[Trials, Candidate]
Winner = tuple[Fold, Candidate]


class Runner(ABC):
    """Holds one set of features besides the study's own, so work is grouped by features."""

    def __init__(self, space: Space, problem: Problem) -> None:
        self.space, self._own = space, problem
        self._features, self._problem = space.settings.features, problem

    @abstractmethod
    def check(self, settings: Settings) -> None:
        """Raise if the model cannot have these settings."""

    @abstractmethod
    def learner(self, settings: Settings) -> Learner: ...

    @abstractmethod
    def score(
        self,
        wanted: Sequence[Wanted],
        every_inner: Sequence[Fold],
        adaptive: bool,
        workspace: Path,
        advance: Advance,
    ) -> None:
        """Record the scores that are lacking. `adaptive` settings were proposed from scores."""

    @abstractmethod
    def fit(
        self, winners: Sequence[Winner], folds: Sequence[Fold], workspace: Path
    ) -> Iterator[FoldModel]: ...

    def problem_for(self, features: Section) -> Problem:
        if features != self._features:
            problem = self._own
            if features != self.space.settings.features:
                if problem.with_features is None:
                    raise PainnetError("These features are fixed. Search model settings only.")
                problem = replace(problem, features=problem.with_features(features))
            self._features, self._problem = features, problem
        return self._problem


class EstimatorRunner(Runner):
    """An inner fold is cleaned, and its distances computed, once for all the model's settings."""

    def __init__(self, space: Space, problem: Problem) -> None:
        super().__init__(space, problem)
        self._latest = EstimatorLearner(space.settings, problem)

    def check(self, settings: Settings) -> None:
        self._latest.build(settings.model)

    def learner(self, settings: Settings) -> EstimatorLearner:
        problem = self.problem_for(settings.features)
        whole = self._latest.whole if self._latest.problem is problem else None
        self._latest = EstimatorLearner(settings, problem, whole)
        return self._latest

    def score(
        self,
        wanted: Sequence[Wanted],
        every_inner: Sequence[Fold],
        adaptive: bool,
        workspace: Path,
        advance: Advance,
    ) -> None:
        lacking = [(t, c) for t, c in wanted if any(t.lacks(c, fold) for fold in t.inner)]
        for group in _grouped(lacking, lambda item: _apart_from("model.", item[1])):
            for count in self._score_alike(group):
                advance(count)

    def fit(
        self, winners: Sequence[Winner], folds: Sequence[Fold], workspace: Path
    ) -> Iterator[FoldModel]:
        for group in _grouped(winners, lambda item: _apart_from("model.", item[1])):
            learners = [(self.learner(self.space.apply(chosen)), fold) for fold, chosen in group]
            workers, threads = self._latest.share_cores(len(group))
            jobs = [(learner.fit_fold, fold, threads) for learner, fold in learners]
            yield from as_finished(lambda job: job[0](*job[1:]), jobs, workers)

    def _score_alike(self, wanted: Sequence[Wanted]) -> Iterator[int]:
        learner = self.learner(self.space.apply(wanted[0][1]))
        distinct = {repr(candidate): candidate for _, candidate in wanted}
        models = {key: learner.build(self.space.apply(c).model) for key, c in distinct.items()}
        jobs = []
        for own in _grouped(wanted, lambda item: id(item[0])):
            trials = own[0][0]
            # Settings that differ in C alone follow one another, and so share a kernel matrix.
            ordered = sorted((c for _, c in own), key=lambda c: _apart_from("model.C", c))
            for fold in trials.inner:
                if lacking := [c for c in ordered if trials.lacks(c, fold)]:
                    jobs.append((trials, fold, lacking))
        workers, threads = learner.share_cores(len(jobs))

        def run(job: tuple[Trials, Fold, list[Candidate]]) -> int:
            trials, fold, candidates = job
            outcomes = learner.try_models(fold, [models[repr(c)] for c in candidates], threads)
            for candidate, predicted in zip(candidates, outcomes, strict=True):
                if abandoned:
                    break
                trials.record(candidate, fold, predicted)
            return len(candidates)

        abandoned = False
        try:
            yield from as_finished(run, jobs, workers)
        finally:
            abandoned = True


class NetworkRunner(Runner):
    """Rounding depends on a stack's members, so those never depend on any score.

    Else a held-out subject would reach its own fold's model through the other folds' choices.
    """

    def check(self, settings: Settings) -> None:
        from painnet.datamodules.augmentation import Augmentation
        from painnet.training.networks.blueprint import read_model

        Augmentation.of(settings.augment)
        read_model(settings.model)

    def learner(self, settings: Settings) -> Learner:
        from painnet.training.networks.learner import NetworkLearner

        return NetworkLearner(settings, self.problem_for(settings.features))

    def score(
        self,
        wanted: Sequence[Wanted],
        every_inner: Sequence[Fold],
        adaptive: bool,
        workspace: Path,
        advance: Advance,
    ) -> None:
        ordered = sorted(wanted, key=lambda item: _apart_from("model.", item[1]))
        for group in _grouped(ordered, lambda item: id(item[0]) if adaptive else repr(item[1])):
            candidate = group[0][1]
            members = {fold.number: (trials, fold) for trials, _ in group for fold in trials.inner}
            lacking = {n for n, (trials, fold) in members.items() if trials.lacks(candidate, fold)}
            if not lacking:
                continue
            learner = self.learner(self.space.apply(candidate))
            folder = workspace / f"trial-{digest([candidate, list(members)])[:12]}"
            for model in _fit_only(learner, every_inner, lacking, folder):
                trials, fold = members[model.number]
                predicted = learner.predict(model, fold.test)
                failed = model.failure or not predicted.is_finite()
                trials.record(candidate, fold, None if failed else predicted.targets)
                trials.save()  # the stack's checkpoint is about to go
                advance(1)

    def fit(
        self, winners: Sequence[Winner], folds: Sequence[Fold], workspace: Path
    ) -> Iterator[FoldModel]:
        for group in _grouped(winners, lambda item: repr(item[1])):
            settings = self.space.apply(group[0][1]).model_copy(update={"stack_size": 1})
            folder = workspace / f"chosen-{digest([group[0][1], self.space.settings.shard])[:12]}"
            numbers = {fold.number for fold, _ in group}
            yield from _fit_only(self.learner(settings), folds, numbers, folder)


def _fit_only(
    learner: Learner, folds: Sequence[Fold], numbers: set[int], folder: Path
) -> Iterator[FoldModel]:
    """The learner is shown all the folds, since their sizes set the steps in an epoch."""
    make_folder(folder)
    yield from learner.fit(folds, {fold.number for fold in folds} - numbers, folder, Reporter())
    shutil.rmtree(folder, ignore_errors=True)


def _apart_from(prefix: str, candidate: Candidate) -> str:
    return repr({key: value for key, value in candidate.items() if not key.startswith(prefix)})


def _grouped[Item](items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
