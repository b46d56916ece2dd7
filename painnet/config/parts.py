"""Corpora, feature sets, models and splits, and what each one's YAML file says of it.

Settings name a shipped part by an id, such as `model/mlp`, so that its code is free to move.
"""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from painnet.core.sources import library_version, module_of, source_digest
from painnet.errors import PainnetError

CONFIGS = Path(__file__).parents[1] / "configs"
GROUPS_OF_PARTS = ("data", "features", "model", "protocol")
TARGET, ABOUT = "_target_", "_about_"
JOINED = "features/joined"  # the feature set that stands for several
OBJECTS: dict[str, Any] = {}  # the parts that are given in Python, by their tokens


class About(BaseModel):
    """The `_about_` section of a part's YAML file."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = 1  # of a shipped part; raised whenever its results change
    kind_versions: dict[str, int] = {}  # raised instead, where only one kind of channel changes
    methods: str | None = None  # its words in the methods paragraph
    # More sentences, each under when it holds: always, classes, or the name of a setting in use.
    details: dict[str, str] = {}
    weighs_samples: bool = False  # a model that balances classes without drawing subsets
    as_in: str | None = None  # the study that used it so
    search: dict[str, Any] = {}  # a model's usual search space
    one_cohort: bool = False  # a subject's name means one person, wherever the files lie
    splits_people: bool = False  # a protocol that trains on samples of the people it tests
    embeds: bool = False  # a frozen pretrained network computes these features
    most_samples: dict[str, int] = {}  # past which a model goes without each of these feature sets


@cache
def shipped() -> dict[str, dict[str, Any]]:
    """By id, the YAML of each part, in which `_target_` is still an import path."""
    configs = {
        f"{path.parent.name}/{path.stem}": yaml.load(path.read_bytes(), yaml.CSafeLoader)
        for path in sorted(CONFIGS.rglob("*.yaml"))
        if path.parent.name in GROUPS_OF_PARTS
    }
    return {name: config for name, config in configs.items() if TARGET in config}


def is_shipped(section: Mapping[str, Any]) -> bool:
    return str(section.get(TARGET)) in shipped()


def import_path(target: object) -> str:
    return str(shipped().get(str(target), {}).get(TARGET, target))


def version_of(section: Mapping[str, Any], kinds: Collection[str] = ()) -> str:
    """Of the code that a section names. A user's own module counts by its source."""
    if is_shipped(section):
        known = shipped()[section[TARGET]][ABOUT]
        revised = [f", {k} {n}" for k, n in known.get("kind_versions", {}).items() if k in kinds]
        return f"version {known['version']}{''.join(revised)}"
    module = module_of(str(section.get(TARGET)))
    return library_version(module) or f"source {source_digest(module)[:12]}"


def about(section: Mapping[str, Any]) -> About:
    known = shipped().get(str(section.get(TARGET)), {}).get(ABOUT, {})
    try:
        return About.model_validate(section.get(ABOUT, known))
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, [ABOUT, *fault["loc"]]))
        raise PainnetError(f"In {section.get('_name_')}.yaml, {key}: {fault['msg']}.") from None


def with_id(section: dict[str, Any]) -> dict[str, Any]:
    """With an id for a shipped import path, and without whatever a shipped file says of it."""
    own = section.get(ABOUT)
    alike = [name for name, config in shipped().items() if config[ABOUT] == own]
    section = {key: value for key, value in section.items() if not (alike and key == ABOUT)}
    about(section)
    # Several parts may share their code, as the SVMs do.
    ids = [name for name, config in shipped().items() if config[TARGET] == section.get(TARGET)]
    ids.sort(key=lambda name: (name.partition("/")[2] != section.get("_name_"), name not in alike))
    return section | {TARGET: ids[0]} if ids else section
