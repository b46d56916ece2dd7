"""Several networks for each fold. Each trains as if it were a further fold of the stack."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from painnet.core.storage import DamagedFile, group_of, nest, read_arrays, write_arrays
from painnet.protocol.splits import Fold
from painnet.training.contract import FoldModel


def weights_group(member: int) -> str:
    """Where a fold's arrays keep a member's weights."""
    return f"member{member}" if member else "network"


class Ensembles:
    """A fold's members may be in several stacks. Those that finish early wait on disk."""

    def __init__(self, folds: Sequence[Fold], size: int, workspace: Path) -> None:
        self._size, self._workspace = size, workspace
        # With one network for each fold, a key is the fold's number.
        self.members = {
            fold.number * size + member: replace(fold, member=member)
            for fold in folds
            for member in range(size)
        }

    def trained(self, done: Collection[int]) -> set[int]:
        """The keys of the members that need no training, given the folds that are done."""
        return {k for k, fold in self.members.items() if fold.number in done or self._waits(k)}

    def gather(self, own: int, model: FoldModel) -> Iterator[FoldModel]:
        """The fold's model, if the member with the key `own` was the last of its members."""
        first = model.number * self._size
        keys = range(first, first + self._size)
        if not all(key == own or self._path(key).exists() for key in keys):
            facts = {"failure": model.failure, "curve": model.curve}
            write_arrays(self._path(own), model.arrays, facts)
            return
        members = [model if key == own else self._load(key) for key in keys]
        yield replace(_merged(members), left_out=model.left_out)
        for key in keys:
            self._path(key).unlink(missing_ok=True)

    def _waits(self, key: int) -> bool:
        if self._path(key).exists():
            with suppress(DamagedFile):
                return bool(self._load(key))
            self._path(key).unlink()
        return False

    def _load(self, key: int) -> FoldModel:
        arrays, facts = read_arrays(self._path(key))
        return FoldModel(self.members[key].number, arrays, **facts)

    def _path(self, key: int) -> Path:
        return self._workspace / f"member-{key}.safetensors"


def _merged(members: Sequence[FoldModel]) -> FoldModel:
    """The scaling is the same for all, and the first member's curve stands for the fold."""
    weights = {weights_group(i): group_of(m.arrays, "network") for i, m in enumerate(members)}
    failure = next(filter(None, (member.failure for member in members)), None)
    return replace(members[0], arrays=members[0].arrays | nest(**weights), failure=failure)
