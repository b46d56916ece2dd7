"""Predicting again with a finished run's saved models, to show that they give its results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from painnet.config.settings import Machine, Settings
from painnet.core.progress import Reporter
from painnet.errors import PainnetError, WriteError, listed
from painnet.evaluation.verdict import with_verdict
from painnet.protocol.preparation import Prepared, prepare, read_corpus, with_absolute_root
from painnet.report.terminal import describe_corpus
from painnet.runs.folder import Result
from painnet.runs.identity import CONTENT, differences, identity_of
from painnet.runs.results import collect
from painnet.runs.trust import finished_run, trusted_settings
from painnet.training.contract import Learner
from painnet.training.learners import make_learner

# Another device or processor rounds differently. Anything larger is another model or other data.
_TOLERANCE = 1e-3
_TOLERANCE_IN_HALF = 2e-2  # where embeddings were rounded to three digits


@dataclass(frozen=True)
class Reproduction:
    result: Result
    largest_difference: float  # in a probability, or in a number as a share of the labels' SD


class OtherData(PainnetError):
    """The data that was found is not what the run was trained on."""


class Reopened(NamedTuple):
    settings: Settings
    prepared: Prepared
    learner: Learner


def reopen(
    machine: Machine, root: str | None, trusted: Sequence[str], reporter: Reporter
) -> Reopened:
    """The finished run in `machine.run_dir`, with its data, ready to predict with its folds.

    `root` is where the data now lies. `trusted` names code that the run may import.
    """
    run = finished_run(machine)
    settings = trusted_settings(run, machine, trusted)
    if root is not None:
        settings = settings.model_copy(update={"data": settings.data | {"root": root}})
    try:
        corpus = read_corpus(with_absolute_root(settings))
    except WriteError:
        raise
    except PainnetError as error:  # as where the run chose subjects that other data lacks
        raise OtherData(str(error)) from None
    if corpus.fingerprint() != run.record()["identity"][CONTENT]:
        raise OtherData(
            f"The data is not what the run in {run.path} was trained on. "
            "Point data.root at the original."
        )
    reporter.say(describe_corpus(corpus))
    prepared = prepare(corpus, settings, reporter)
    return Reopened(settings, prepared, make_learner(settings, prepared.problem))


def reproduce(
    machine: Machine, root: str | None, trusted: Sequence[str], reporter: Reporter
) -> Reproduction:
    run = finished_run(machine)
    settings, prepared, learner = reopen(machine, root, trusted, reporter)
    spread = 1 if prepared.problem.task.classes else prepared.problem.targets.std()
    folds, gaps = [], [0.0]
    for fold in prepared.folds:
        saved = run.load_fold(fold.number)
        if not saved.model.failure:
            again = learner.predict(saved.model, saved.rows)
            field = "probabilities" if prepared.problem.task.classes else "targets"
            gaps.append(np.abs(getattr(again, field) - getattr(saved.predicted, field)).max())
            saved = replace(saved, predicted=again)
        folds.append(replace(saved, model=replace(saved.model, arrays={})))
    largest = float(np.max(gaps) / spread)
    if not largest <= (_TOLERANCE_IN_HALF if settings.half_embeddings else _TOLERANCE):
        identity = identity_of(settings, read_corpus(with_absolute_root(settings)))
        changes = listed(
            differences(saved_identity := run.record()["identity"], saved_identity | identity)
        )
        raise PainnetError(
            f"The saved models no longer give the run's predictions: they differ by up to "
            f"{largest:.2g}. Changed since the run: {changes or 'nothing recorded'}."
        )
    metrics, tables = collect(prepared, folds, settings)
    saved_metrics = run.result().metrics
    kept = "caveats", "caveat_kinds", "controls", "permutations", "learning_curve"
    findings = {key: saved_metrics[key] for key in kept if key in saved_metrics}
    metrics = with_verdict(metrics, **findings)
    predictions = tables["predictions"].reset_index(drop=True)
    return Reproduction(Result(run.path, metrics, predictions), largest)
