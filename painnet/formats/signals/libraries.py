"""Calling the libraries that read rarer formats. Each is installed on request."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from painnet.errors import PainnetError


class MissingLibrary(PainnetError):
    """No fault of one file, so `data.skip_bad` does not pass over it."""


@contextmanager
def reading(path: Path, kind: str, library: str) -> Iterator[Any]:
    """The library. On a damaged file these raise whatever their parser first trips over."""
    try:
        module = import_module(library)
    except ImportError:
        raise MissingLibrary(f"{path} is {kind} file. To read it: pip install {library}") from None
    try:
        yield module
    except (PainnetError, MemoryError):
        raise
    except Exception as error:
        raise PainnetError(
            f"{path} cannot be read as {kind} file ({type(error).__name__}: {error}). "
            "Export it again."
        ) from None
