"""Files that an operating system or a tool left behind, like `._*` and `__MACOSX`."""

from pathlib import Path

LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def is_litter(path: Path, root: Path) -> bool:
    return any(part.startswith(LITTER) for part in path.relative_to(root).parts)
