"""How much memory and disk are left, so that work which cannot fit is refused before it starts."""

import math
import shutil
from pathlib import Path

import psutil

from painnet.errors import PainnetError


def free_memory() -> float:
    """In bytes, within any limit on this process's address space."""
    process, capped = psutil.Process(), math.inf
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        capped = limit - process.memory_info().vms
    return float(min(psutil.virtual_memory().available + psutil.swap_memory().free, capped))


def require_memory(needed: float, work: str, fix: str) -> None:
    if needed > (free := free_memory()):
        raise PainnetError(
            f"{work} needs about {size_of(needed)} of memory, and {size_of(free)} is free. {fix}"
        )


def require_disk(needed: float, folder: Path, work: str, fix: str) -> None:
    existing = next(own for own in [folder, *folder.absolute().parents] if own.exists())
    if needed > (free := shutil.disk_usage(existing).free):
        raise PainnetError(
            f"{work} needs about {size_of(needed)} in {folder}, and {size_of(free)} is free. {fix}"
        )


def size_of(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
