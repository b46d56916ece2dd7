"""Finding what `data.root` points to."""

import os
import re
from collections.abc import Callable, Hashable, Iterator
from itertools import groupby, islice
from pathlib import Path

from painnet.digests import file_digest
from painnet.errors import PainnetError, listed
from painnet.formats.litter import LITTER, is_litter

MOST_FOLDERS = 50_000

_MOST_DEPTH = 7
_SYSTEM_FOLDERS = ("lost+found", "System Volume Information")
_ARCHIVES = (".zip", ".tar", ".gz", ".xz", ".7z", ".rar")


def existing_root(root: str) -> Path:
    path = Path(root).expanduser()
    if not path.exists():
        raise PainnetError(f"data.root={root} does not exist. Check the path.")
    return path


def existing_folder(root: str, fix: str) -> Path:
    path = existing_root(root)
    if not path.is_dir():
        raise PainnetError(f"data.root={root} is a file, not a folder. {fix}")
    return path


def folder_holding(root: str, pattern: str, fix: str) -> Path:
    """The one folder with a match for `pattern`: the root, or where an archive unpacked in it."""
    path = existing_folder(root, fix)
    for below in (".", "*", "*/*"):
        folders = [path] if below == "." else sorted(path.glob(below))
        found = [f for f in folders if not is_litter(f, path) and any(f.glob(pattern))]
        if len(found) == 1:
            return found[0]
        if found:
            raise PainnetError(f"data.root={root} holds several: {listed(found)}. Point at one.")
    contents = listed(sorted(item.name for item in path.glob("*"))) or "nothing"
    raise PainnetError(f"data.root={root} has no {pattern}; it holds {contents}. {fix}")


def walk(top: Path) -> Iterator[tuple[str, list[str], list[str]]]:
    """`os.walk` in order, without litter, and through links but never twice through a folder."""
    seen = set()
    for folder, below, files in os.walk(top, onerror=_refuse_unlisted, followlinks=True):
        state = Path(folder).stat()
        identity = (state.st_dev, state.st_ino or folder)
        if identity in seen:
            below.clear()
            continue
        seen.add(identity)
        if len(seen) > MOST_FOLDERS:
            raise PainnetError(
                f"{top} holds over {MOST_FOLDERS:,} folders. Point data.root at the corpus itself."
            )
        too_deep = folder.count(os.sep) - str(top).count(os.sep) >= _MOST_DEPTH
        below[:] = sorted(
            name
            for name in below
            if not (too_deep or name.startswith(LITTER) or name in _SYSTEM_FOLDERS)
        )
        yield folder, below, sorted(name for name in files if not name.startswith(LITTER))


def files_like[Key: Hashable](
    top: Path, pattern: str, key: Callable[[re.Match[str]], Key]
) -> dict[Key, str]:
    """Paths whose end, written with slashes, fits `pattern` in any case.

    A file that was unpacked twice counts once. Two that differ may not share a key.
    """
    fits = re.compile(f"/(?:{pattern})$", re.IGNORECASE).search
    found: dict[Key, str] = {}
    for folder, _, files in walk(top.absolute()):
        # Enough folders for any pattern, with doubled ones taken once.
        above = "/".join(name for name, _ in groupby(Path(folder).parts[-6:], str.casefold))
        for name in files:
            if match := fits(f"/{above}/{name}" if "/" in pattern else f"/{name}"):
                path = f"{folder}{os.sep}{name}"
                first = found.setdefault(key(match), path)
                if first != path and not _same_content(first, path):
                    raise PainnetError(
                        f"{first} and {path} differ, but stand for the same recording. "
                        "Remove one, or point data.root at one copy of the corpus."
                    )
    return found


def wrong_layout(root: str, wanted: str, fix: str) -> PainnetError:
    """Says what was looked for, and shows some of what is there."""
    top = Path(root).expanduser()
    found: list[str] = []
    archives = False
    for folder, below, files in islice(walk(top), 50):
        place = Path(folder).relative_to(top)
        found += [(place / name).as_posix() for name in files[:2]]
        found += [f"{place.as_posix()}/"] * bool(place.parts and not below and not files)
        archives |= any(name.lower().endswith(_ARCHIVES) for name in files)
    shown = ", ".join(found[:3]) + " and more" * (len(found) > 3)
    return PainnetError(
        f"Looked for {wanted} in data.root={root}, but found {shown or 'nothing'}. "
        + ("Unpack the archives first." if archives else fix)
    )


def _same_content(first: str, second: str) -> bool:
    try:
        return file_digest(first) == file_digest(second)
    except OSError:
        return False


def _refuse_unlisted(error: OSError) -> None:
    raise PainnetError(f"Cannot list {error.filename}: {error.strerror}. Check its permissions.")
