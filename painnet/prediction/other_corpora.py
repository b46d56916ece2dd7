"""`train_also`: other runs' corpora, given the study's channels, labels and features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from painnet.config.parts import TARGET, version_of
from painnet.config.settings import Machine, Section, Settings
from painnet.core.cache import Cache
from painnet.core.caveats import Caveat, CaveatKind
from painnet.core.progress import Reporter
from painnet.corpora.corpus import Channel, Corpus, shares_of
from painnet.corpora.selection import with_labels
from painnet.digests import content_of
from painnet.errors import PainnetError, WriteError, listed
from painnet.features.extraction import Extraction, Features
from painnet.features.joined import sets_of
from painnet.features.subject_scaling import fit_baselines, scaled_by_person
from painnet.formats.signals.units import match_channels
from painnet.prediction import people
from painnet.prediction.card import Card, FeatureSetCard, make_card
from painnet.prediction.describing import Describer, describe_joined
from painnet.prediction.familiar import Cohort
from painnet.prediction.labels import known_labels
from painnet.protocol.preparation import Prepared, read_corpus
from painnet.protocol.preparation.baselines import baseline_labels, draw_baseline
from painnet.protocol.preparation.reading import in_study
from painnet.protocol.problem import OtherData
from painnet.runs.folder import RunFolder
from painnet.runs.identity import CONTENT
from painnet.runs.trust import finished_run, trusted_settings

_VAGUE_KINDS = {"other", "level", "motion", "au"}  # two of these need not measure one thing


def other_runs(settings: Settings) -> list[RunFolder]:
    names = settings.train_also or []
    if not names and (settings.labels or (settings.same_people and not settings.init_from)):
        raise PainnetError("`labels` and `same_people` are for train_also. Leave them out.")
    if names and any(
        key.startswith("features") for key in (settings.search or {}).get("space") or {}
    ):
        raise PainnetError("train_also cannot go with a search over the features' settings.")
    return [finished_run(Machine(run_dir=name)) for name in names]


def with_other_corpora(
    prepared: Prepared, corpus: Corpus, settings: Settings, reporter: Reporter
) -> tuple[Prepared, list[Cohort]]:
    """Also gives the people of each."""
    if not (runs := other_runs(settings)):
        return prepared, []
    problem = prepared.problem
    card, training = make_card(corpus, prepared, problem.features, settings)
    cohorts = Cohort.all_of(card, training)
    # For each cohort, the name under which the learner knows each of its people.
    names = [{name: name for name in card.subjects}]
    parts, notes, caveats = [], [], []
    for number, run in enumerate(runs, 1):
        try:
            other, own = _read(run, settings)
            labels = known_labels(other.samples["label"], card.classes, settings.labels)
            wanted = labels.notna().to_numpy() & in_study(other, own)
            features, said = _describe(other, own.data, wanted, card, settings, reporter)
        except WriteError:
            raise
        except PainnetError as error:
            raise PainnetError(f"train_also={run.path}: {error}") from None
        subjects, contents = other.samples["subject"], people.contents_of(other, settings.cache_dir)
        aliases: dict[str, set[str]] = {name: set() for name in subjects.unique()}
        for cohort, known in zip(cohorts, names, strict=True):
            same = settings.same_people or people.is_named(cohort.people.corpus, own.data)
            for name, (alike, _) in cohort.recognise(subjects, features, contents, same).items():
                aliases[name] |= {known[each] for each in alike}
        if doubles := [name for name, alike in aliases.items() if len(alike) > 1]:
            raise PainnetError(
                f"train_also={run.path}: {doubles[0]} there is taken for several people "
                f"({listed(sorted(aliases[doubles[0]]))}), by name and by recordings. "
                "Give each person one name in both corpora."
            )
        names.append(
            {n: min(alike, default=f"{n} of other corpus {number}") for n, alike in aliases.items()}
        )
        rows = np.setdiff1d(np.flatnonzero(wanted), list(features.unusable)).astype(int)
        kept = replace(features, values=features.values[rows])
        who = subjects.to_numpy(object)[rows]
        cohorts.append(Cohort.of(people.corpus_name(own.data), contents, kept, who))
        learnt_as = np.array([names[-1][name] for name in who], object)
        parts.append((kept.values, problem.task.encode(labels.iloc[rows]), learnt_as))
        both = len(set(learnt_as) & set(card.subjects))
        notes.append(
            f"Other corpus {number} adds {len(rows):,} of its {len(subjects):,} samples to "
            f"training, from {len(set(who))} people, of whom {both} are also in the study."
        )
        notes += [f"Other corpus {number}: {note}" for note in said]
        if other.simulated and not corpus.simulated:
            caveats = [Caveat.of(CaveatKind.SIMULATED, "Some of the training data is simulated.")]
    problem = replace(
        problem,
        features=replace(problem.features, notes=[*problem.features.notes, *notes]),
        also=OtherData(*map(np.concatenate, zip(*parts, strict=True))),
    )
    return replace(prepared, problem=problem, caveats=[*prepared.caveats, *caveats]), cohorts[1:]


def _read(run: RunFolder, settings: Settings) -> tuple[Corpus, Settings]:
    """As that run read it. A reader of the user's is trusted if this study names it too."""
    machine = Machine(cache_dir=settings.cache_dir)
    unused = ("features", "model", "protocol", "search")
    own = trusted_settings(run, machine, [settings.data[TARGET]], unused)
    corpus = read_corpus(own)
    if corpus.fingerprint() != run.record()["identity"][CONTENT]:
        raise PainnetError("its data has changed since. Train a new run on it, and name that.")
    return corpus, own


def _describe(
    corpus: Corpus,
    data: Section,
    wanted: np.ndarray,
    card: Card,
    settings: Settings,
    reporter: Reporter,
) -> tuple[Features, Sequence[str]]:
    sections, shares = sets_of(settings.features), shares_of(corpus)
    source = shares["signals"].corpus.source if "signals" in shares else None
    theirs: list[Channel] = getattr(source, "channels", [])

    def describer(key: str, section: Section, own: FeatureSetCard) -> Describer:
        versions = [version_of(data), version_of(section), *map(content_of, section.values())]
        cache = Cache(settings.cache_dir, [section, versions, own.model_dump()])
        return Describer(key, section, own, {}, cache, _by_kind(own.channels, theirs))

    extraction = Extraction.on(settings, Cache(settings.cache_dir, None), reporter, True)
    if card.sets:
        sets = {n: describer(f"features.sets.{n}", sections[n], c) for n, c in card.sets.items()}
        described = describe_joined(sets, corpus, extraction)
    else:
        if len(shares) > 1 and len(shares.get(card.modality, (None, ()))[1]) == len(wanted):
            corpus = shares[card.modality].corpus
        described = describer("features", settings.features, card)(corpus, extraction)
    features, subjects, baselines = described.features, corpus.samples["subject"], {}
    if labels := baseline_labels(settings):
        marked = with_labels(corpus, labels, "baseline")
        rows = draw_baseline(corpus.samples, marked, wanted, features, settings.seed)
        baselines = fit_baselines(features, subjects, rows)
        wanted[rows] = False
    return scaled_by_person(features, subjects, settings, baselines), described.notes


def _by_kind(ours: Sequence[Channel], theirs: Sequence[Channel]) -> dict[str, str]:
    """Their name for each of our channels that is the only one of its kind left on both sides."""
    named = match_channels([c.name for c in ours], [c.name for c in theirs])
    for kind in {channel.kind for channel in ours} - _VAGUE_KINDS:
        lacking = [c.name for c in ours if c.kind == kind and c.name not in named]
        spare = [c.name for c in theirs if c.kind == kind and c.name not in named.values()]
        if len(lacking) == len(spare) == 1:
            named[lacking[0]] = spare[0]
    return named
