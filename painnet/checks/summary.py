"""What `painnet check` says of a corpus's subjects, classes and channels."""

import numpy as np
import pandas as pd

from painnet.checks.survey import Survey
from painnet.core.ordering import natural_order
from painnet.corpora.corpus import Corpus, Signals, Table
from painnet.errors import listed
from painnet.report.terminal import aligned

CLIPPED_SHARE = 0.01
_MOST_GROUPS = 10


def label_groups(labels: pd.Series, regression: bool) -> dict[str, np.ndarray]:
    """The samples of each class, of the commonest where there are many, or of each third."""
    if regression:
        numbers = labels.astype(float).to_numpy()
        thirds = np.searchsorted(np.quantile(numbers, [1 / 3, 2 / 3]), numbers)
        return {_span(numbers[thirds == n]): thirds == n for n in np.unique(thirds)}
    common = sorted(labels.value_counts().index[:_MOST_GROUPS], key=natural_order)
    return {label: (labels == label).to_numpy() for label in common}


def describe_samples(samples: pd.DataFrame, regression: bool) -> str:
    sizes = samples["subject"].value_counts(sort=False)
    lines = [f"\nSubjects: {listed(sizes.index, 12)}.", f"Samples of each: {_span(sizes)}."]
    labels = samples.groupby("subject", sort=False)["label"].nunique()
    if regression:
        lacking, words = labels.index[labels == 1], "With one label throughout"
    else:
        lacking, words = labels.index[labels < samples["label"].nunique()], "Lacking a class"
    if len(lacking):
        lines.append(f"{words}: {listed(lacking)}.")
    return "\n".join(lines)


def describe_survey(corpus: Corpus, survey: Survey, regression: bool) -> str:
    samples = corpus.samples
    seconds = np.fmax.reduce(survey.seconds, axis=1)
    classes = [["Label", "Samples", "Subjects", "Seconds", "Median"]]
    for label, own in label_groups(samples["label"], regression).items():
        median = pd.Series(seconds[own]).median()
        people = samples["subject"][own].nunique()
        classes.append([label, f"{own.sum():,}", str(people), _span(seconds[own]), _span([median])])

    troubles = {
        "with gaps": survey.missing > 0,
        "flat": survey.flat == 1,
        "clipped": survey.clipped >= CLIPPED_SHARE,
    }
    channels = [["Channel", "Hz", *(f"Samples {trouble}" for trouble in troubles)]]
    details = []
    for index, name in enumerate(survey.channels):
        counts = [f"{found[:, index].sum():,}" for found in troubles.values()]
        measured = [
            np.isfinite(m[:, index]).any() for m in (survey.missing, survey.flat, survey.clipped)
        ]
        counts = [count if known else "-" for count, known in zip(counts, measured, strict=True)]
        channels.append([name, _span(survey.rate[:, index]), *counts])
        for trouble, found in troubles.items():
            people = samples["subject"][found[:, index]].value_counts()
            if len(people):
                each = listed((f"{subject} ({count:,})" for subject, count in people.items()), 5)
                details.append(f"{name}, {trouble}: {each}.")
    if isinstance(corpus.source, Signals) and (outside := survey.outside).any():
        names = listed(samples["sample"][outside], 3)
        details.append(f"Windows outside their recording: {outside.sum():,} ({names}).")
    quality = _quality_tables(samples, survey, regression)
    return "\n".join(["", *aligned(classes), "", *aligned(channels), "", *details, *quality])


def _quality_tables(samples: pd.DataFrame, survey: Survey, regression: bool) -> list[str]:
    """The mean of each class and each person. Of many channels, the worst."""
    quality = pd.DataFrame(survey.quality, columns=survey.channels).dropna(axis=1, how="all")
    if quality.empty:
        return []
    quality = quality.loc[:, quality.mean().rank(method="first") <= _MOST_GROUPS]
    classes = {
        n: quality[own].mean() for n, own in label_groups(samples["label"], regression).items()
    }
    people = quality.groupby(samples["subject"]).mean()
    means = {
        "Label": classes,
        "Subject": {n: people.loc[n] for n in sorted(people.index, key=natural_order)},
    }
    lines = ["", "Mean quality, from 0 (unusable) to 1 (clean):"]
    for title, groups in means.items():
        rows = [[name, *(f"{value:.2f}" for value in own)] for name, own in groups.items()]
        lines += ["", *aligned([[title, *quality.columns], *rows])]
    return [*lines, ""]


def describe_table(table: Table) -> str:
    names, empty = np.array(table.names), np.isnan(table.values)
    constant = ~(np.fmax.reduce(table.values) > np.fmin.reduce(table.values))
    lines = [f"Empty cells: {empty.sum():,} of {empty.size:,}."]
    for words, found in (("with empty cells", empty.any(axis=0)), ("that never vary", constant)):
        if found.any():
            lines.append(f"Columns {words}: {listed(names[found])}.")
    return "\n".join(lines)


def _span(values: np.ndarray | pd.Series | list[float]) -> str:
    known = pd.Series(values).dropna()
    ends = [f"{float(f'{end:.5g}'):g}" for end in (known.min(), known.max())]
    return " to ".join(dict.fromkeys(ends)) if len(known) else "-"
