"""Failures that the user can act on. The command line prints them without a traceback."""

from collections.abc import Iterable


class PainnetError(Exception):
    """Names the file or setting at fault, and the fix."""


class BadSample(PainnetError):
    """A file that cannot be read. `data.skip_bad=true` leaves out its samples instead."""


class NothingUsable(PainnetError):
    """The files can be read, but a feature set can describe none of them."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


class WriteError(PainnetError):
    """The disk is full or read-only, which is no fault of the data."""


class Unfinished(PainnetError):
    """A shard was trained, or jobs were submitted, and the study has no results yet."""


def listed(items: Iterable[object], most: int = 6) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most} more"
    return ", ".join(texts)
