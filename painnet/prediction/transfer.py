"""Scoring a run's final model on another corpus, over the people that it has never seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from painnet.config.settings import take
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Corpus, LeftOut
from painnet.corpora.sample_rows import person_key
from painnet.corpora.selection import OTHER_CLASS, Selection, with_labels
from painnet.digests import digest
from painnet.errors import PainnetError, listed
from painnet.evaluation.held_out import HeldOut
from painnet.features.subject_scaling import fit_baselines
from painnet.formats.tables.sheet import folded
from painnet.prediction.familiar import familiar_subjects
from painnet.prediction.flags import FlagKind, describe_flags, having, in_words, words_of
from painnet.prediction.labels import known_labels
from painnet.prediction.model import Model
from painnet.prediction.request import Request, read_for
from painnet.protocol.overlaps import OVERLAPS, overlapping, spans_of
from painnet.protocol.preparation.baselines import SERVES, baseline_labels, draw_baseline
from painnet.report.page import check_free_for_scores, write_scores
from painnet.report.record import Record
from painnet.report.terminal import describe_corpus, describe_left_out
from painnet.runs.folder import Result, library_versions
from painnet.runs.results import study_metrics


def transfer(model: Model, request: Request, choices: Sequence[str], reporter: Reporter) -> Result:
    card, options = model.card, request.options
    if options.output:
        check_free_for_scores(Path(options.output).expanduser())
    section = request.data_section(model, choices)
    corpus = read_for(model, section, labelled=True)
    reporter.say(describe_corpus(corpus))
    samples = corpus.samples
    labels = known_labels(samples["label"], card.classes, _of_classes(model, options.labels))
    classes = take(Selection, section, "data")[0].classes or samples["label"].unique().tolist()
    chosen = with_labels(corpus, classes, "data.classes")
    described = model.describe(corpus, reporter, bool(section.get("skip_bad")))
    serving, baselines = np.empty(0, int), None
    if model.settings.baseline:
        marked, scored = _marked(model, corpus, options.labels), chosen & labels.notna().to_numpy()
        serving = draw_baseline(samples, marked, scored, described.features, model.settings.seed)
        baselines = fit_baselines(described.features, samples["subject"], serving)
    described = model.scaled(described, baselines)
    seen = familiar_subjects(model, corpus, described, section, options.same_people)
    table = model.table_of(described).assign(subject=samples["subject"])
    table.insert(table.columns.get_loc("prediction"), "label", labels)

    reasons = table["flag"].map(words_of).where(table["prediction"].isna())
    unknown = "the model does not know the label " + samples["label"]
    reasons = reasons.mask(labels.isna(), unknown)
    reasons = reasons.where(chosen, OTHER_CLASS).mask(samples.index.isin(serving), SERVES)
    reasons = reasons.mask(samples.index.isin(overlapping(spans_of(samples), serving)), OVERLAPS)
    unseen = ~samples["subject"].isin(list(seen))
    left_out = [LeftOut("subject", name, why) for name, why in seen.items()]
    left_out += [
        LeftOut("sample", table["sample"][row], why)
        for row, why in reasons[unseen].dropna().items()
    ]
    table = table[unseen & reasons.isna()].reset_index(drop=True)
    for line in [*described.notes, *describe_left_out(left_out), *describe_flags(table)]:
        reporter.say(line)
    if not unseen.any():
        raise PainnetError(
            f"The model was trained on all of these people ({listed(seen)}), so none can be scored "
            "as unseen. `evaluate` with no `data` gives their held-out scores."
        )
    if table.empty:
        raise PainnetError(f"No sample can be scored: {listed(reasons.dropna().unique(), 3)}.")

    caveats = ["These are the scores of the run's final model on other data."]
    caveats += ["This data is simulated."] * corpus.simulated
    caveats += model.caveats
    trained = set(map(person_key, card.subjects))
    if namesakes := [name for name in table["subject"].unique() if person_key(name) in trained]:
        caveats.append(
            f"{listed(namesakes)} share a name with a training subject, but no corpus or "
            "recording, and count as unseen. If they are the same people, set same_people=true."
        )
    if lacking := int(having(table, FlagKind.LACKING).sum()):
        caveats.append(f"{lacking:,} of the scored samples lack some of the model's feature sets.")
    if flagged := int(having(table, FlagKind.FAR, FlagKind.UNLIKE).sum()):
        caveats.append(
            f"{flagged:,} of the scored samples are flagged as unlike the training data."
        )
    table = in_words(table)
    metrics = study_metrics(
        HeldOut(table, model.task, None if card.classes else {"0": [card.trivial]}, model.positive),
        folds=1,
        caveats=caveats,
        notes=described.notes,
        left_out=[*corpus.left_out, *left_out],
    )
    name = f"{model.run.path.resolve().name}-on-{section.get('_name_', 'own')}"
    folder = Path(options.output or f"runs/{name}-{digest(table.to_csv())[:8]}").expanduser()
    settings = model.run.settings() | {"scored_on": section}
    record = Record(settings, metrics, library_versions(), table, None, samples.astype(str))
    write_scores(record, folder)
    reporter.say(f"The predictions and their report are in {folder}")
    return Result(model.run.path, metrics, table, folder)


def _of_classes(model: Model, renamed: dict[str | int, str]) -> dict[str | int, str]:
    """`labels` may also say which label is the baseline's, though that is no class."""
    others = set(map(folded, baseline_labels(model.settings)))
    others -= set(map(folded, model.card.classes or ()))
    return {theirs: ours for theirs, ours in renamed.items() if folded(ours) not in others}


def _marked(model: Model, corpus: Corpus, renamed: dict[str | int, str]) -> np.ndarray:
    """The samples with the baseline's label, under the model's name for it or the data's."""
    names = baseline_labels(model.settings)
    names = names + [str(t) for t, ours in renamed.items() if folded(ours) in map(folded, names)]
    if not (marked := with_labels(corpus, names)).any():
        raise PainnetError(model.needs_baseline)
    return marked
