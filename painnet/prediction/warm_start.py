"""`init_from`: another run's final network, as the start of every fold."""

from dataclasses import replace

import pandas as pd

from painnet.config.settings import Machine, Settings
from painnet.core.storage import group_of
from painnet.corpora.corpus import Corpus, shares_of
from painnet.errors import PainnetError, listed
from painnet.prediction import people
from painnet.prediction.card import Card
from painnet.prediction.familiar import Cohort
from painnet.prediction.model import load_final
from painnet.protocol.preparation import Prepared
from painnet.protocol.problem import Start
from painnet.runs.folder import RunFolder
from painnet.runs.trust import finished_run


def starting_run(settings: Settings) -> RunFolder | None:
    if settings.init_rate and not settings.init_from:
        raise PainnetError("`init_rate` is for init_from. Leave it out.")
    return finished_run(Machine(run_dir=settings.init_from)) if settings.init_from else None


def with_start(
    prepared: Prepared, corpus: Corpus, settings: Settings
) -> tuple[Prepared, list[Cohort]]:
    """Also gives the people whom that network has seen. None of its run's code is loaded."""
    if not (run := starting_run(settings)):
        return prepared, []
    final, problem, named = load_final(run), prepared.problem, f"init_from={run.path}"
    card = Card.model_validate(final.card)
    if not (weights := group_of(final.model.arrays, "network")):
        raise PainnetError(f"{named} needs a run of one network, with no late_fusion or calibrate.")
    source = share.corpus.source if (share := shares_of(corpus).get("signals")) else None
    ours, theirs = (
        [channel.kind for channel in channels]
        for channels in (getattr(source, "channels", []), card.channels_taken)
    )
    names = problem.features.names
    if ours != theirs or len(names) != len(card.names) or (names != card.names and not ours):
        raise PainnetError(
            f"{named} took {listed(card.names)}, and this study has {listed(names)}. "
            "Give it the same features, and with data.channels the same kinds in the same order."
        )
    cohorts, contents = (
        Cohort.all_of(card, final.training),
        people.contents_of(corpus, settings.cache_dir),
    )
    for cohort in cohorts:
        same = settings.same_people or people.is_named(cohort.people.corpus, settings.data)
        found = cohort.recognise(pd.Series(problem.subjects), problem.features, contents, same)
        if seen := found.keys() & set(problem.subjects):
            raise PainnetError(
                f"{named} has seen {listed(sorted(seen))}, who could not count as unseen. "
                "Leave them out with data.exclude_subjects, or use train_also."
            )
    saved = run.settings()
    same_task = (
        card.classes == problem.task.classes and saved.get("ordinal", False) == settings.ordinal
    )
    start = Start(weights, not same_task, str(saved["model"].get("_name_", "own")))
    return replace(prepared, problem=replace(problem, start=start)), cohorts
