"""The learner that fits each member, tests it on inner subjects, and pools their predictions."""

import math
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from painnet.config.settings import Settings
from painnet.core.progress import Aside, Reporter
from painnet.core.storage import DamagedFile, group_of, nest
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.protocol.balancing import class_weights
from painnet.protocol.levels import median_levels, ranks_of
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel, Predicted, Predictor, Relabelling
from painnet.training.fusion.members import Member, members_of
from painnet.training.fusion.pooling import fit_pooling, pool
from painnet.training.inner_folds import inner_folds
from painnet.training.learners import make_learner
from painnet.training.model_store import ModelStore

INNER_FOLDS = 5
ENOUGH_HELD_OUT = 1000  # samples, for a share and a factor of each member


class FusionLearner:
    def __init__(self, settings: Settings, problem: Problem) -> None:
        self.settings, self.problem = settings, problem
        self._weighs = problem.weighs_classes(settings.class_weight)
        self.members = members_of(settings, problem.features, bool(problem.task.classes))
        self._learners = [
            cast(Predictor, make_learner(member.settings, self._problem_of(member)))
            for member in self.members
        ]
        self._has = [member.has(member.view(problem.features)) for member in self.members]

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        waiting = [fold for fold in folds if fold.number not in done]
        stores = [ModelStore(workspace / f"member-{place}") for place in range(len(self.members))]
        for place, store in enumerate(stores):
            if len(self.members) > 1:
                reporter.say(f"Member {place + 1} of {len(stores)}: {self.members[place].name}.")
            self._fit_member(place, folds, {fold.number for fold in waiting}, store, reporter)
        for fold in waiting:
            yield self._fused(fold, stores)
        for store in stores:
            shutil.rmtree(store.folder, ignore_errors=True)

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        outputs, labels = self._no_outputs(len(rows)), None
        for place, (learner, has) in enumerate(zip(self._learners, self._has, strict=True)):
            if (arrays := group_of(model.arrays, f"member{place}")) and has[rows].any():
                own = replace(model, arrays=arrays, chosen=self._chosen_by(place, model))
                predicted = learner.predict(own, rows[has[rows]])
                if not predicted.is_finite():  # which must not pass for a missing modality
                    unknown = self._no_outputs(len(rows))[0]
                    return Predicted(unknown[:, 0], unknown[:, : len(self._classes)])
                outputs[place, has[rows]] = _outputs(predicted)
                if self.members[place].columns is None:  # calibration leaves its labels alone
                    labels = predicted.targets
        pooled = pool(outputs, group_of(model.arrays, "pooling"))
        if labels is None and self.settings.ordinal:
            ranks = ranks_of(self._classes, self.settings.data.get("classes"))
            labels = median_levels(pooled.probabilities, ranks)
        return pooled if labels is None else replace(pooled, targets=labels)

    def try_labellings(self, folds: Sequence[Fold], labellings: np.ndarray) -> np.ndarray | None:
        """See `Relabelling`. Pooling leaves a lone member's classes as they are."""
        only, *others = self._learners
        if others or not self._has[0].all() or not isinstance(only, Relabelling):
            return None
        return only.try_labellings(folds, labellings)

    def switch_to(self, features: Features) -> None:
        for place, member in enumerate(self.members):
            self._learners[place].switch_to(view := member.view(features))
            self._has[place] = member.has(view)

    @property
    def _classes(self) -> list[str]:
        return self.problem.task.classes or []

    def _problem_of(self, member: Member) -> Problem:
        if member.columns is None:
            return self.problem
        view = member.view(self.problem.features)
        return replace(self.problem, features=view, with_features=None)

    def _fit_member(
        self,
        place: int,
        folds: Sequence[Fold],
        wanted: set[int],
        store: ModelStore,
        reporter: Reporter,
    ) -> None:
        """Store the member's model of each wanted fold, and its outputs for inner subjects."""
        learner, has = self._learners[place], self._has[place]
        own = [_within(fold, has) for fold in folds]
        own = [fold for fold in own if len(fold.train) > 1]
        wanted = wanted & {fold.number for fold in own}
        skipped = {f.number for f in own if f.number not in wanted or store.has(f"{f.number}")}
        quiet = Aside(reporter)
        watcher = reporter if len(self.members) == 1 else quiet
        for model in learner.fit(own, skipped, store.workspace("outer"), watcher):
            store.put(f"{model.number}", model)

        inner = {}
        lacking = set()
        for fold in folds:
            untested = fold.number in wanted and not store.get(f"{fold.number}").held_out
            for part in (_within(part, has) for part in self._inner_folds(fold)):
                people = len(set(self.problem.subjects[part.train]))
                if len(part.train) > 1 and len(part.test) and people > bool(self.settings.search):
                    inner[part.number] = part
                    if untested and not store.has(f"inner-{part.number}"):
                        lacking.add(part.number)
        if not lacking:
            return
        reporter.say("Holding out training subjects, to weigh and calibrate it.")
        # The learner is shown all the folds, since their sizes set the steps in an epoch.
        skipped = set(inner) - lacking
        for model in learner.fit([*inner.values()], skipped, store.workspace("inner"), quiet):
            rows = inner[model.number].test
            predicted = learner.predict(model, rows)
            usable = not model.failure and predicted.is_finite()
            held_out = {"rows": rows, "outputs": _outputs(predicted)} if usable else {}
            store.put(f"inner-{model.number}", FoldModel(model.number, {}, held_out=held_out))

    def _inner_folds(self, outer: Fold) -> list[Fold]:
        """As many of the training subjects' groups as hold enough samples, each held out once."""
        parts = inner_folds(outer, self.problem, INNER_FOLDS, self.settings.seed)
        targets = self.problem.targets[outer.train]
        samples = float(len(targets))
        if self._weighs:  # the rarest class sets what the rest are worth
            samples /= class_weights(targets)[targets].max()
        enough = math.ceil(ENOUGH_HELD_OUT * len(parts) / samples)
        return [replace(part, final=False) for part in parts[:enough]]

    def _fused(self, fold: Fold, stores: list[ModelStore]) -> FoldModel:
        problem, parts = self.problem, self._inner_folds(fold)
        outputs = self._no_outputs(len(problem.targets))
        models: dict[int, FoldModel] = {}
        for place, store in enumerate(stores):
            if np.count_nonzero(self._has[place][fold.train]) < 2:
                continue
            models[place] = model = store.get(f"{fold.number}")
            tested = [model.held_out]
            for part in [] if model.held_out else parts:
                with suppress(DamagedFile):  # the member may have no samples in it
                    tested.append(store.get(f"inner-{part.number}").held_out)
            for held_out in filter(None, tested):
                outputs[place, held_out["rows"]] = held_out["outputs"]
        if not models:
            raise PainnetError(f"No member has training samples in fold {fold.number}.")
        # Members are compared on the same people: those whom the costliest was tested on.
        everyone = all(model.held_out for model in models.values()) or not parts
        rows = fold.train if everyone else np.concatenate([part.test for part in parts])
        pooling = fit_pooling(
            outputs[:, rows], problem.targets[rows], self._weighs, self._fallback(fold)
        )
        chosen = {
            self._prefix(place) + key: value
            for place, model in models.items()
            for key, value in model.chosen.items()
        }
        if len(self.members) > 1:
            shares = zip(self.members, pooling["shares"].round(2).tolist(), strict=True)
            chosen = {f"{member.name}: share": share for member, share in shares} | chosen
        return FoldModel(
            fold.number,
            nest(pooling=pooling, **{f"member{place}": m.arrays for place, m in models.items()}),
            next((model.failure for model in models.values() if model.failure), None),
            list(dict.fromkeys(item for model in models.values() for item in model.left_out)),
            models[0].curve if len(self.members) == 1 else [],
            chosen,
        )

    def _fallback(self, fold: Fold) -> np.ndarray:
        targets = self.problem.targets[fold.train]
        if not self._classes:
            return np.array([targets.mean()])
        weights = class_weights(targets)[targets] if self._weighs else np.ones(len(targets))
        return np.bincount(targets, weights, len(self._classes)) / weights.sum()

    def _no_outputs(self, samples: int) -> np.ndarray:
        return np.full((len(self.members), samples, len(self._classes) or 1), np.nan)

    def _prefix(self, place: int) -> str:
        return f"{self.members[place].name}: " * (len(self.members) > 1)

    def _chosen_by(self, place: int, model: FoldModel) -> dict[str, object]:
        prefix = self._prefix(place)
        return {k.removeprefix(prefix): v for k, v in model.chosen.items() if k.startswith(prefix)}


def _within(fold: Fold, has: np.ndarray) -> Fold:
    parts = {name: getattr(fold, name) for name in ("train", "validation", "test", "adapt")}
    return replace(fold, **{name: rows[has[rows]] for name, rows in parts.items()})


def _outputs(predicted: Predicted) -> np.ndarray:
    if predicted.probabilities.shape[1]:
        return predicted.probabilities
    return predicted.targets[:, None]
