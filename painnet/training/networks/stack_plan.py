"""Which folds train together. Rounding depends on that, so a resumed study keeps to the plan."""

import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from painnet.core.storage import DamagedFile, read_json, write_json
from painnet.training.networks.checkpoints import divide_checkpoint


class StackPlan:
    """Lists of fold numbers, kept in `stacks.json` beside the stacks' checkpoints."""

    def __init__(
        self, folder: Path, numbers: Sequence[int], done: Collection[int], size: int, machine: str
    ) -> None:
        """Stacks that have begun stay as they are. Others are redrawn if `machine` has changed."""
        self._folder, self._machine = folder, machine
        self.stacks: list[list[int]] = []
        with suppress(DamagedFile):
            saved = read_json(folder / "stacks.json")
            self.stacks = [
                members
                for members in saved["stacks"]
                if saved["machine"] == machine
                or self.checkpoint_path(members).exists()
                or set(members) <= set(done)
            ]
            if saved["machine"] != machine:
                for members in [m for m in self.stacks if len(m) > size and set(m) - set(done)]:
                    self.divide(members, math.ceil(len(members) / size))
        placed = {*done, *(number for members in self.stacks for number in members)}
        if rest := [number for number in numbers if number not in placed]:
            self.stacks += _split(rest, math.ceil(len(rest) / size))
        self._write()

    def checkpoint_path(self, members: Sequence[int]) -> Path:
        return self._folder / f"stack-{members[0]}-of-{len(members)}.safetensors"

    def divide(self, members: list[int], count: int) -> list[list[int]]:
        """Replace a stack by smaller ones, which go on from its checkpoint."""
        parts, path = _split(members, count), self.checkpoint_path(members)
        with suppress(DamagedFile):
            divide_checkpoint(path, members, {self.checkpoint_path(part): part for part in parts})
        position = self.stacks.index(members)
        self.stacks[position : position + 1] = parts
        self._write()
        path.unlink(missing_ok=True)
        return parts

    def _write(self) -> None:
        write_json(self._folder / "stacks.json", {"machine": self._machine, "stacks": self.stacks})


def _split(numbers: list[int], count: int) -> list[list[int]]:
    return [part.tolist() for part in np.array_split(numbers, count)]
