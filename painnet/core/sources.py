"""Which code is running, for cache keys and the identity of a run. None of it is imported."""

import ast
import os
import platform
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from glob import glob
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

from xxhash import xxh3_128_hexdigest

from painnet.digests import digest
from painnet.errors import PainnetError

PACKAGE = Path(__file__).parents[1]
# These only start studies, or read finished ones.
_NO_RESULTS = ("cli", "launching", "report", "tracking", "analysis")
_LIBRARY_FOLDERS = [
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
]

# For each module: the import that it was last seen under, if any, and its source then.
_SEEN: dict[str, tuple[object, bytes]] = {}


def painnet_digest(skipped: Collection[str] = ()) -> str:
    """Of all of painnet's code that can affect a result, apart from the `skipped` packages."""
    stamps = []
    for file in glob("**/*.py", root_dir=PACKAGE, recursive=True):  # noqa: PTH207 (it is quicker)
        if file.removesuffix(".py").partition(os.sep)[0] not in (*_NO_RESULTS, *skipped):
            found = os.stat(f"{PACKAGE}/{file}")  # noqa: PTH116
            stamps.append((file, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return _digest_of(PACKAGE, tuple(stamps))


@lru_cache(maxsize=4)
def _digest_of(package: Path, stamps: tuple[tuple[str, int, int, int], ...]) -> str:
    sources = {}
    for file, *_ in stamps:
        module = ".".join(["painnet", *Path(file).with_suffix("").parts]).removesuffix(".__init__")
        sources[module] = xxh3_128_hexdigest(_read(module, package / file))
    return digest(sources)


def module_of(target: str) -> str:
    module = target.replace(":", ".")
    while "." in module and _locate(module) is None:
        module = module.rpartition(".")[0]
    return module


def library_version(module: str) -> str | None:
    """None unless the module belongs to an installed library."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:
        return f"Python {platform.python_version()}"
    if not ((path := _locate(package)) and _is_installed(path)):
        return None
    names = sorted(set(_installers().get(package, ())))
    return ", ".join(f"{name} {metadata.version(name)}" for name in names) or None


def source_digest(module: str) -> str:
    """Covers a module and all that it imports, apart from painnet and other installed libraries."""
    sources: dict[str, str] = {}
    waiting, seen = [module], {module}
    while waiting:
        name = waiting.pop()
        package, path = name.partition(".")[0], _locate(name)
        if package == "painnet" or path is None or path.suffix != ".py":
            continue
        if package == module.partition(".")[0] or not _is_installed(path):
            source = _read(name, path)
            sources[name] = source.decode("latin-1")
            parent = name if path.stem == "__init__" else name.rpartition(".")[0]
            imported = _imported_by(source, parent) - seen
            seen |= imported
            waiting += imported
    return digest(sources)


_installers = cache(metadata.packages_distributions)


def _is_installed(path: Path) -> bool:
    return any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def _read(name: str, path: Path) -> bytes:
    """Python runs a module as it was imported. Its score must not be filed under a later edit."""
    source = path.read_bytes().replace(b"\r\n", b"\n")
    imported = getattr(sys.modules.get(name), "__spec__", None)
    earlier, text = _SEEN.get(name, (imported, source))
    if imported is not None and text != source and (earlier is None or earlier is imported):
        _SEEN[name] = imported, text
        raise PainnetError(f"{path} has changed since Python imported it. Reload it, or restart.")
    _SEEN[name] = imported, source
    return source


@lru_cache(maxsize=1024)
def _imported_by(source: bytes, package: str) -> frozenset[str]:
    return frozenset(_imports(ast.parse(source), package))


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


def _locate(name: str) -> Path | None:
    """A module's file, or a folder with no `__init__.py`. `find_spec` would import its parents."""
    package, *inner = name.split(".")
    try:
        spec = find_spec(package)
    except (ValueError, ImportError):  # `__main__` has no spec
        return None
    if spec and spec.has_location and not inner:
        return Path(str(spec.origin))
    places = [Path(top, *inner) for top in (spec and spec.submodule_search_locations) or ()]
    files = [file for own in places for file in (own / "__init__.py", own.with_suffix(".py"))]
    return next((path for path in [*files, *places] if path.exists()), None)
