"""A whole study: corpus, features, folds, models, predictions, metrics."""

import shutil
from contextlib import suppress
from dataclasses import replace
from typing import Any

from painnet.checks import refuse_false_results, remove_giveaways
from painnet.checks.controls.drift import run_controls
from painnet.checks.controls.learning_curve import learning_curve
from painnet.checks.controls.permutations import permutation_test
from painnet.checks.order import file_order
from painnet.checks.survey import quality_table
from painnet.config.settings import Settings
from painnet.core.progress import Reporter
from painnet.core.storage import DamagedFile, read_json, write_atomically
from painnet.corpora.corpus import Corpus, LeftOut
from painnet.corpora.remembering import Remembered
from painnet.digests import digest
from painnet.evaluation.verdict import with_verdict
from painnet.prediction.card import each_set, make_card
from painnet.prediction.familiar import Cohort, with_cohorts
from painnet.prediction.model import load_final
from painnet.prediction.other_corpora import other_runs, with_other_corpora
from painnet.prediction.warm_start import starting_run, with_start
from painnet.protocol.positive import positive_class
from painnet.protocol.preparation import (
    Prepared,
    prepare,
    read_corpus,
    with_absolute_root,
    with_final_fold,
)
from painnet.protocol.preparation.extracting import can_embed_in_half, without_oversized_sets
from painnet.report.page import has_whole_report, write_report
from painnet.report.terminal import describe_corpus, describe_left_out, describe_results
from painnet.runs.claims import Shard
from painnet.runs.folder import HALF, FinalModel, Result, RunFolder, TestedFold
from painnet.runs.identity import CONTENT, Identity, identity_of
from painnet.runs.naming import default_run
from painnet.runs.results import collect
from painnet.tracking.loggers import make_logger
from painnet.training.contract import LIGHTNING_FILES, FoldModel, Learner
from painnet.training.learners import make_learner
from painnet.training.search.space import as_chosen

_ROWS_TRIED = 8  # to see that the final model's predictions are numbers


def run_study(settings: Settings, reporter: Reporter) -> Result | None:
    """Train whatever the run folder still lacks. None if other shards have yet to finish."""
    settings = with_absolute_root(settings).model_copy(update={"removed": None})
    logger = make_logger(settings)
    remembered = Remembered(read_corpus(settings))
    corpus, settings = remove_giveaways(remembered.corpus, settings, reporter)
    reporter.say(describe_corpus(corpus))
    settings = without_oversized_sets(settings, corpus, reporter)
    identity = identity_of(settings, corpus) | _of_other_runs(settings)
    run = RunFolder(settings.run_dir) if settings.run_dir else default_run(settings, identity)
    run.check_free_for(identity)
    half = can_embed_in_half(settings) if run.embeds_in_half is None else run.embeds_in_half
    settings = settings.model_copy(update={HALF: half})
    shard = Shard(*settings.shard_of)
    if _is_complete(run, settings):
        reporter.say(f"The run in {run.path} is finished, so nothing is trained.")
        run.keep_settings(settings)
        if run.keep_metadata(corpus.samples):
            reporter.say("The samples' metadata has changed, so the breakdowns are drawn again.")
        logger.catch_up(run, reporter)
    else:
        caveats = refuse_false_results(corpus, settings, reporter)
        prepared = prepare(corpus, settings, reporter)
        remembered.forget()
        prepared = replace(prepared, caveats=prepared.caveats + caveats)
        prepared, seen = with_start(prepared, corpus, settings)
        prepared, others = with_other_corpora(prepared, corpus, settings, reporter)
        learner = make_learner(settings, prepared.problem)
        with (
            run.claimed(shard, identity, settings, len(prepared.folds)),
            logger.following(run, shard, reporter) as logging_reporter,
        ):
            reporter.say(f"Run folder: {run.path}")
            run.keep_weights(
                {n or "features": f.weights for n, f, _ in each_set(prepared.problem.features)}
            )
            for name, content in prepared.problem.features.attachments.items():
                write_atomically(run.path / name, content)
            _fit_and_test(corpus, seen + others, prepared, learner, run, settings, logging_reporter)
            if left := _finish(corpus, prepared, run, settings, reporter):
                reporter.say(f"Shard {shard} is done. Other shards have {left} folds to go.")
                return None
    result = run.result()
    later = [LeftOut(**item) for item in result.metrics["left_out"][len(corpus.left_out) :]]
    for line in [*result.metrics["notes"], *describe_left_out(later)]:
        reporter.say(line)
    reporter.say(describe_results(result.metrics))
    if not has_whole_report(run):
        write_report(run)  # slow, and its files are each written whole, so it needs no lock
    return result


def _of_other_runs(settings: Settings) -> Identity:
    """They count by what they hold, and so may move."""
    identity: Identity = {}
    if runs := other_runs(settings):
        identity["train_also"] = digest([run.record()["identity"][CONTENT] for run in runs])
    if run := starting_run(settings):
        identity["init_from"] = digest(*load_final(run).model.arrays.values())
    return identity


def _is_complete(run: RunFolder, settings: Settings) -> bool:
    if not (run.finished and run.is_whole()) or _lacks_final(run, settings, run.record()["folds"]):
        return False
    metrics = run.result().metrics
    permuted = (metrics["permutations"] or {}).get("count")
    positive = positive_class(metrics["classes"], settings.positive)
    curved = settings.learning_curve in (False, metrics.get("learning_curve", {}).get("asked"))
    return positive == metrics["positive"] and settings.permutations in (0, permuted) and curved


def _lacks_final(run: RunFolder, settings: Settings, folds: int) -> bool:
    """The final model is numbered after the folds, so exactly one shard holds it."""
    return settings.final_model and Shard(*settings.shard_of).holds(folds) and not run.has_final()


def _fit_and_test(
    corpus: Corpus,
    others: list[Cohort],
    prepared: Prepared,
    learner: Learner,
    run: RunFolder,
    settings: Settings,
    reporter: Reporter,
) -> None:
    count, shard = len(prepared.folds), Shard(*settings.shard_of)
    folds = with_final_fold(prepared, settings)
    done = run.saved_folds(count) | {n for n in range(count) if not shard.holds(n)}
    if not _lacks_final(run, settings, count):
        done.add(count)
    if len(done) == len(folds):
        return
    for model in learner.fit(folds, done, run.workspace(shard), reporter):
        fold = folds[model.number]
        rows = fold.train[:_ROWS_TRIED] if fold.final else fold.test
        predicted = learner.predict(model, rows)
        if not model.failure and not predicted.is_finite():
            model = replace(model, failure="its predictions diverged")
        if not fold.final:
            run.save_fold(TestedFold(model, rows, predicted))
            continue
        run.save_final(_with_card(model, corpus, others, prepared, settings))
        if model.failure:
            reporter.say(f"The final model is unusable: {model.failure}. The scores stand.")
    if (files := run.workspace(shard) / LIGHTNING_FILES).exists():
        shutil.copytree(files, run.path / LIGHTNING_FILES, dirs_exist_ok=True)


def _with_card(
    model: FoldModel, corpus: Corpus, others: list[Cohort], prepared: Prepared, settings: Settings
) -> FinalModel:
    problem, chosen = prepared.problem, as_chosen(settings, model.chosen)
    features = problem.features
    if chosen.features != settings.features and problem.with_features:
        features = problem.with_features(chosen.features)
    card, training = with_cohorts(*make_card(corpus, prepared, features, chosen), others)
    return FinalModel(model, card.model_dump(), training)


def _finish(
    corpus: Corpus, prepared: Prepared, run: RunFolder, settings: Settings, reporter: Reporter
) -> int:
    """Write the results, unless some folds are left. Returns how many are."""
    count, workspace = len(prepared.folds), run.workspace(Shard(*settings.shard_of)) / "controls"
    with run.claims.turn():
        if left := count - len(run.saved_folds(count)):
            return left
    metrics, tables = collect(prepared, map(run.load_fold, range(count)), settings)
    tables |= {"samples": prepared.samples, **quality_table(corpus, settings)}
    earlier: dict[str, Any] = {}
    with suppress(DamagedFile):
        earlier = read_json(run.path / "metrics.json")

    def write(**findings: object) -> None:
        metrics.update(with_verdict(metrics, **findings))
        with run.claims.turn():
            run.finish(metrics, tables)
        shutil.rmtree(workspace, ignore_errors=True)

    order = file_order(corpus, prepared.samples, settings, Reporter())
    controls = earlier.get("controls") or run_controls(
        prepared, order, settings, workspace, reporter
    )
    metrics |= {key: earlier[key] for key in earlier.keys() & {"learning_curve"}}
    write(controls=controls, permutations=earlier.get("permutations"))
    if settings.learning_curve not in (False, earlier.get("learning_curve", {}).get("asked")):
        folder = workspace.with_name("learning_curve")
        curve = learning_curve(prepared, metrics["headline"], settings, folder, reporter)
        write(learning_curve=curve)
        shutil.rmtree(folder, ignore_errors=True)
    if settings.permutations:  # the results need not wait for these
        places = run.permutations_path, workspace.with_name("permutations")
        write(permutations=permutation_test(prepared, order, settings, *places, reporter))
    return 0
