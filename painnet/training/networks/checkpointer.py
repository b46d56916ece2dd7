"""Writing a stack's checkpoint while training goes on."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from painnet.core.storage import Arrays, write_arrays

# Training waits only while its state is copied. That may take this share of its time.
_MOST_SHARE_OF_TIME = 0.03


class Checkpointer:
    """Saves at the end of an epoch, once `seconds` have passed, without waiting for the disk."""

    def __init__(self, path: Path, seconds: float) -> None:
        self.snapshot: Callable[[], tuple[Arrays, dict[str, Any]]]
        self._path, self._seconds = path, seconds
        self._due = time.monotonic() + seconds
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def save_if_due(self) -> None:
        busy = self._writing is not None and not self._writing.done()
        if not self._seconds or (time.monotonic() >= self._due and not busy):
            self.save()

    def save(self) -> None:
        self.wait()
        began = time.monotonic()
        arrays, facts = self.snapshot()
        now = time.monotonic()
        self._due = now + max(self._seconds, (now - began) / _MOST_SHARE_OF_TIME)
        self._writing = self._writer.submit(write_arrays, self._path, arrays, facts)

    def wait(self) -> None:
        """Until the last checkpoint is on disk. Raises what writing it raised."""
        writing, self._writing = self._writing, None
        if writing is not None:
            writing.result()

    def close(self) -> None:
        self._writer.shutdown()
        self.wait()
