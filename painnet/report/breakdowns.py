"""The headline within each group that the metadata defines. Each subject counts once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from painnet.core.ordering import natural_order
from painnet.corpora.corpus import BOUNDS, RECORDING
from painnet.report.record import Record

MOST_GROUPS = 12
_MOST_NUMBERS = 6  # more distinct numbers, such as ages, are cut into thirds
_NOT_RECORDED = "(not recorded)"
_NOT_METADATA = {"sample", "subject", "label", "fold", RECORDING, *BOUNDS}
_PATH = re.compile(r"^([A-Za-z]:|[~.]*)[/\\]|[/\\].*[/\\]|\S\.[A-Za-z]\w{1,6}$")


@dataclass(frozen=True)
class Group:
    name: str
    samples: int
    scores: np.ndarray  # one for each subject
    value: float
    interval: list[float] | None


def break_down(record: Record) -> tuple[dict[str, list[Group]], list[str]]:
    """The groups of each column, and the columns that form none."""
    if record.samples is None:
        return {}, []
    tested = record.predictions
    metadata = record.samples.drop_duplicates("sample").set_index("sample")
    metadata = metadata.reindex(tested["sample"]).fillna("").set_axis(tested.index)
    breakdowns, skipped = {}, []
    for column in [name for name in metadata if name not in _NOT_METADATA]:
        groups = _groups_of(metadata[column], tested["subject"])
        if groups is None:
            skipped.append(column)
            continue
        names = sorted(groups.unique(), key=lambda name: (name == _NOT_RECORDED, _place(name)))
        breakdowns[column] = [_group(name, groups == name, record) for name in names]
    return breakdowns, skipped


def _groups_of(values: pd.Series, subjects: pd.Series) -> pd.Series | None:
    known = values[values != ""]
    distinct = known.unique()
    numbers = pd.to_numeric(pd.Series(distinct, distinct), errors="coerce")
    if len(distinct) > _MOST_NUMBERS and np.isfinite(numbers).all():
        own = known.map(numbers).groupby(subjects).agg(["min", "max"])
        if own["min"].equals(own["max"]):
            thirds = own["min"].groupby(pd.qcut(own["min"], 3, labels=False, duplicates="drop"))
            ends = zip(thirds.transform("min"), thirds.transform("max"), strict=True)
            spans = [f"{low:g} to {high:g}" if low < high else f"{low:g}" for low, high in ends]
            known = subjects[known.index].map(dict(zip(own.index, spans, strict=True)))
            distinct = known.unique()
    if not 0 < len(distinct) <= MOST_GROUPS or any(map(_PATH.search, distinct)):
        return None
    groups = known.reindex(values.index, fill_value=_NOT_RECORDED)
    # Where no two people share a value, the column names samples or people.
    shared = subjects.groupby(known).nunique().max() > 1
    return groups if shared and groups.nunique() > 1 else None


def _place(name: str) -> tuple[float, object]:
    number = re.match(r"-?\d+(\.\d+)?", name)
    return float(number[0]) if number else np.inf, natural_order(name)


def _group(name: str, rows: pd.Series, record: Record) -> Group:
    held, headline = record.held.only(rows), record.headline_among(rows)
    scores = held.headline_by_subject().to_numpy()
    return Group(name, len(held.table), scores, headline.value, headline.interval)
