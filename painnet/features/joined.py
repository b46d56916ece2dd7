"""`features=joined`: several sets' tables side by side. Each is extracted as it is alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from painnet.config.parts import JOINED
from painnet.features.extraction import Block, Features, empty_rows

_WIDE = 4096  # columns, past which a table is float32


class Piece(NamedTuple):
    """One set's features. Its row i is row `rows[i]` of the joined table."""

    features: Features
    rows: np.ndarray


def is_joined(section: Mapping[str, Any]) -> bool:
    return section.get("_target_") == JOINED


def sets_of(section: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The sets that a `features` section stands for, under their names. Most stand for one."""
    if is_joined(section):
        return {name: section["sets"][name] for name in section["of"]}
    return {section.get("_name_", "own"): dict(section)}


def join(
    pieces: dict[str, Piece], count: int, of: list[str], sets: dict[str, dict[str, Any]]
) -> Features:
    """`count` rows. Empties `pieces`, so that each one's memory is freed once it is copied."""
    names: list[str] = []
    attachments: dict[str, bytes] = {}
    blocks, notes, caveats, gaps = [], [], [], {}
    for name in of:
        modality = sets[name]["modality"]
        if name not in pieces:
            caveats.append(f"No chosen sample has {modality}, so {name} is not used.")
            continue
        gaps[name] = _gaps(pieces[name], count, modality)
        own = pieces[name].features
        columns = slice(len(names), len(names) + len(own.names))
        blocks.append(Block(name, columns, own.standardise, own.seconds, own.grouping, own.weights))
        names += [f"{name}:{column}" for column in own.names]
        notes += [f"{name}: {note}" for note in own.notes]
        caveats += own.caveats
        attachments |= own.attachments
    first, *others = gaps.values()
    unusable = {
        row: "; ".join(dict.fromkeys(reasons[row] for reasons in gaps.values()))
        for row in first
        if all(row in reasons for reasons in others)
    }
    if others:
        values = np.empty((count, len(names)), np.float32 if len(names) > _WIDE else float)
        for block in blocks:
            own, rows = pieces.pop(block.name)
            values[rows, block.columns] = own.values
            values[list(gaps[block.name]), block.columns] = np.nan
    else:
        values = pieces.popitem()[1].features.values
    return Features(
        values,
        names,
        standardise=bool(others) or blocks[0].standardise,
        blocks=blocks,
        unusable=unusable,
        gaps=gaps,
        notes=notes,
        caveats=list(dict.fromkeys(caveats)),
        attachments=attachments,
    )


def lacks(features: Features, block: Block) -> np.ndarray:
    """Whether each sample lacks the block."""
    return empty_rows(features.values[:, block.columns])


def block_of(features: Features, block: Block) -> Features:
    """A view of one block under its set's own names, with NaN rows where a sample lacks it."""
    return replace(
        features,
        values=features.values[:, block.columns],
        names=[name.removeprefix(f"{block.name}:") for name in features.names[block.columns]],
        standardise=block.standardise,
        seconds=block.seconds,
        grouping=block.grouping,
        weights=block.weights,
        blocks=[],
    )


def _gaps(piece: Piece, count: int, modality: str) -> dict[int, str]:
    absent = np.delete(np.arange(count), piece.rows).tolist()
    unusable = {int(piece.rows[row]): why for row, why in piece.features.unusable.items()}
    return dict.fromkeys(absent, f"it has no {modality}") | unusable
