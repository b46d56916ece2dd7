"""One person under two names, and settings that would erase or reveal a person's label."""

from collections.abc import Iterator

import pandas as pd

from painnet.checks.findings import Finding
from painnet.config.settings import Settings
from painnet.corpora.sample_rows import person_key
from painnet.errors import listed
from painnet.protocol.design import share_between_people
from painnet.protocol.task import Task, task_kind

_OF_THE_PERSON = 0.9  # of the labels' variance


def find_two_spellings(samples: pd.DataFrame) -> Iterator[Finding]:
    spellings: dict[str, str] = {}
    pairs = [
        f"'{first}' and '{name}'"
        for name in samples["subject"].unique()
        if (first := spellings.setdefault(person_key(name), name)) != name
    ]
    if pairs:
        yield Finding(
            "fault",
            "ids",
            f"These subjects' names differ only in zeros or spaces: {listed(pairs, 3)}.",
            "One person under two names is trained on and tested at once. Spell each one way.",
        )


def find_misused_people(samples: pd.DataFrame, settings: Settings) -> Iterator[Finding]:
    """`samples` has every class that scales a person, whether it is scored or not."""
    if not (settings.subject_zscore or settings.adapt):
        return
    numbers = pd.to_numeric(samples["label"], errors="coerce")
    task = Task.of(
        samples["label"], task_kind(settings) if numbers.notna().all() else "classification"
    )
    outcomes = task.outcomes(task.encode(samples["label"]))
    if (share := share_between_people(samples["subject"].to_numpy(), outcomes)) < _OF_THE_PERSON:
        return
    fact = f"{share:.0%} of the labels' variation lies between people"
    if settings.subject_zscore:
        yield Finding(
            "fault",
            "subject_zscore",
            f"subject_zscore gives every person the same mean, which erases the label: {fact}.",
            "Set subject_zscore=false.",
        )
    if settings.adapt and settings.adapt.get("use"):
        yield Finding(
            "fault",
            "adapt",
            f"adapt would show each model its held-out person's label: {fact}.",
            "Leave `adapt` out.",
        )
