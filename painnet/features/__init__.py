"""Per-sample, label-free descriptions of a corpus, and their cache."""

from importlib import import_module
from typing import Any

# Named as text, so that they load on first use.
_MODULES = {
    "lbp": "face.binary_patterns",
    "lbp_top": "face.binary_patterns",
    "dsift": "face.sift",
    "sift3d": "face.sift",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
