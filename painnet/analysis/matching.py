"""Whether methods were tested on the same samples and folds, and if not, how they differ."""

from collections.abc import Iterator
from functools import reduce

import pandas as pd

from painnet.analysis.grouping import Method
from painnet.errors import PainnetError, listed
from painnet.runs.folder import Result
from painnet.runs.identity import CONTENT


def match(methods: list[Method], common: bool) -> tuple[pd.Index, list[str]]:
    """The samples to compare on, and notes on what differs."""
    first, others = methods[0], methods[1:]
    for other in others:
        if bool(_classes(first)) != bool(_classes(other)):
            raise PainnetError(
                f"Of {first.name} and {other.name}, one predicts classes and the other numbers. "
                "Compare runs of one task."
            )
    tested = [_tested(method) for method in methods]
    shared = reduce(lambda a, b: a.merge(b), (table.reset_index() for table in tested))
    samples = pd.Index(shared["sample"])
    faults = [
        line
        for other, table in zip(others, tested[1:], strict=True)
        for line in _sample_differences(first, tested[0], other, table)
    ]
    said = " ".join(faults[:6])
    if samples.empty:
        raise PainnetError(f"These runs have no sample in common, so nothing pairs. {said}")
    size = f"{len(samples):,} samples of {shared['subject'].nunique()} subjects"
    if faults and not common:
        raise PainnetError(
            f"These runs were tested on different samples. {said} "
            f"Add --common (in Python, common=True) to compare the {size} that they share."
        )
    notes = [f"Only the {size} that all runs share are compared. {said}"] if faults else []
    for other in others:
        notes += _study_differences(first, other, samples)
    for method in methods:
        if len({frozenset(result.predictions["sample"]) for result in method.results}) > 1:
            notes.append(
                f"The seeds of {method.name} tested different samples. Each subject's score is "
                "the mean over the seeds that tested them."
            )
    return samples, notes


def _classes(method: Method) -> list[str] | None:
    classes: list[str] | None = method.results[0].metrics["classes"]
    return classes


def _tested(method: Method) -> pd.DataFrame:
    tables = [result.predictions[["sample", "subject", "label"]] for result in method.results]
    tested = pd.concat(tables).drop_duplicates("sample").set_index("sample")
    # A number may come back from its file with another last digit.
    return tested if _classes(method) else tested.assign(label=tested["label"].astype("float32"))


def _sample_differences(
    first: Method, one: pd.DataFrame, second: Method, other: pd.DataFrame
) -> Iterator[str]:
    for owner, own, lacker, rest in ((first, one, second, other), (second, other, first, one)):
        extra = own[~own.index.isin(rest.index)]
        if extra.empty:
            continue
        parts = [listed(extra.index, 2)]
        if people := [s for s in extra["subject"].unique() if s not in set(rest["subject"])]:
            parts.append(f"all of subject {listed(people, 3)}")
        if _classes(owner) and (labels := sorted(set(extra["label"]) - set(rest["label"]))):
            parts.append(f"all of class {listed(labels, 3)}")
        yield f"{owner.name} has {len(extra):,} that {lacker.name} lacks ({'; '.join(parts)})."
    both = one.index.intersection(other.index)
    for column in ("subject", "label"):
        here, there = one.loc[both, column], other.loc[both, column]
        if len(changed := both[here != there]):
            yield (
                f"{len(changed):,} have another {column} in {second.name} than in {first.name} "
                f"({changed[0]}: {there[changed[0]]} and {here[changed[0]]})."
            )


def _study_differences(first: Method, second: Method, samples: pd.Index) -> Iterator[str]:
    if (one := _classes(first)) != (other := _classes(second)):
        yield (
            f"{first.name} chooses among {listed(one or [])}, and {second.name} among "
            f"{listed(other or [])}, so their tasks differ."
        )
    if first.identity[CONTENT] != second.identity[CONTENT]:
        yield (
            f"{first.name} and {second.name} read different data. Their samples are paired by "
            "name, subject and label."
        )
    ours, theirs = ([_folds(r, samples) for r in method.results] for method in (first, second))
    if set(ours) != set(theirs):
        counts = [method.results[0].metrics["folds"] for method in (first, second)]
        protocols = [method.settings.get("protocol._name_", "own") for method in (first, second)]
        yield (
            f"The folds differ: {first.name} has {counts[0]} ({protocols[0]}), and {second.name} "
            f"has {counts[1]} ({protocols[1]}) with other members. Part of their difference may "
            "come from the split."
        )


def _folds(result: Result, samples: pd.Index) -> frozenset[frozenset[str]]:
    kept = result.predictions[result.predictions["sample"].isin(samples)]
    if "fold" not in kept:  # the final model on other data
        return frozenset()
    return frozenset(frozenset(own) for _, own in kept.groupby("fold")["sample"])
