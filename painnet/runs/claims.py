"""Who is training which folds of a run. The system frees a claim however its process ends."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import gcd
from pathlib import Path

from filelock import FileLock, Timeout

from painnet.core.storage import make_folder, writing
from painnet.errors import PainnetError


@dataclass(frozen=True)
class Shard:
    """Every `count`-th fold, from the `number`-th on. A whole study is 1/1."""

    number: int
    count: int

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    @property
    def name(self) -> str:
        return f"shard-{self.number}-of-{self.count}"

    def holds(self, fold: int) -> bool:
        return fold % self.count == self.number - 1

    def overlaps(self, other: "Shard") -> bool:
        return (self.number - other.number) % gcd(self.count, other.count) == 0


class Claims:
    def __init__(self, run_dir: Path) -> None:
        self._run_dir, self._folder = run_dir, run_dir / ".locks"

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Held briefly, by whoever claims a shard or writes what all shards share."""
        lock = FileLock(make_folder(self._folder) / "run.lock")
        with writing(self._folder):
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def running(self) -> list[Shard]:
        """Ask during a `turn`."""
        shards = []
        for path in sorted(self._folder.glob("shard-*.lock")):
            try:
                with FileLock(path, timeout=0):
                    pass
            except Timeout:
                shards.append(Shard(*map(int, re.findall(r"\d+", path.name))))
        return shards

    @contextmanager
    def held(self, shard: Shard) -> Iterator[None]:
        """Enter during a `turn`."""
        for other in self.running():
            if shard.overlaps(other):
                which = f"shard={other} of " if other.count > 1 else ""
                raise PainnetError(
                    f"Another command is training {which}the run in {self._run_dir}. "
                    "Wait for it, or stop it."
                )
        with FileLock(self._folder / f"{shard.name}.lock"):
            yield
