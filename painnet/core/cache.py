"""Extracted features on disk, keyed by content, settings and code."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

from painnet.core.room import require_disk
from painnet.core.sources import painnet_digest
from painnet.core.storage import (
    PARTIAL_FILES,
    Arrays,
    DamagedFile,
    make_folder,
    read_arrays,
    write_arrays,
    write_atomically,
)
from painnet.digests import digest

_ABANDONED_AFTER_SECONDS = 3600
_AFTER_FEATURES = ("models", "datamodules", "training", "evaluation")
_TITLE = "title.txt"


class Entry(NamedTuple):
    folder: Path
    title: str
    size: int
    written: float


def cache_root(folder: str | None) -> Path:
    return Path(folder).expanduser() if folder else user_cache_path("painnet")


def entries_in(root: Path) -> Iterator[Entry]:
    """Only what painnet wrote, since `cache_dir` may be any folder."""
    for folder in root.glob("*/"):
        if re.fullmatch(r"[0-9a-f]{32}", folder.name) and not folder.is_symlink():
            files = list(folder.iterdir())
            if files and all(own.suffix in (".safetensors", ".partial", ".txt") for own in files):
                title, found = folder / _TITLE, [own.stat() for own in files]
                named = title.read_text("utf-8") if title.exists() else "unnamed"
                size, written = sum(f.st_size for f in found), max(f.st_mtime for f in found)
                yield Entry(folder, named, size, written)


class Cache:
    """`recipe` holds whatever decides the features, besides the data and painnet's own code."""

    def __init__(self, folder: str | None, recipe: object) -> None:
        self._root = cache_root(folder)
        self._folder = self._root / digest(recipe, painnet_digest(_AFTER_FEATURES))
        first = recipe[0] if isinstance(recipe, list | tuple) else recipe
        named = first.get("_name_") if isinstance(first, dict) else first
        self._title = named if isinstance(named, str) else "unnamed"

    def for_step(self, recipe: object) -> "Cache":
        """For a step that several feature sets share."""
        return Cache(str(self._root), recipe)

    def fetch(self, content: object, compute: Callable[[], Arrays]) -> Arrays:
        path = self._folder / f"{digest(content)}.safetensors"
        with suppress(DamagedFile):
            return read_arrays(path)[0]
        arrays = compute()
        # Features describe participants, so other users of the machine may not read them.
        if not self._folder.exists():
            write_atomically(make_folder(self._folder, 0o700) / _TITLE, self._title)
        write_arrays(path, arrays)
        return arrays

    def require_room(self, needed: float, work: str) -> None:
        """What an interrupted run has cached need not be written again."""
        cached = sum(path.stat().st_size for path in self._folder.glob("*.safetensors"))
        fix = "Free some with `painnet cache --clear`, or set cache_dir to a larger disk."
        require_disk(needed - cached, self._root, work, fix)

    def remove_abandoned_writes(self) -> None:
        for path in self._folder.glob(PARTIAL_FILES):
            with suppress(FileNotFoundError):  # another study may be about to rename it
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
