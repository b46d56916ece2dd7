"""Running the checks, and refusing a study whose result would be false."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from painnet.checks.columns import find_separating_columns
from painnet.checks.copies import find_copied_rows, find_copies
from painnet.checks.findings import Finding
from painnet.checks.giveaways import Nuisance, find_giveaway, rounded
from painnet.checks.people import find_misused_people, find_two_spellings
from painnet.checks.removals import codes_in_signals, codes_in_table
from painnet.checks.survey import Survey, extraction_for_checks, survey
from painnet.checks.units import find_mixed_units
from painnet.config.settings import Settings, take
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Corpus, Signals, Table, shares_of
from painnet.corpora.faults import SKIP_BAD, faults_at_once
from painnet.corpora.selection import Selection, allowed_checks, only
from painnet.errors import PainnetError
from painnet.protocol.preparation.reading import in_study, is_regression

_ARTEFACT = 0.75  # the balanced accuracy from which a mere artefact makes a result false
_CUE = 0.9  # and the same for what may be a true cue, like the length of an utterance


def refuse_false_results(corpus: Corpus, settings: Settings, reporter: Reporter) -> list[str]:
    """Raise with every fault at once, or return the caveats that the results must carry."""
    if corpus.simulated:  # it has no files to mix up, and would be simulated a second time
        return []
    findings = _with_allowances([*find_misused_people(corpus.samples, settings)], settings)
    corpus = studied(corpus, settings)
    regression, shares = is_regression(corpus, settings), shares_of(corpus)
    findings += examine_whole(corpus, settings)
    for modality, share in shares.items():
        found = examine(share.corpus, settings, reporter, regression)[1]
        findings += [replace(f, what=f"{modality}: " * (len(shares) > 1) + f.what) for f in found]
    refuse(findings)
    return [finding.what for finding in findings if finding.weight == "caveat"]


def studied(corpus: Corpus, settings: Settings) -> Corpus:
    """Without the classes that were read only to scale each person's features."""
    scored = in_study(corpus, settings)
    return corpus if scored.all() else only(corpus, scored)


def examine_whole(corpus: Corpus, settings: Settings) -> list[Finding]:
    """Its names, and whether a modality was mostly recorded for one class."""
    findings = list(find_two_spellings(corpus.samples))
    for modality, share in shares_of(corpus).items():
        absent = np.full(len(corpus.samples), 100.0)
        absent[share.rows] = 0
        fix = f"Leave {modality} out with features.of or data.modalities."
        nuisance = Nuisance("missing", f"Missing {modality}", "%", absent, _ARTEFACT, fix)
        findings += find_giveaway(corpus.samples, is_regression(corpus, settings), nuisance)
    return _with_allowances(findings, settings)


def examine(
    corpus: Corpus, settings: Settings, reporter: Reporter, regression: bool | None = None
) -> tuple[Survey | None, list[Finding]]:
    """One modality. `regression` is the whole study's, where this is only a share of it."""
    selection = take(Selection, settings.data, "data")[0]
    regression = is_regression(corpus, settings) if regression is None else regression
    findings: list[Finding] = []
    if isinstance(corpus.source, Table):
        found = None
        findings += find_copied_rows(corpus.samples, corpus.source)
        findings += _of_codes(codes_in_table(corpus.samples, corpus.source))
        findings += find_separating_columns(corpus.samples, corpus.source, regression)
        missing = 100 * np.isnan(corpus.source.values).mean(axis=1)
        fix = "Leave out the columns with gaps, with data.ignore."
        nuisances = [Nuisance("missing", "The share of empty cells", "%", missing, _CUE, fix)]
    else:
        surveyed = isinstance(corpus.source, Signals) and not settings.removed  # for the removals
        found = survey(
            corpus, extraction_for_checks(settings, Reporter() if surveyed else reporter)
        )
        findings += [
            Finding("remark" if selection.skip_bad else "fault", None, message)
            for message in found.unreadable
        ]
        findings += find_copies(corpus, found, regression)
        if isinstance(corpus.source, Signals):
            findings += _of_codes(codes_in_signals(corpus, found, regression))
            findings += find_mixed_units(corpus, found)
        nuisances = list(_nuisances(corpus, found, settings))
    for nuisance in nuisances:
        if not any(f.check == nuisance.check and f.weight == "fault" for f in findings):
            findings += find_giveaway(corpus.samples, regression, nuisance)
    return found, _with_allowances(findings, settings)


def _of_codes(kinds: dict[str, str]) -> list[Finding]:
    """Those that were not removed: `data.allow` keeps them, or nothing else would be left."""
    fix = "Give painnet a measurement of the person."
    return [Finding("fault", "codes", f"{name} is {kind}.", fix) for name, kind in kinds.items()]


def _with_allowances(findings: list[Finding], settings: Settings) -> list[Finding]:
    allowed = allowed_checks(settings.data)
    return [
        replace(f, weight="caveat", what=f"{f.what} Accepted by data.allow: scores may be false.")
        if f.weight == "fault" and f.check in allowed
        else f
        for f in findings
    ]


def refuse(findings: list[Finding]) -> None:
    faults = [finding for finding in findings if finding.weight == "fault"]
    if not faults:
        return
    advice = []
    if any(fault.check is None for fault in faults):
        advice.append(SKIP_BAD)
    if checks := ",".join(dict.fromkeys(fault.check for fault in faults if fault.check)):
        advice.append(
            f"If you know better, '+data.allow=[{checks}]' goes on, and marks the results."
        )
    faults.sort(key=lambda fault: fault.check is None)  # a long list is cut at its end
    raise PainnetError(faults_at_once([f"{f.what} {f.fix}".strip() for f in faults], *advice))


def _nuisances(corpus: Corpus, found: Survey, settings: Settings) -> Iterator[Nuisance]:
    signals = isinstance(corpus.source, Signals)
    if not (signals and settings.removed and settings.removed.seconds):
        seconds = rounded(np.fmax.reduce(found.seconds, axis=1))
        fix = "To cut all alike, " + (
            "set data.seconds." if signals else "use a manifest's start and end."
        )
        yield Nuisance("length", "Length", " s", seconds, _ARTEFACT if signals else _CUE, fix)
    for index, name in enumerate(found.channels):
        fix = "Resampling would not hide which device it was. " * signals
        fix += "Record every class with the same equipment."
        yield Nuisance(
            "rate", f"The rate of {name}", " Hz", rounded(found.rate[:, index]), _ARTEFACT, fix
        )
        # A lost channel is often saved as zeros.
        missing = 100 * np.fmax(found.missing, found.flat)[:, index]
        fix = "Leave out that channel with data.channels, or those samples."
        fix = fix if signals else "Leave out the silent clips."
        yield Nuisance("missing", f"Missing or flat data in {name}", "%", missing, _ARTEFACT, fix)
