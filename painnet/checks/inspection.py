"""`painnet check`: the full report, for each modality that the data holds."""

import pkgutil
from collections.abc import Sequence
from pathlib import Path

from painnet.checks.findings import Finding
from painnet.checks.mean_response import draw_responses
from painnet.checks.refusals import examine, examine_whole, refuse
from painnet.checks.removals import remove_giveaways
from painnet.checks.responses import mean_responses
from painnet.checks.summary import describe_samples, describe_survey, describe_table
from painnet.checks.survey import extraction_for_checks
from painnet.config.composition import compose_settings
from painnet.config.settings import Settings, check
from painnet.core.progress import Reporter
from painnet.core.storage import write_atomically
from painnet.corpora.corpus import Corpus, Signals, Table, shares_of
from painnet.corpora.faults import BadSamples
from painnet.digests import digest
from painnet.errors import BadSample, PainnetError, listed
from painnet.features.joined import is_joined
from painnet.protocol.preparation import read_corpus
from painnet.protocol.preparation.notes import describe_removals
from painnet.protocol.preparation.reading import is_regression
from painnet.report.terminal import describe_corpus


def inspect_data(
    overrides: Sequence[str], config_dir: str | None, output: str | None, reporter: Reporter
) -> None:
    if output is not None and not output.lower().endswith(".png"):
        raise PainnetError(f"output={output} must name a .png file.")
    settings = check(Settings, compose_settings(overrides, config_dir))
    settings = settings.model_copy(update={"subject_zscore": False, "baseline": None})
    chose_features = any(o.startswith(("features=", "experiment=")) for o in overrides)
    is_settled = chose_features or is_joined(settings.features)
    studies = [settings] if is_settled else _for_each_modality(settings)
    findings: list[Finding] = []
    for study in studies:
        whole, faults = _read_past_faults(study)
        whole, study = remove_giveaways(whole, study, reporter)
        for line in describe_removals(study.removed):
            reporter.say(line)
        shares, regression = shares_of(whole), is_regression(whole, study)
        if len(shares) > 1:
            reporter.say(describe_corpus(whole))
        findings += _said(examine_whole(whole, study), reporter)
        findings += [Finding("fault", None, fault) for fault in faults]
        for modality, (corpus, _) in shares.items():
            name = f"check-{study.data['_name_']}-{digest(corpus.fingerprint())[:8]}.png"
            path = Path(output).expanduser() if output else Path("runs") / name
            if len(studies) > 1 or len(shares) > 1:
                reporter.say(f"\n== {modality} ==")
                path = path.with_stem(f"{path.stem}-{modality}")
            findings += _inspect(corpus, study, regression, bool(faults), path, reporter)
    refuse(list(dict.fromkeys(findings)))
    reporter.say("Nothing was found that would stop a study.")


def _inspect(
    corpus: Corpus, study: Settings, regression: bool, faulty: bool, path: Path, reporter: Reporter
) -> list[Finding]:
    """One modality, whose figure goes to `path`."""
    reporter.say(describe_corpus(corpus))
    survey, found = examine(corpus, study, reporter, regression)
    moved = study.data.get("shift") or study.data.get("seconds")
    is_signals = isinstance(corpus.source, Signals)
    if faulty and survey and is_signals and survey.outside.any() and not moved:
        names = listed(corpus.samples["sample"][survey.outside], 20)
        outside = f"These windows reach outside their files: {names}. Correct start and end."
        found.insert(0, Finding("fault", None, outside))
    reporter.say(describe_samples(corpus.samples, regression))
    if survey is not None:
        reporter.say(describe_survey(corpus, survey, regression))
    elif isinstance(corpus.source, Table):
        reporter.say(describe_table(corpus.source))
    responses = mean_responses(corpus, survey, regression, extraction_for_checks(study, reporter))
    found = _said(found, reporter) + [
        Finding("remark" if study.data.get("skip_bad") else "fault", None, message)
        for message in responses.unreadable
    ]
    write_atomically(path, draw_responses(responses))
    reporter.say(f"The mean response of each class is drawn in {path}")
    return found


def _said(findings: list[Finding], reporter: Reporter) -> list[Finding]:
    for finding in findings:
        if finding.weight != "fault":
            reporter.say(f"Note: {finding.what}")
    return findings


def _for_each_modality(settings: Settings) -> list[Settings]:
    held = settings.data.get("modalities")
    if not isinstance(held, str) or settings.data.get("root") in ("???", None):
        return [settings]
    own = settings.features["modality"]
    return [
        settings if name == own else settings.model_copy(update={"features": {"modality": name}})
        for name in pkgutil.resolve_name(held)(**settings.data)
    ]


def _read_past_faults(settings: Settings) -> tuple[Corpus, list[str]]:
    """Missing files must not hide whatever else is wrong."""
    try:
        return read_corpus(settings), []
    except BadSample as error:
        lenient = settings.model_copy(update={"data": settings.data | {"skip_bad": True}})
        try:
            corpus = read_corpus(lenient)
        except PainnetError:
            raise error from None
        return corpus, error.faults if isinstance(error, BadSamples) else [str(error)]
