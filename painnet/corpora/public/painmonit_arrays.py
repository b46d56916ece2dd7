"""PainMonit's `np-dataset`: the windows that its authors' scripts cut."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from painnet.core.file_digests import file_digests
from painnet.corpora.corpus import Trace
from painnet.corpora.public.inventory import Inventory, lone_window
from painnet.errors import PainnetError
from painnet.formats.arrays import open_array, read_classes

_CLASSES = {"y_heater": 6, "y_covas": 5, "y": 3}


def add(
    inventory: Inventory, folder: Path, channels: Sequence[str], labels: str, rate: float
) -> None:
    path = folder / "X.npy"
    windows = open_array(path)
    if windows.shape[2:] not in ((len(channels),), (len(channels), 1)):
        raise PainnetError(
            f"{path} has shape {windows.shape}, not (windows, time, {len(channels)}, 1) for "
            f"{', '.join(channels)}. Create it again, or set data.source=raw."
        )
    windows = windows.reshape(windows.shape[:3])
    classes = read_classes(folder / f"{labels}.npy", len(windows), _CLASSES[labels])
    subjects = read_classes(folder / "subjects.npy", len(windows))
    (content,) = file_digests([str(path)], inventory.cache_dir)
    overlaps = False
    for row, (subject, label) in enumerate(zip(subjects, classes, strict=True)):
        name = f"{subject}-{row:05d}"
        # Clinical windows start every half window. Every other one covers each moment once.
        overlaps = row > 0 and not overlaps and _continues(windows[row - 1], windows[row])
        if overlaps:
            inventory.leave_out("sample", name, "half of it is in the window before")
        else:
            sample = {"sample": name, "subject": str(subject), "label": str(label)}
            load = partial(_traces, windows[row], channels, rate)
            inventory.add([sample], f"{content}:{row}", load, [path])


def _continues(first: np.ndarray, second: np.ndarray) -> bool:
    half = len(first) // 2
    shared = second[: len(first) - half]
    return np.array_equal(first[half:], shared, equal_nan=True) and bool(
        (shared != shared[0]).any()
    )


def _traces(window: np.ndarray, channels: Sequence[str], rate: float) -> dict[str, Trace]:
    return lone_window(dict(zip(channels, window.T, strict=True)), rate)
