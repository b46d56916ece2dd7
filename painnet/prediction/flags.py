"""What is said of single predictions. Users get it in words, as the column `flag`."""

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import NamedTuple

import pandas as pd

from painnet.errors import listed

_MOST_SHOWN = 6


class FlagKind(Enum):
    UNUSABLE = "unusable"  # the sample has no prediction
    LACKING = "lacking"  # one of the model's feature sets
    FAR = "far"  # from the training data's range
    UNLIKE = "unlike"  # the training data in some other way
    SEEN = "seen"  # the model was trained on its person


class Flag(NamedTuple):
    kind: FlagKind
    text: str


Flags = dict[int, tuple[Flag, ...]]  # by row


def flagged(kind: FlagKind, texts: Mapping[int, str]) -> Flags:
    return {row: (Flag(kind, text),) for row, text in texts.items()}


def merged(*each: Flags) -> Flags:
    rows = sorted({row for flags in each for row in flags})
    return {r: tuple(dict.fromkeys(f for flags in each for f in flags.get(r, ()))) for r in rows}


def having(table: pd.DataFrame, *kinds: FlagKind) -> pd.Series:
    return table["flag"].map(lambda own: any(flag.kind in kinds for flag in own)).astype(bool)


def words_of(own: Iterable[Flag]) -> str:
    return "; ".join(flag.text for flag in own)


def in_words(table: pd.DataFrame) -> pd.DataFrame:
    prefixes = having(table, FlagKind.UNUSABLE).map({True: "unusable: ", False: ""})
    return table.assign(flag=prefixes + table["flag"].map(words_of))


def describe_flags(table: pd.DataFrame) -> list[str]:
    verbs = having(table, FlagKind.UNUSABLE).map({True: "Left out", False: "Warning for"})
    found = table["sample"].groupby([table["flag"].map(words_of), verbs])
    groups = sorted(((key, names) for key, names in found if key[0]), key=lambda g: -len(g[1]))
    lines = [
        f"{verb} {len(names):,} sample{'s' * (len(names) > 1)}: {words} ({listed(names, 2)})."
        for (words, verb), names in groups[:_MOST_SHOWN]
    ]
    if others := sum(len(names) for _, names in groups[_MOST_SHOWN:]):
        lines.append(f"{others:,} more samples have other flags.")
    if having(table, FlagKind.FAR).any():
        lines.append("Check the units: predictions for such input cannot be relied on.")
    return lines
