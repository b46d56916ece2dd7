"""A stack's checkpoint: where it lies, reading it, and dividing it."""

from collections.abc import Callable
from pathlib import Path

from painnet.core.storage import Arrays, DamagedFile, read_arrays, write_arrays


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


def lightning_checkpoint(path: Path) -> Path:
    return path.with_suffix(".ckpt")
