"""Extracted features on disk, keyed by content, settings and code."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from painnet.core.sources import painnet_digest
from painnet.core.storage import (
    PARTIAL_FILES,
    Arrays,
    DamagedFile,
    make_folder,
    read_arrays,
    write_arrays,
)
from painnet.digests import digest

_ABANDONED_AFTER_SECONDS = 3600
_AFTER_FEATURES = ("models", "datamodules", "training", "evaluation")


def cache_root(folder: str | None) -> Path:
    return Path(folder).expanduser() if folder else user_cache_path("painnet")


class Cache:
    """`recipe` holds whatever decides the features, besides the data and painnet's own code."""

    def __init__(self, folder: str | None, recipe: object) -> None:
        self._root = cache_root(folder)
        self._folder = self._root / digest(recipe, painnet_digest(_AFTER_FEATURES))

    def for_step(self, recipe: object) -> "Cache":
        """For a step that several feature sets share."""
        return Cache(str(self._root), recipe)

    def fetch(self, content: object, compute: Callable[[], Arrays]) -> Arrays:
        path = self._folder / f"{digest(content)}.safetensors"
        with suppress(DamagedFile):
            return read_arrays(path)[0]
        arrays = compute()
        # Features describe participants, so other users of the machine may not read them.
        make_folder(self._folder, 0o700)
        write_arrays(path, arrays)
        return arrays

    def remove_abandoned_writes(self) -> None:
        for path in self._folder.glob(PARTIAL_FILES):
            with suppress(FileNotFoundError):  # another study may be about to rename it
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
