"""Lightning comes as two packages with the same classes, which do not recognise each other."""

import inspect
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from painnet.config.parts import TARGET

PACKAGES = ("pytorch_lightning", "lightning.pytorch")


def package_of(module: object) -> Any:
    """The one that a user's LightningModule is built on, or else painnet's."""
    homes = [kind.__module__ for kind in type(module).__mro__ if kind.__name__ == "LightningModule"]
    uses_other = any(home.startswith(PACKAGES[1]) for home in homes)
    return import_module(PACKAGES[uses_other])


def named_for(package: Any, section: Any) -> Any:
    """A section whose targets in either package are this one's."""
    if isinstance(section, list):
        return [named_for(package, own) for own in section]
    if not isinstance(section, dict):
        return section
    section = {key: named_for(package, own) for key, own in section.items()}
    for name in PACKAGES:
        if str(section.get(TARGET)).startswith(f"{name}."):
            return section | {TARGET: package.__name__ + section[TARGET].removeprefix(name)}
    return section


def overrides(network: object, hook: str) -> bool:
    """Of a module, or of its class."""
    own = getattr(network if inspect.isclass(network) else type(network), hook, None)
    return own is not None and own.__qualname__ != f"LightningModule.{hook}"


@contextmanager
def quiet_lightning() -> Iterator[None]:
    """Its advice is about loaders and devices that the user does not control."""
    names = *PACKAGES, "lightning_fabric", "lightning.fabric"
    loggers = [logging.getLogger(name) for name in names]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="|".join(names))
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
