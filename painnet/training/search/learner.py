"""The learner that wraps another: it searches inside each fold, then fits the best settings."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from painnet.config.settings import Checked, Section, Settings, bind, check_section
from painnet.core.progress import Reporter
from painnet.errors import PainnetError
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, FoldCount
from painnet.training.contract import FoldModel, Learner, Predicted
from painnet.training.inner_folds import inner_folds
from painnet.training.search.proposals import Proposer
from painnet.training.search.runners import EstimatorRunner, NetworkRunner, Runner, Wanted
from painnet.training.search.space import MOST_TRIALS, Space, as_cells
from painnet.training.search.trials import ERRORS, Score, Trials

_RUNNERS: dict[str, type[Runner]] = {"network": NetworkRunner, "estimator": EstimatorRunner}


class Search(Checked):
    method: Literal["grid", "random", "tpe"]
    folds: FoldCount = 5
    score: Score | Literal["auto"] = "auto"
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)] = 20
    space: Section | None = None


class SearchLearner:
    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.search = search = check_section(Search, settings.search, "search")
        self.settings, self.problem = settings, problem
        self.space = Space(search.space, settings)
        self.score = self._score()
        whole = search.method == "grid" or self.space.size <= search.trials
        self.grid = self.space.grid() if whole else None
        self.runner = _RUNNERS[settings.model.get("family", "network")](self.space, problem)
        for candidate in self.space.extremes():
            varied = self.space.apply(candidate)
            try:
                bind("features", varied.features)
                self.runner.check(varied)
            except PainnetError as error:
                raise PainnetError(f"In search.space, {error}") from None
        self._predictor: tuple[Settings, Learner] | None = None

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        waiting = [fold for fold in folds if fold.number not in done]
        if not waiting:
            return
        settings, problem = self.settings, self.problem
        inner = {f.number: inner_folds(f, problem, self.search.folds, settings.seed) for f in folds}
        if not all(inner.values()):
            raise PainnetError(
                "A search needs two training subjects in each fold, of one class where people have "
                "only one. Add subjects, or leave it out."
            )
        trials = {
            fold.number: Trials(
                inner[fold.number],
                self.problem,
                self.score,
                workspace / f"search-{fold.number:03}.json",
                settings.checkpoint_seconds,
            )
            for fold in waiting
        }
        every_inner = [fold for own in inner.values() for fold in own]
        try:
            self._search(list(trials.values()), every_inner, workspace, reporter)
        finally:
            for own in trials.values():
                own.save()
        winners = [(fold, trials[fold.number].best()) for fold in waiting]
        with reporter.progress(
            "Fitting the best", len(folds), len(folds) - len(waiting)
        ) as advance:
            for model in self.runner.fit(winners, folds, workspace):
                own = trials[model.number]
                merit = own.merit(own.best())
                score = {f"inner_{self.score}": abs(merit) if math.isfinite(merit) else None}
                yield replace(model, chosen=model.chosen | as_cells(own.best()) | score)
                advance(1)

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        settings = self.space.apply(model.chosen)
        if self._predictor is None or self._predictor[0] != settings:
            self._predictor = settings, self.runner.learner(settings)
        return self._predictor[1].predict(model, rows)

    def _search(
        self, trials: list[Trials], every_inner: list[Fold], workspace: Path, reporter: Reporter
    ) -> None:
        count = len(self.grid) if self.grid else self.search.trials
        adapts = self.search.method == "tpe" and not self.grid
        starts = Proposer.random_starts(count) if adapts else count
        proposers = [
            Proposer(self.space, self.settings.seed) for _ in trials[: None if adapts else 1]
        ]
        # The seed is the same, so every fold starts from the same settings.
        first = self.grid or [proposer.draw(starts) for proposer in proposers][0]  # noqa: RUF015
        reporter.say(
            f"Searching {count} settings of {', '.join(self.space.axes)} in each fold, by "
            f"{self.score.replace('_', ' ')} over {len(trials[0].inner)} inner folds of subjects."
        )
        wanted: list[Wanted] = [(own, candidate) for own in trials for candidate in first]
        total = count * sum(len(own.inner) for own in trials)
        with reporter.progress("Searching", total, sum(own.recorded for own in trials)) as advance:
            for step in range(1 + count - starts):
                for own, candidate in wanted:
                    own.candidates.append(candidate)
                self.runner.score(wanted, every_inner, step > 0, workspace, advance)
                if step < count - starts:
                    wanted = _suggestions(dict(zip(trials, proposers, strict=True)), wanted)

    def _score(self) -> Score:
        classifies, score = bool(self.problem.task.classes), self.search.score
        if score == "auto":
            return "mean_recall" if classifies else "mse"
        if classifies == (score in ERRORS):
            task = "classification" if classifies else "regression"
            raise PainnetError(f"search.score={score} does not suit {task}. Leave it out.")
        return score


def _suggestions(proposers: dict[Trials, Proposer], scored: list[Wanted]) -> list[Wanted]:
    for own, candidate in scored:
        proposers[own].tell(candidate, own.merit(candidate))
    return [(own, new) for own, proposer in proposers.items() if (new := proposer.suggest())]
