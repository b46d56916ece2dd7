"""Settings that name an object by its `_target_`: a loss, a callback, a logger."""

import copy
from collections.abc import Iterator
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from painnet.config.parts import OBJECTS, TARGET
from painnet.errors import PainnetError

GIVEN = "painnet.config.objects.given"


def build(key: str, value: Any) -> Any:
    try:
        return instantiate({"value": value}, _convert_="all")["value"]
    except InstantiationException as error:
        raise PainnetError(f"{key} cannot be built: {error.__cause__ or error}") from None


def given(token: str) -> Any:
    """A fresh copy of what was given in Python."""
    return copy.deepcopy(OBJECTS[token])


def targets_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [str(value[TARGET])] if TARGET in value else []
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from targets_in(inner)
