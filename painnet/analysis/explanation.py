"""What a finished run's models rely on, measured on the subjects that each never saw."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, cast

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from painnet.analysis.importance import Metric, draw_donors, losses, sample_weights, shuffled_losses
from painnet.analysis.input_parts import InputPart, chosen_parts, inputs_of
from painnet.config.overrides import dotted, override_values
from painnet.config.settings import Checked, Machine, Settings, check, take
from painnet.core.progress import Reporter, Terminal
from painnet.core.threads import as_finished, count_cores
from painnet.corpora.corpus import Corpus
from painnet.errors import PainnetError, listed
from painnet.evaluation.intervals import mean_over_people
from painnet.features.extraction import Features
from painnet.prediction.reproduction import reopen
from painnet.protocol.problem import Problem
from painnet.report.importance import describe_importance, draw_importance
from painnet.report.page import write_report
from painnet.runs.folder import RunFolder, TestedFold
from painnet.runs.python_objects import holding
from painnet.runs.spreadsheets import write_csv
from painnet.runs.trust import finished_run
from painnet.training.contract import Predicted, Predictor
from painnet.training.learners import make_learner
from painnet.training.search.space import as_chosen

_USUAL_SHUFFLED_SAMPLES, _USUAL_MOST_REPEATS = 5000, 20
_TOLERANCE = 1e-3

Names = Annotated[list[str], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


class ExplainOptions(Checked):
    metric: Metric | None = None
    levels: Names | None = None
    groups: dict[str, Annotated[Names, Field(min_length=1)]] = {}
    moments: Annotated[int, Field(ge=1, le=1000)] | None = None
    repeats: Annotated[int, Field(ge=1, le=1000)] | None = None
    within: Literal["auto", "subject", "everyone"] = "auto"
    seed: Annotated[int, Field(ge=0)] = 0
    trust: Names = []


def explain(
    *settings: str, data: Corpus | None = None, model: object = None, quiet: bool = False
) -> pd.DataFrame:
    """Permutation importance on held-out subjects: `explain("run_dir=RUN")`.

    Returns what it writes to the run's `importance.csv`. A run that was given `data` or `model`
    needs the same again.
    """
    values = override_values(settings)
    root = values.pop("data.root", None)
    groups = {
        k.removeprefix("groups."): values.pop(k) for k in [*values] if k.startswith("groups.")
    }
    options, others = take(ExplainOptions, {"groups": groups} | values, "")
    machine, reporter = check(Machine, others), Reporter() if quiet else Terminal()
    run = finished_run(machine)
    metrics = run.result().metrics
    metric = _checked_metric(options.metric, bool(metrics["classes"]))
    with holding(data, model):
        study, prepared, _ = reopen(machine, root, options.trust, reporter)
        shuffler = _Shuffler(study, prepared.problem, options, metric)
        rises = shuffler.over_folds(run, len(prepared.folds), reporter)
    notes = [*metrics["caveats"], *shuffler.notes]
    table = _summarise(rises, shuffler.parts, metrics["headline"]["inflation"])
    table = table.assign(metric=metric, notes=" ".join(notes))
    write_csv(run.path / "importance.csv", table)
    draw_importance(table, metrics["caveats"], run.path / "figures")
    write_report(run)
    reporter.say("\n".join([describe_importance(table), *(f"Note: {note}" for note in notes)]))
    reporter.say(f"Wrote importance.csv and figures/importance_* in {run.path}")
    return table


def _checked_metric(metric: Metric | None, classifies: bool) -> Metric:
    suitable: list[Metric] = ["mse", "mae"]
    if classifies:
        suitable = ["mean_recall", "accuracy", "balanced_accuracy", "log_loss"]
    if metric not in (None, *suitable):
        raise PainnetError(
            f"metric={metric} does not suit this run. Choose from: {listed(suitable)}."
        )
    return metric or suitable[0]


class _Shuffler:
    """Every fold, and every part, is measured under the same permutations."""

    def __init__(
        self, study: Settings, problem: Problem, options: ExplainOptions, metric: Metric
    ) -> None:
        self.study, self.problem, self.options, self.metric = study, problem, options, metric
        self.own_parts, self.notes = self._parts_of(problem.features)
        self.parts: dict[tuple[str, str], InputPart] = {}
        subjects = problem.subjects
        varied = pd.Series(problem.targets).groupby(subjects).nunique() > 1
        # Where a person has one label, their other samples carry the same evidence for it.
        within = options.within == "subject" or (options.within == "auto" and varied.mean() >= 0.5)
        repeats = options.repeats or int(
            np.clip(round(_USUAL_SHUFFLED_SAMPLES / len(subjects)), 1, _USUAL_MOST_REPEATS)
        )
        self.donors = draw_donors(
            subjects if within else np.zeros(len(subjects)), repeats, options.seed
        )
        self.notes.append(
            f"Each part was shuffled {'once' if repeats == 1 else f'{repeats} times'} among "
            f"{'the samples of each subject' if within else 'the samples of all subjects'}. "
            "Parts that carry the same information hide one another."
        )

    def over_folds(self, run: RunFolder, count: int, reporter: Reporter) -> pd.DataFrame:
        """Subjects by parts: how much worse each subject's score gets."""
        scored = run.result().predictions["fold"].unique()
        numbers = [number for number in range(count) if number in scored]
        tested = np.concatenate([run.load_fold(number).rows for number in numbers])
        targets, subjects = self.problem.targets, self.problem.subjects
        weights = np.full(len(targets), np.nan)
        weights[tested] = sample_weights(self.metric, targets[tested], subjects[tested])
        if np.isnan(weights).all():
            raise PainnetError(
                f"metric={self.metric} needs subjects with two classes. Leave it out."
            )

        def measure(number: int) -> tuple[int, list[InputPart], pd.DataFrame]:
            fold = run.load_fold(number)
            parts, rises = self._of_fold(fold)
            columns = pd.MultiIndex.from_tuples([(part.level, part.name) for part in parts])
            weighted = pd.DataFrame((rises * weights[fold.rows]).T, columns=columns)
            return number, parts, weighted.groupby(subjects[fold.rows]).sum(min_count=1)

        outcomes: Iterator[tuple[int, list[InputPart], pd.DataFrame]] = map(measure, numbers)
        if self.study.model.get("family") == "estimator" and not self._searches_features():
            outcomes = as_finished(measure, numbers, count_cores(self.study.workers))
        by_fold = {}
        with reporter.progress("Shuffling", len(numbers)) as advance:
            for number, parts, by_subject in outcomes:
                self.parts |= {(part.level, part.name): part for part in parts}
                by_fold[number] = by_subject
                advance(1)
        return pd.concat([by_fold[n] for n in numbers]).groupby(level=0).sum(min_count=1)

    def _of_fold(self, fold: TestedFold) -> tuple[list[InputPart], np.ndarray]:
        settings, problem, parts = (
            as_chosen(self.study, fold.model.chosen),
            self.problem,
            self.own_parts,
        )
        if settings.features != self.study.features:
            assert problem.with_features is not None
            problem = replace(problem, features=problem.with_features(settings.features))
            parts, _ = self._parts_of(problem.features)
        inputs, rows = inputs_of(problem.features), fold.rows
        held_out = replace(problem.features, values=problem.features.values[rows])
        learner = cast(Predictor, make_learner(settings, replace(problem, features=held_out)))
        self._check_unchanged(fold, learner.predict(fold.model, np.arange(len(rows))))

        def loss(features: Features, rows: np.ndarray) -> np.ndarray:
            learner.switch_to(features)
            predicted = learner.predict(fold.model, np.arange(len(rows)))
            return losses(self.metric, problem.targets[rows], predicted)

        return parts, shuffled_losses(inputs, parts, rows, self.donors[:, rows], loss)

    def _check_unchanged(self, fold: TestedFold, again: Predicted) -> None:
        gap = np.abs(again.probabilities - fold.predicted.probabilities)
        if not self.problem.task.classes:
            gap = np.abs(again.targets - fold.predicted.targets) / self.problem.targets.std()
        if not gap.max() <= _TOLERANCE:
            raise PainnetError(
                f"The saved model of fold {fold.model.number} no longer gives the run's "
                "predictions. `painnet evaluate` says what has changed."
            )

    def _parts_of(self, features: Features) -> tuple[list[InputPart], list[str]]:
        options = self.options
        return chosen_parts(inputs_of(features), options.levels, options.moments, options.groups)

    def _searches_features(self) -> bool:
        space = dotted((self.study.search or {}).get("space") or {})
        return any(key.startswith("features") for key in space)


def _summarise(
    rises: pd.DataFrame, parts: dict[tuple[str, str], InputPart], inflation: float
) -> pd.DataFrame:
    rows = []
    for key, values in zip(rises.columns, rises.to_numpy().T, strict=True):
        part, mean = parts[key], mean_over_people(values).inflated(inflation)
        low, high = mean.ends() or (np.nan, np.nan)
        rows.append(
            {"level": part.level, "name": part.name, "importance": mean.value}
            | {"low": low, "high": high, "sd": pd.Series(values).std(), "subjects": mean.subjects}
            | {"size": part.size, "channel": part.channel, "start": part.start, "stop": part.stop}
        )
    table = pd.DataFrame(rows).astype({"start": float, "stop": float})
    # Moments stay in order of time, and the rest go by importance.
    order = table["start"].fillna(-table["importance"])
    return table.iloc[np.lexsort((order, table["level"].factorize()[0]))].reset_index(drop=True)
