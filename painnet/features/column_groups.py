"""Which of a table's columns belong together: by feature set, channel, family and so on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from painnet.features.extraction import Features, Membership
from painnet.features.joined import block_of

WHOLE, BETWEEN = "all", "between channels"


def column_groups(features: Features) -> dict[tuple[str, str], list[int]]:
    """The columns of each (level, group). A group of all columns tells nothing, so has no entry."""
    groups, names = defaultdict(list), features.names
    for level, group, column in (features.grouping or _of_users_table)(names):
        groups[level, group].append(column)
    return {key: columns for key, columns in groups.items() if len(columns) < len(names)}


def by_summary(names: Sequence[str]) -> Iterator[Membership]:
    """For embeddings, whose names are a unit and then how it was summarised."""
    return (("family", re.split("[._]", name)[1], place) for place, name in enumerate(names))


def _of_users_table(names: Sequence[str]) -> Iterator[Membership]:
    """By a name's first word, unless the columns are those of `features=physio`, saved."""
    from painnet.features.physio.groups import has_physio_names, physio_groups  # slow to import

    if has_physio_names(names):
        return physio_groups(names)
    return (("family", re.split(r"[._ -]", name)[0] or name, i) for i, name in enumerate(names))


def groups_of(features: Features, by: Literal["set", "channel"]) -> dict[str, np.ndarray]:
    """Column positions by the name of their group. Each column is in exactly one.

    By channel, columns that draw on two channels form one further group, and a set that
    has no channels stays whole.
    """
    positions = np.arange(len(features.names))
    sets = {block.name: positions[block.columns] for block in features.blocks} or {WHOLE: positions}
    if by == "set":
        return sets
    groups: dict[str, np.ndarray] = {}
    tables = [block_of(features, block) for block in features.blocks] or [features]
    for (name, columns), table in zip(sets.items(), tables, strict=True):
        channels = _by_channel(table)
        groups |= {} if channels else {name: columns}
        for channel, own in channels.items():
            groups[channel] = np.r_[groups.get(channel, columns[:0]), columns[own]]
    return groups


def _by_channel(table: Features) -> dict[str, np.ndarray]:
    found = {
        name: np.array(columns)
        for (level, name), columns in column_groups(table).items()
        if level == "channel"
    }
    if not found:
        return {}
    owners = np.bincount(np.concatenate(list(found.values())), minlength=len(table.names))
    groups = {name: columns[owners[columns] == 1] for name, columns in found.items()}
    groups |= {BETWEEN: np.flatnonzero(owners > 1), "no channel": np.flatnonzero(owners == 0)}
    return {name: columns for name, columns in groups.items() if len(columns)}
