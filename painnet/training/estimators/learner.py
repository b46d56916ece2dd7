"""The learner for classical models: each fold cleans its table and fits, in a thread of its own."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import count, islice, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn

from painnet.config.settings import Section, Settings, bind
from painnet.core.progress import Reporter
from painnet.core.room import free_memory, require_memory
from painnet.core.storage import Arrays, group_of, nest
from painnet.core.threads import as_finished, count_cores
from painnet.errors import PainnetError
from painnet.features.extraction import Features
from painnet.models.classical import ClassicalModel, Fitted, Outputs, Training
from painnet.models.classical.cleaned_table import CleanedTable
from painnet.protocol.adaptation import Adaptation
from painnet.protocol.balancing import (
    class_weights,
    person_weights,
    subsets_of_people,
    subsets_of_samples,
)
from painnet.protocol.cleaning import Cleanings, dropped_columns, filled_and_scaled, fit_cleaning
from painnet.protocol.problem import Problem
from painnet.protocol.splits import Fold, count_tested, describe_folds
from painnet.training.contract import FoldModel, Predicted
from painnet.training.estimators.foreign import ForeignEstimator

_WORKING_BYTES = 6 * 2**30  # for all folds that are being fitted at once
_FEWEST_NUMBERS_ON_GPU = 20_000_000  # a smaller table is fitted before a GPU has started
_NUMBERS_IN_PREDICTION_BATCH = 2**23
_MOST_ROWS_IN_PREDICTION_BATCH = 2048


class _Cleaned(NamedTuple):
    """What a fold learns from, whatever the labels. `table` has the study's `rows` at `places`."""

    rows: np.ndarray
    table: CleanedTable
    places: np.ndarray
    tested: np.ndarray  # the places of the rows to predict
    cleaning: Arrays
    subjects: np.ndarray  # as numbers
    emphasis: np.ndarray | None  # on the samples to adapt to


class _Subsets(NamedTuple):
    """One labelling of a fold's rows. Its models are averaged."""

    present: np.ndarray  # the classes
    positions: list[np.ndarray]
    trainings: list[Training]  # none if there is one class

    def targets(self, outputs: list[Outputs], count: int) -> np.ndarray:
        """From each training's outputs for `count` samples."""
        if not outputs:
            return np.repeat(self.present, count)
        targets = Outputs.averaged(outputs).targets
        return self.present[targets] if len(self.present) else targets


class EstimatorLearner:
    def __init__(
        self, settings: Settings, problem: Problem, whole: CleanedTable | None = None
    ) -> None:
        """`whole` is that of another learner with the same features, to share its products."""
        self.settings, self.problem = settings, problem
        self.model = self.build(settings.model)
        self.whole = whole or CleanedTable(problem.features.values)

    def build(self, section: Section) -> ClassicalModel:
        name = f"model={section.get('_name_', section['_target_'])}"
        try:
            built = bind("model", section)()
        except TypeError as error:
            raise PainnetError(f"{name} cannot be built from its settings: {error}") from error
        model = built if isinstance(built, ClassicalModel) else ForeignEstimator(built, section)
        if self.problem.task.classes and not model.classifies:
            raise PainnetError(
                f"{name} predicts numbers, but the task is classification. Set task=regression, "
                "or choose a classifier such as model=svm_linear."
            )
        if not self.problem.task.classes and not model.regresses:
            raise PainnetError(
                f"{name} predicts classes, but the task is regression. Set task=classification, "
                "or choose a model such as model=svr."
            )
        return model

    def fit(
        self, folds: Sequence[Fold], done: Collection[int], workspace: Path, reporter: Reporter
    ) -> Iterator[FoldModel]:
        waiting = [fold for fold in folds if fold.number not in done]
        if not waiting:
            return
        rows, columns = self.whole.values.shape
        require_memory(
            self.model.working_bytes(rows, columns) / 2,  # which is an upper bound
            f"Fitting one fold on {rows:,} samples of {columns:,} columns",
            "Choose fewer features or samples, or model=deep, which needs far less.",
        )
        workers, threads = self.share_cores(len(waiting))
        before = len(folds) - len(waiting)
        others = count_tested(folds) - count_tested(waiting)
        reporter.say(
            f"Fitting {describe_folds(waiting)}, {workers} at once."
            + (f" The other {others} need no fitting here." if others else "")
        )
        cleanings = Cleanings(
            self.whole.values, lambda place: _rows_of(waiting[place]), len(waiting)
        )

        def fit_one(place: int) -> FoldModel:
            cleaning = cleanings.take(place) if self.problem.features.standardise else None
            return self.fit_fold(waiting[place], threads, cleaning)

        with reporter.progress("Fitting", len(folds), before) as advance:
            for model in as_finished(fit_one, range(len(waiting)), workers, self._blas_threads):
                yield model
                advance(1)

    def fit_fold(self, fold: Fold, threads: int = 1, cleaning: Arrays | None = None) -> FoldModel:
        data = self._clean(fold, np.empty(0, int), cleaning)
        subsets = self._subsets(data, self.problem.targets, threads, {})
        with sklearn.config_context(assume_finite=True):
            fitted = [self.model.fit(own) for own in subsets.trainings] or [Fitted({})]
        estimators = {_group(number): own.arrays for number, own in enumerate(fitted)}
        names = self.problem.features.names
        return FoldModel(
            fold.number,
            nest(**estimators, cleaning=data.cleaning) | {"classes": subsets.present},
            left_out=dropped_columns(data.cleaning, names) if data.cleaning else [],
            chosen={f"model.{key}": value for key, value in fitted[0].chosen.items()},
            held_out=self._held_out(data.rows, subsets, fitted),
        )

    def try_models(
        self, fold: Fold, models: Sequence[ClassicalModel], threads: int = 1
    ) -> Iterator[np.ndarray]:
        """Each model's targets for the fold's test rows, from one cleaning and one Gram matrix."""
        data = self._clean(fold, fold.test)
        subsets = self._subsets(data, self.problem.targets, threads, {})
        for model in models:
            with sklearn.config_context(assume_finite=True):
                outputs = [model.try_on(own, data.tested) for own in subsets.trainings]
            yield subsets.targets(outputs, len(fold.test))

    def try_labellings(self, folds: Sequence[Fold], labellings: np.ndarray) -> np.ndarray:
        """See `Relabelling`. A fold is cleaned, and its kernel computed, once for all of them."""
        workers, threads = self.share_cores(len(folds))

        def of_fold(fold: Fold) -> tuple[Fold, list[np.ndarray]]:
            data = self._clean(fold, fold.test)
            memo: dict[object, object] = {}
            each = [self._subsets(data, targets, threads, memo) for targets in labellings]
            trainings = [own for subsets in each for own in subsets.trainings]
            with sklearn.config_context(assume_finite=True):
                outputs = self.model.try_each(trainings, data.tested) if trainings else iter(())
                return fold, [
                    own.targets([*islice(outputs, len(own.trainings))], len(fold.test))
                    for own in each
                ]

        predicted = np.full(labellings.shape, np.nan)
        for fold, targets in as_finished(of_fold, folds, workers):
            predicted[:, fold.test] = targets
        return predicted

    def predict(self, model: FoldModel, rows: np.ndarray) -> Predicted:
        size = _NUMBERS_IN_PREDICTION_BATCH // self.whole.values.shape[1]
        size = int(np.clip(size, 1, _MOST_ROWS_IN_PREDICTION_BATCH))
        try:
            batches = [
                self._predict(model.arrays, rows[first : first + size])
                for first in range(0, max(len(rows), 1), size)
            ]
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise PainnetError(
                f"The saved model of fold {model.number} does not fit these settings and "
                f"features ({error}). Train it again in a new run_dir."
            ) from error
        return Predicted(*map(np.concatenate, zip(*batches, strict=True)))

    def switch_to(self, features: Features) -> None:
        self.whole = CleanedTable(features.values)

    def share_cores(self, jobs: int) -> tuple[int, int]:
        """How many jobs run at once, and the threads of each."""
        cores = count_cores(self.settings.workers)
        each = self.model.working_bytes(*self.whole.values.shape)
        room = int(min(_WORKING_BYTES, free_memory()) // each)
        workers = max(1, min(cores, jobs, room))
        return workers, cores // workers

    @property
    def _blas_threads(self) -> int:
        """All, where folds fit one at a time. By size alone, so that resuming rounds alike."""
        alone = 2 * self.model.working_bytes(*self.whole.values.shape) > _WORKING_BYTES
        return count_cores(self.settings.workers) if alone else 1

    @cached_property
    def _device(self) -> str | None:
        large = self.problem.features.values.size >= _FEWEST_NUMBERS_ON_GPU
        if not (self.model.uses_gpu and large) or self.settings.first_device == "cpu":
            return None
        from painnet.core.devices import choose_device  # torch takes seconds to import

        device = choose_device(self.settings.first_device)
        return str(device) if device.type == "cuda" else None

    def _predict(self, arrays: Arrays, rows: np.ndarray) -> Outputs:
        present = arrays["classes"]
        if len(present) == 1:
            outputs = Outputs.of_probabilities(np.ones((len(rows), 1)))
        else:
            values = self._cleaned(rows, group_of(arrays, "cleaning"))
            fitted = takewhile(bool, (group_of(arrays, _group(number)) for number in count()))
            outputs = Outputs.averaged([self.model.predict(own, values) for own in fitted])
        return self._of_all_classes(outputs, present)

    def _of_all_classes(self, outputs: Outputs, present: np.ndarray) -> Outputs:
        if (classes := self.problem.task.classes) is None:
            return outputs
        probabilities = np.zeros((len(outputs.targets), len(classes)))
        probabilities[:, present] = outputs.probabilities
        return Outputs(present[outputs.targets], probabilities)

    def _held_out(self, rows: np.ndarray, subsets: _Subsets, fitted: list[Fitted]) -> Arrays:
        """Each row's outputs, as a mean over the subsets that hold it."""
        sums, counts = (
            np.zeros((len(rows), len(self.problem.task.classes or [0]))),
            np.zeros(len(rows)),
        )
        for positions, own in zip(subsets.positions, fitted, strict=False):
            if own.held_out is not None:
                targets, probabilities = self._of_all_classes(own.held_out, subsets.present)
                sums[positions] += probabilities if len(subsets.present) else targets[:, None]
                counts[positions] += 1
        held = counts > 0
        return (
            {"rows": rows[held], "outputs": sums[held] / counts[held, None]} if held.any() else {}
        )

    def _clean(self, fold: Fold, tested: np.ndarray, known: Arrays | None = None) -> _Cleaned:
        problem, rows = self.problem, _rows_of(fold)
        table, places, cleaning = self.whole, rows, {}
        if problem.features.standardise:
            cleaning = known or fit_cleaning(table.values, [rows])[0]
            if not cleaning["factor"].any():
                raise PainnetError(
                    f"Every feature is constant or mostly missing in the training samples of "
                    f"fold {fold.number}. `painnet check` shows what the data holds."
                )
            table = CleanedTable(self._cleaned(np.concatenate([rows, tested]), cleaning))
            places, tested = np.arange(len(rows)), len(rows) + np.arange(len(tested))
        elif not table.are_finite(rows):
            raise PainnetError(
                f"features={self.settings.features.get('_name_')} are used as they are, but some "
                "are missing or infinite. Return them with standardise=True to have gaps filled."
            )
        emphasis = None
        if len(fold.adapt) and (adaptation := Adaptation.of(self.settings)):
            emphasis = np.where(np.isin(rows, fold.adapt), adaptation.weight, 1.0)
        subjects = pd.factorize(problem.subjects[rows], sort=True)[0]
        return _Cleaned(rows, table, places, tested, cleaning, subjects, emphasis)

    def _subsets(
        self, data: _Cleaned, labelling: np.ndarray, threads: int, memo: dict[object, object]
    ) -> _Subsets:
        """`memo` serves every training that holds all the fold's rows."""
        problem, seed = self.problem, self.settings.seed
        targets, present = labelling[data.rows], np.empty(0, np.int64)
        if problem.task.classes:
            counts = np.bincount(targets)
            present, targets = np.flatnonzero(counts), (np.cumsum(counts > 0) - 1)[targets]
        if len(present) == 1:
            return _Subsets(present, [], [])
        weighs, subsets = (
            problem.weighs_classes(self.settings.class_weight),
            [np.arange(len(targets))],
        )
        if problem.between_people:
            subsets = subsets_of_people(targets, data.subjects, seed)
        elif weighs and not self.model.weights_suffice:
            subsets = subsets_of_samples(targets, data.subjects, seed)
        trainings = []
        for own in subsets:
            weights = np.ones(len(own)) if data.emphasis is None else data.emphasis[own]
            if problem.between_people:
                weights *= person_weights(targets[own], data.subjects[own])
            elif weighs:
                weights *= class_weights(targets[own])[targets[own]]
            share = len(own) / len(targets)
            trainings.append(
                Training(
                    data.table,
                    data.places[own],
                    targets[own],
                    data.subjects[own],
                    None if (weights == 1).all() else weights,
                    len(present) or None,
                    seed,
                    threads,
                    share,
                    memo if share == 1 else {},
                    self._device,
                )
            )
        return _Subsets(present, subsets, trainings)

    def _cleaned(self, rows: np.ndarray, cleaning: Arrays) -> np.ndarray:
        if not cleaning:
            return self.whole.values[rows]
        return filled_and_scaled(self.whole.values[rows], cleaning, self.model.wants_standardised)


def _rows_of(fold: Fold) -> np.ndarray:
    """What a classical model learns from. It stops nothing early, so it needs no validation."""
    rows = np.concatenate([fold.train, fold.validation, fold.adapt]).astype(np.int64)
    return np.flatnonzero(np.bincount(rows))


def _group(subset: int) -> str:
    """Where a fold's arrays keep the model of a subset."""
    return f"estimator{subset or ''}"
