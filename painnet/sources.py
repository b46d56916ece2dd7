"""A digest of the source code that decides a module's results, for caches and run identities."""

import ast
import re
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from painnet.digests import digest
from painnet.errors import PainnetError

_LIBRARY_FOLDERS = [
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
]
# What decides a part's results, besides its own package and the order of names.
_LEANS_ON = {
    "training": (
        "datamodules",
        "devices",
        "features.column_groups",
        "features.extraction",
        "features.feature_groups",
        "models",
        "protocol",
    ),
    "datamodules": ("features.deep.augmentation",),
    "preparation": (
        "corpora.joining",
        "corpora.rates",
        "corpora.removal",
        "corpora.selection",
        "features.subject_scaling",
        "protocol",
    ),
}
_BUILDING_BLOCKS = ("painnet.models", "painnet.features", "painnet.corpora", "painnet.ordering")
# A class that painnet's own code names as text: a learner, or a member of a recipe.
_NAMED_CLASS = re.compile(rb'"(painnet(?:\.\w+)+)\.[A-Z]\w*"')

# For each module: the import that it was last seen under, if any, and its source then.
_SEEN: dict[str, tuple[object, bytes]] = {}


def module_of(target: str) -> str:
    module = target.replace(":", ".")
    while "." in module and _find(module, {}) is None:
        module = module.rpartition(".")[0]
    return module


def source_digest(module: str) -> str:
    """Covers a module and all that it imports, leaving out installed libraries. Imports nothing."""
    if module.startswith("painnet."):
        family = module.split(".")[1]
        parts = tuple(f"painnet.{p}" for p in (family, "ordering", *_LEANS_ON.get(family, ())))
        return digest(_sources(module, lambda name, _: name.startswith(parts)))
    package = module.partition(".")[0]

    def is_own(name: str, path: Path) -> bool:
        if name.partition(".")[0] == package or name.startswith(_BUILDING_BLOCKS):
            return True
        return not name.startswith("painnet.") and not any(
            map(path.is_relative_to, _LIBRARY_FOLDERS)
        )

    return digest(_sources(module, is_own))


def _sources(first: str, follows: Callable[[str, Path], bool]) -> dict[str, str]:
    sources: dict[str, str] = {}
    found: dict[str, ModuleSpec | None] = {}
    waiting, seen = [first], {first}
    while waiting:
        name = waiting.pop()
        spec = _find(name, found)
        if spec is None or not (spec.origin or "").endswith(".py"):
            continue
        path = Path(str(spec.origin))
        if follows(name, path):
            source = path.read_bytes().replace(b"\r\n", b"\n")
            _check_not_stale(name, path, source)
            sources[name] = source.decode("latin-1")
            imported = _imported_by(source, spec.parent or "") - seen
            seen |= imported
            waiting += imported
    return sources


def _check_not_stale(name: str, path: Path, source: bytes) -> None:
    """Python runs a module as it was imported. Its score must not be filed under a later edit."""
    imported = getattr(sys.modules.get(name), "__spec__", None)
    earlier, text = _SEEN.get(name, (imported, source))
    if imported is not None and text != source and (earlier is None or earlier is imported):
        _SEEN[name] = imported, text
        raise PainnetError(f"{path} has changed since Python imported it. Reload it, or restart.")
    _SEEN[name] = imported, source


@lru_cache(maxsize=1024)
def _imported_by(source: bytes, package: str) -> frozenset[str]:
    named = _NAMED_CLASS.findall(source) if package.startswith("painnet.") else []
    return frozenset([*_imports(ast.parse(source), package), *map(bytes.decode, named)])


def _imports(parent: ast.AST, package: str) -> Iterator[str]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield base
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif not isinstance(node, ast.expr):  # no expression holds a statement
            yield from _imports(node, package)


def _find(name: str, found: dict[str, ModuleSpec | None]) -> ModuleSpec | None:
    """Like `find_spec`, which would import the parents, and through them perhaps torch."""
    parent, _, _ = name.rpartition(".")
    if not parent:
        try:
            return find_spec(name)
        except (ValueError, ImportError):  # `__main__` has no spec
            return None
    if parent not in found:
        found[parent] = _find(parent, found)
    above = found[parent]
    if above is None or above.submodule_search_locations is None:
        return None
    return PathFinder.find_spec(name, list(above.submodule_search_locations))
