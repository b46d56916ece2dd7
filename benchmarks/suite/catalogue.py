"""The parts that painnet ships, and the case of each."""

import pkgutil
from importlib import import_module

from benchmarks.suite.contest import Case
from painnet.cli import commands
from painnet.config.parts import CONFIGS

GROUPS = {"readers": "data", "features": "features", "models": "model", "protocols": "protocol"}


def shipped_parts() -> list[tuple[str, str]]:
    """Each one's kind and name."""
    configured = [
        (kind, path.stem)
        for kind, group in GROUPS.items()
        for path in sorted((CONFIGS / group).glob("*.yaml"))
    ]
    return configured + [("commands", m.name) for m in pkgutil.iter_modules(commands.__path__)]


def case_of(kind: str, name: str) -> Case | None:
    return import_module(f"benchmarks.suite.{kind}").CASES.get(name)
