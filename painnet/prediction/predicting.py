"""`predict`: from a corpus or single files to a table, and for a long recording a plot."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from painnet.config.overrides import override_values
from painnet.config.settings import Checked, Section, check
from painnet.core.progress import Reporter
from painnet.corpora import feature_table
from painnet.corpora.corpus import Corpus
from painnet.corpora.sample_rows import names_in
from painnet.corpora.sessions import Reading
from painnet.corpora.sessions.windows import Windowing
from painnet.errors import PainnetError, listed
from painnet.features.extraction import Features
from painnet.formats.signals import SignalSettings
from painnet.prediction.describing import Described
from painnet.prediction.familiar import familiar_subjects
from painnet.prediction.files import Slide, samples_of_file, window_and_step
from painnet.prediction.flags import FlagKind, flagged, having, in_words, merged, words_of
from painnet.prediction.model import NEEDS_SUBJECTS, Baselines, Model
from painnet.prediction.output import check_output, describe_predictions, plot_path
from painnet.prediction.request import Request, read_for
from painnet.prediction.session import samples_of_session, stand_alone
from painnet.prediction.signal_blocks import signal_blocks
from painnet.protocol.preparation.reading import filters_windows_alone
from painnet.report.terminal import describe_left_out
from painnet.runs.spreadsheets import write_csv

_SECONDS_FOR_FILTERS_TO_SETTLE = 120


class _FileSettings(Checked):
    time_column: str | None = "time"
    sampling_rate: PositiveFloat | dict[str, PositiveFloat] | None = None
    ignore: list[str] | str = []
    header: list[str] | None = None
    trigger: str | None = None


def predict(
    model: Model, request: Request, choices: Sequence[str], reporter: Reporter
) -> pd.DataFrame:
    """`choices` are the overrides for a corpus that was given in Python."""
    options = request.options
    paths = [Path(name).expanduser() for name in dict.fromkeys(options.input)]
    if bool(paths) == bool(choices or request.names_reader or (request.data and not paths)):
        raise PainnetError("Name what to predict: either input=FILE, or data=NAME data.root=PATH.")
    if options.baseline and not (paths and model.settings.baseline):
        raise PainnetError("baseline=FILE goes with input=, and a model trained with baseline=.")
    is_recording = bool(paths) and model.card.modality != "table"
    if (options.window or options.step) and not is_recording:
        raise PainnetError("window and step slide over a recording. Name one with input=FILE.")
    output = Path(options.output).expanduser() if options.output else None
    if paths:
        section, inputs = {}, [*paths, Path(options.baseline or paths[0]).expanduser()]
    else:
        section = request.data_section(model, choices)
        inputs = [Path(str(section.get("root"))).expanduser()]
    if output:
        check_output(output, inputs, plotted=False)

    baselines = _baselines(model, request, section, reporter) if model.settings.baseline else {}
    if paths:
        parts = _of_files(model, paths, request, reporter)
    else:
        corpus = read_for(model, section, labelled=False)
        for line in describe_left_out(corpus.left_out):
            reporter.say(line)
        described = model.describe(corpus, reporter, bool(section.get("skip_bad")))
        parts = iter([_marked_if_seen(model, corpus, described, section)])
    table = model.tabulate(_announced(parts, reporter), baselines)
    if table["prediction"].isna().all():
        reason = table["flag"].map(words_of).mode()[0].rstrip(".")
        raise PainnetError(f"No sample can be predicted: {reason}.")
    caveats = model.caveats
    if (seen := having(table, FlagKind.SEEN)).any():
        people = table["subject"][seen].unique() if "subject" in table else ["this person"]
        caveats.append(
            f"The model was trained on {listed(people)}, so it will do worse on a new person."
        )
    of_samples = table.assign(
        flag=table["flag"].map(lambda own: [f for f in own if f.kind != FlagKind.SEEN])
    )
    for line in describe_predictions(of_samples, model.task.classes):
        reporter.say(line)
    table = in_words(table)
    for caveat in caveats:
        reporter.say(f"Note: {caveat}")
    if output:
        plotted = is_recording and "start" in table
        check_output(output, inputs, plotted)
        write_csv(output, table)
        reporter.say(f"Predictions are in {output}")
        if plotted:
            from painnet.report.pain_curve import save_pain_curve

            save_pain_curve(
                in_words(of_samples), model.task.classes, model.positive, caveats, plot_path(output)
            )
            reporter.say(f"The pain curve is in {plot_path(output)}")
    return table


def _baselines(model: Model, request: Request, section: Section, reporter: Reporter) -> Baselines:
    """From `baseline=FILE`, or from the samples of the data that have the baseline's label."""
    options = request.options
    if options.baseline:
        parts = list(_of_files(model, [Path(options.baseline).expanduser()], request, reporter))
    elif options.input and model.card.modality != "table":
        raise PainnetError(model.needs_baseline)
    else:
        try:
            corpora = [feature_table.read(p, columns=model.card.columns) for p in options.input]
            corpora = corpora or [read_for(model, section, labelled=True)]
        except PainnetError as error:
            raise PainnetError(f"{error} {model.needs_baseline}") from None
        person = options.subject if options.input else ""
        resting = (_as_subject(model.resting(corpus), person) for corpus in corpora)
        parts = [model.describe(own, reporter, bool(section.get("skip_bad"))) for own in resting]
        count = sum(len(part.samples) for part in parts)
        reporter.say(f"{count:,} samples serve as baselines, so do not score their predictions.")
    return model.baselines(parts)


def _as_subject(corpus: Corpus, name: str) -> Corpus:
    return replace(corpus, samples=corpus.samples.assign(subject=name)) if name else corpus


def _announced(parts: Iterable[Described], reporter: Reporter) -> Iterator[Described]:
    said = set()
    for part in parts:
        for note in part.notes:
            if note not in said:
                said.add(note)
                reporter.say(note)
        yield part


def _of_files(
    model: Model, paths: list[Path], request: Request, reporter: Reporter
) -> Iterator[Described]:
    options, card = request.options, model.card
    context = (
        0 if filters_windows_alone(model.settings.features) else _SECONDS_FOR_FILTERS_TO_SETTLE
    )
    slide = Slide(options.window, options.step, context, options.subject)
    if missing := [path for path in paths if not path.exists()]:
        key = "input" if missing[0] in [Path(p).expanduser() for p in options.input] else "baseline"
        raise PainnetError(f"{key}={missing[0]} does not exist.")
    if card.modality != "table" and model.settings.subject_zscore and not options.subject:
        raise PainnetError(NEEDS_SUBJECTS)
    reading = _reading(model, request, paths[0])
    if not stand_alone(paths, card, reading):
        sizes = window_and_step(card, slide, math.inf) or (None, None)
        corpus = samples_of_session(paths, card, options.subject, reading, Windowing(*sizes))
        yield _marked_if_seen(model, corpus, _of_stretch(model, corpus), {})
        return
    for path in paths:
        if card.modality == "table":
            corpus = feature_table.read(str(path), labelled=False, columns=card.columns)
            corpus = _as_subject(corpus, options.subject)
            yield _marked_if_seen(model, corpus, model.describe(corpus, reporter), {})
            continue
        for corpus in samples_of_file(path, card, slide, reading.settings):
            if "start" in corpus.samples and len(paths) > 1:
                raise PainnetError(f"{path} is a long recording. Give it a command of its own.")
            slides = "start" in corpus.samples
            described = _of_stretch(model, corpus) if slides else model.describe(corpus, Reporter())
            yield _marked_if_seen(model, corpus, described, {})


def _reading(model: Model, request: Request, path: Path) -> Reading:
    """Files are read as the training's were, except as the request says."""
    trained = model.settings.data
    own = {key: trained[key] for key in _FileSettings.model_fields if trained.get(key) is not None}
    stated = {k.removeprefix("data."): v for k, v in override_values(request.data).items()}
    plain = {key: own[key] for key in own if key in ("ignore", "trigger") or own[key] == "time"}
    if plain != own and not isinstance(own.get("sampling_rate"), dict):
        with suppress(PainnetError):  # a file that shows its own clock and names needs no more
            next(signal_blocks(path, _as_reading(plain | stated, model).settings))
            own = plain
    return _as_reading(own | stated, model)


def _as_reading(values: Section, model: Model) -> Reading:
    files, trained = check(_FileSettings, values, "data"), model.settings.data
    rate, rates = files.sampling_rate, {}
    if isinstance(rate, dict):
        prefix = str(trained.get("signals_column", "signals"))
        rates = {key.removeprefix(prefix).lstrip("_"): hertz for key, hertz in rate.items()}
    ignored = [*names_in(files.ignore), *filter(None, [files.trigger])]
    settings = SignalSettings(
        files.time_column,
        None if isinstance(rate, dict) else rate,
        tuple(ignored),
        tuple(files.header or ()),
    )
    return Reading(settings, rates, cache_dir=model.settings.cache_dir)


def _marked_if_seen(
    model: Model, corpus: Corpus, described: Described, section: Section
) -> Described:
    """A prediction for someone that the model has learnt from says little of its worth."""
    seen = familiar_subjects(model, corpus, described, section, False)
    rows = corpus.samples.index[corpus.samples["subject"].isin(list(seen))]
    flags = flagged(FlagKind.SEEN, dict.fromkeys(rows, "the model was trained on this person"))
    return replace(described, flags=merged(described.flags, flags))


def _of_stretch(model: Model, corpus: Corpus) -> Described:
    """Minutes with no face in view make a gap in the curve, not the end of it."""
    try:
        return model.describe(corpus, Reporter(), skip_bad=True)
    except PainnetError as error:
        if model.card.modality == "signals":
            raise
        count = len(corpus.samples)
        nothing = np.zeros((count, *model.card.shape), np.float32)
        unusable = dict.fromkeys(range(count), str(error))
        return Described(corpus.samples, Features(nothing, [], unusable=unusable), {}, [])
