"""A stack's checkpoint: reading it, dividing it, and writing it while training goes on."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback

from painnet.core.storage import Arrays, DamagedFile, read_arrays, write_arrays

# Training waits only while its state is copied. That may take this share of its time.
_MOST_SHARE_OF_TIME = 0.03


def read_checkpoint(path: Path, say: Callable[[str], None]) -> tuple[Arrays, float]:
    """The state, and the share of the stack's training that it holds. Nothing, if there is none."""
    try:
        if path.exists():
            arrays, facts = read_arrays(path)
            return arrays, facts["share"]
    except DamagedFile:
        say(f"{path} is damaged, so its folds start again.")
        path.unlink()
    return {}, 0


def divide_checkpoint(path: Path, members: list[int], parts: dict[Path, list[int]]) -> None:
    """Give each part of a stack its own folds' state."""
    if not path.exists():
        return
    arrays, facts = read_arrays(path)
    for part_path, part in parts.items():
        places = [members.index(number) for number in part]
        own = {}
        for name, array in arrays.items():
            if name.startswith("losses."):
                own[name] = array[..., places]
            else:  # step counts are shared; all else has the folds along its first axis
                own[name] = array.reshape(len(members), -1)[places] if array.ndim else array
        write_arrays(part_path, own, facts | {"folds": [facts["folds"][i] for i in places]})


class Checkpointer(Callback):
    """Saves at the end of an epoch, once `seconds` have passed, without waiting for the disk."""

    def __init__(self, path: Path, seconds: float) -> None:
        self.snapshot: Callable[[], tuple[Arrays, dict[str, Any]]]
        self._path, self._seconds = path, seconds
        self._due = time.monotonic() + seconds
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def on_train_batch_end(self, *_: Any) -> None:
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
