"""The members of a fused model: which columns each one sees, and with what settings."""

from dataclasses import dataclass, replace

import numpy as np

from painnet.config.settings import Settings, bind
from painnet.errors import PainnetError
from painnet.features.column_groups import groups_of
from painnet.features.extraction import Features, empty_rows
from painnet.features.joined import sets_of

MOST_MEMBERS = 64


@dataclass(frozen=True)
class Member:
    name: str
    settings: Settings
    columns: np.ndarray | None = None  # None: the features as they are, in any form

    def view(self, features: Features) -> Features:
        if (columns := self.columns) is None:
            return features
        first, last = columns[0], columns[-1]
        in_a_row = np.array_equal(columns, np.arange(first, last + 1))
        blocks = [
            block
            for block in features.blocks
            if ((block.columns.start <= columns) & (columns < block.columns.stop)).any()
        ]
        return replace(
            features,
            values=features.values[:, slice(first, last + 1) if in_a_row else columns],
            names=[features.names[column] for column in columns],
            standardise=any(b.standardise for b in blocks) if blocks else features.standardise,
            grouping=blocks[0].grouping if len(blocks) == 1 else features.grouping,
            blocks=[],
        )

    def has(self, view: Features) -> np.ndarray:
        """Whether each sample has anything for this member."""
        if self.columns is None:
            return np.ones(len(view.values), bool)
        return ~empty_rows(view.values)


def members_of(settings: Settings, features: Features, classifies: bool) -> list[Member]:
    alone = settings.model_copy(update={"late_fusion": None, "calibrate": False})
    if settings.model.get("family") == "recipe":
        return _of_recipe(alone, features)
    if not settings.late_fusion:
        if not classifies:
            raise PainnetError("calibrate is for classes, and this is a regression. Leave it out.")
        return [Member("model", alone)]
    if settings.features.get("form") != "table":
        raise PainnetError(
            "late_fusion divides a table of features among its members. Choose a model that takes "
            "a table, or train a run for each input and average them with `painnet fuse`."
        )
    groups = groups_of(features, settings.late_fusion)
    if not 1 < len(groups) <= MOST_MEMBERS:
        raise PainnetError(
            f"late_fusion={settings.late_fusion} needs 2 to {MOST_MEMBERS} members, but these "
            f"features give {len(groups)}. Join several sets, as in features.of=[physio,audio], "
            "or set late_fusion=channel for signals."
        )
    return [Member(name, alone, columns) for name, columns in groups.items()]


def _of_recipe(settings: Settings, features: Features) -> list[Member]:
    groups = groups_of(features, "set")
    sections = sets_of(settings.features)
    standardised = {block.name: block.standardise for block in features.blocks}
    offered = {
        name: (
            sections.get(name, settings.features)["modality"],
            len(columns),
            standardised.get(name, features.standardise),
        )
        for name, columns in groups.items()
    }
    return [
        Member(
            name,
            settings.model_copy(update={"model": model}),
            np.concatenate([groups[own] for own in sets]),
        )
        for name, sets, model in bind("model", settings.model)(offered)
    ]
