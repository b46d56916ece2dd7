"""`model=auto`: which models learn from which feature sets. Each fold weighs them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

# Wider sets have few samples for each column, and no room for a curve through each.
_MOST_CURVED_COLUMNS = 4096
_FEWEST_COLUMNS_IN_TREE = 12


class RecipeMember(NamedTuple):
    name: str
    sets: list[str]
    model: dict[str, Any]


def recipe(offered: Mapping[str, tuple[str, int, bool]]) -> list[RecipeMember]:
    """`offered` gives each set's modality, its columns, and whether they need standardising."""
    groups: dict[str, list[str]] = {}
    for name, (modality, _, standardised) in offered.items():
        # Sets of signals describe the same few traces, and do better side by side.
        group = "signals" if modality == "signals" and standardised else name
        groups.setdefault(group, []).append(name)
    parts = []
    for name, sets in groups.items():
        modality, _, standardised = offered[sets[0]]
        columns = sum(offered[own][1] for own in sets)
        curved = standardised and columns <= _MOST_CURVED_COLUMNS
        parts.append(
            RecipeMember(name, sets, _section("model/ridge", degree=3 if curved else None))
        )
        if curved and modality == "table":  # columns of any kind, which may well interact
            share = min(max(0.3, _FEWEST_COLUMNS_IN_TREE / columns), 1)
            trees = _section("model/boosted_trees", colsample_bytree=share)
            parts.append(RecipeMember(by_trees(name), sets, trees))
    return parts


def by_trees(member: str) -> str:
    return f"{member} by trees"


def _section(target: str, **settings: Any) -> dict[str, Any]:
    return {
        "_target_": target,
        "_name_": "auto",
        "family": "estimator",
        "form": "table",
        **settings,
    }
