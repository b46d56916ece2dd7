"""What a search may vary. A space can come from a stranger's run, so it never names code."""

import copy
import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from painnet.config.overrides import dotted
from painnet.config.parts import about
from painnet.config.settings import FURTHER_TRAINING_KEYS, Section, Settings, check
from painnet.errors import PainnetError, listed

Candidate = dict[str, Any]  # settings under their command-line keys

MOST_TRIALS = 10_000
_STUDY_KEYS = ("epochs", "batch_size", "class_weight")
_DESCRIPTIVE = ("family", "form", "modality", "modalities")
_NUMBER = r"-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"(log:)?({_NUMBER})\.\.({_NUMBER})")


@dataclass(frozen=True)
class Range:
    """Of whole numbers, if both ends are."""

    low: float
    high: float
    log: bool


class Space:
    def __init__(self, section: Section | None, settings: Settings) -> None:
        self.settings = settings
        section = section or {"model": about(settings.model).search}
        given = {key: value for key, value in dotted(section).items() if value not in (None, {})}
        if not given:
            raise PainnetError(
                f"There is nothing to search for model={settings.model.get('_name_')}. "
                "Add values, as in +search.space.model.C=[1,10]."
            )
        known = _searchable(settings)
        if unknown := [key for key in given if key not in known]:
            raise PainnetError(
                f"search.space.{unknown[0]} cannot be searched. Choose from: {listed(known, 30)}."
            )
        self.axes = {key: _axis(key, value) for key, value in given.items()}

    @property
    def size(self) -> float:
        return math.prod(len(a) if isinstance(a, list) else math.inf for a in self.axes.values())

    def grid(self) -> list[Candidate]:
        lists = {key: axis for key, axis in self.axes.items() if isinstance(axis, list)}
        if ranges := [key for key in self.axes if key not in lists]:
            raise PainnetError(
                f"search.space.{ranges[0]} is a range, and a grid needs a list such as [1,10]. "
                "List the values, or use search=random."
            )
        if self.size > MOST_TRIALS:
            raise PainnetError(
                f"The grid has {self.size:,} points, and the limit is {MOST_TRIALS:,}. "
                "Shorten its lists, or use search=random."
            )
        return [dict(zip(lists, v, strict=True)) for v in itertools.product(*lists.values())]

    def extremes(self) -> list[Candidate]:
        """Each listed value and each end of a range, alone: enough to catch an invalid one."""
        return [
            {key: value}
            for key, axis in self.axes.items()
            for value in (axis if isinstance(axis, list) else (axis.low, axis.high))
        ]

    def apply(self, chosen: Mapping[str, Any]) -> Settings:
        """The settings of a plain study with these values. Keys outside the space are ignored."""
        values: Section = copy.deepcopy(self.settings.model_dump()) | {"search": None}
        for key in self.axes.keys() & chosen.keys():
            *parents, last = key.split(".")
            section = values
            for parent in parents:
                section = section[parent]
            axis = self.axes[key]
            lists = (
                {str(v): v for v in axis if isinstance(v, list)} if isinstance(axis, list) else {}
            )
            section[last] = lists.get(str(chosen[key]), _plain(key, chosen[key]))
        return check(Settings, values)


def as_chosen(settings: Settings, chosen: Mapping[str, Any]) -> Settings:
    """The settings that a model was fitted with, once its search had chosen."""
    if not settings.search:
        return settings
    return Space(settings.search.get("space"), settings).apply(chosen)


def as_cells(candidate: Candidate) -> Candidate:
    """With lists as text, to fit in a table's cells. `Space.apply` reads either form."""
    return {key: str(v) if isinstance(v, list) else v for key, v in candidate.items()}


def _searchable(settings: Settings) -> list[str]:
    augment = {"augment": settings.augment} if settings.augment else {}
    keys = dotted({"model": settings.model, "features": settings.features} | augment)
    own = [key for key in keys if "._" not in key and key.split(".")[1] not in _DESCRIPTIVE]
    is_network = settings.model.get("family", "network") == "network"
    own += [f"model.{key}" for key in FURTHER_TRAINING_KEYS if is_network]
    return [*own, *(_STUDY_KEYS if is_network else ["class_weight"])]


def _axis(key: str, value: Any) -> list[Any] | Range:
    if isinstance(value, list) and value:
        return list({repr(item): item for item in _plain(key, value)}.values())
    if isinstance(value, str) and (found := _RANGE.fullmatch(value)):
        kind = int if all(end.lstrip("-").isdigit() for end in found.group(2, 3)) else float
        low, high, log = kind(found[2]), kind(found[3]), bool(found[1])
        if (0 if log else -math.inf) < low < high < math.inf:
            return Range(low, high, log)
    raise PainnetError(
        f"search.space.{key}={value}: give a list such as [1,10], a rising range such as "
        "0.1..0.5, or a positive one on a log scale such as log:0.01..100.0."
    )


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(key, item) for item in value]
    if (
        value is None
        or isinstance(value, str | int)
        or (type(value) is float and math.isfinite(value))
    ):
        return value
    raise PainnetError(f"search.space.{key} may hold numbers, words and lists, but not {value}.")
