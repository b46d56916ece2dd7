"""Content digests of many files, remembered for as long as a file is untouched."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from painnet.core.cache import cache_root
from painnet.core.storage import read_arrays, write_arrays
from painnet.core.threads import map_in_threads
from painnet.digests import digest, file_digest
from painnet.errors import PainnetError

UNREADABLE = "unreadable"
THREADS = min(8, os.cpu_count() or 1)

# A second write within one tick of the file system's clock (2 s on FAT) would leave no trace.
SETTLED_AFTER_NS = 3 * 10**9
_MOST_FILES_IN_TASK = 64


def file_digests(paths: Sequence[str], cache_dir: str | None) -> list[str]:
    """`file_digest` of each path, or `UNREADABLE`, which is left for its loader to explain."""
    memo = (
        cache_root(cache_dir)
        / "digests"
        / f"{digest(str(Path.cwd() / paths[0]) if paths else '')}.safetensors"
    )
    known: dict[str, str] = {}
    with suppress(PainnetError, OSError):
        known = read_arrays(memo)[1]
    now = time.time_ns()
    stamps = [_stamp(path, now) for path in paths]
    digests = [known.get(stamp, "") for stamp in stamps]
    unknown = [index for index, found in enumerate(digests) if not found]
    if not unknown:
        return digests

    size = min(_MOST_FILES_IN_TASK, 1 + len(unknown) // (4 * THREADS))
    tasks = (unknown[first : first + size] for first in range(0, len(unknown), size))
    done = map_in_threads(lambda task: [_content(paths[index]) for index in task], tasks, THREADS)
    for index, found in zip(unknown, chain.from_iterable(done), strict=True):
        digests[index] = found
    settled = {s: d for s, d in zip(stamps, digests, strict=True) if s and d != UNREADABLE}
    if settled != known:
        with suppress(PainnetError, OSError):  # the digests are right without it
            memo.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_arrays(memo, {}, settled)
    return digests


def digests_by_path(paths: Iterable[Path], cache_dir: str | None) -> dict[Path, str]:
    distinct = list(dict.fromkeys(paths))
    return dict(zip(distinct, file_digests(list(map(str, distinct)), cache_dir), strict=True))


def _stamp(path: str, now: int) -> str:
    """What any change to the file alters. Empty where that cannot be relied on yet."""
    try:
        state = os.stat(path)  # noqa: PTH116 (a Path for each file is slow)
    except OSError:
        return ""
    changed, written = state.st_ctime_ns, state.st_mtime_ns
    if now - changed < SETTLED_AFTER_NS or abs(now - written) < SETTLED_AFTER_NS:
        return ""
    return f"{state.st_ino} {state.st_size} {written} {changed} {path}"


def _content(path: str) -> str:
    try:
        return file_digest(path)
    except OSError:
        return UNREADABLE
