"""SenseEmotion's processed release: an array of windows for each subject and channel."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from painnet.core.storage import Arrays
from painnet.corpora.corpus import Corpus, Trace
from painnet.corpora.locations import existing_folder, files_like, wrong_layout
from painnet.corpora.public.inventory import Inventory, lone_window
from painnet.errors import BadSample
from painnet.formats.arrays import open_array, read_classes

RATE = 256.0
WINDOW = 1664
CHANNELS = ("ecg", "emg", "gsr", "rsp")
MOST_WINDOWS = 10_000  # of one subject, who has 120 events

# Copies are shifted by up to 1 s either way in steps of 250 ms, so two lie up to 2 s apart.
_LAGS = range(0, 513, 64)
_COMPARED = slice(448, 704)
_LEAST_CORRELATION_OF_COPIES = 0.995
_FILE = r"(train|test)/(ecg|emg|gsr|rsp)/([^/]+)_(data|label)s?\.np[yz]"
_FIX = "Point it at the processed release, or read the raw recordings with data=manifest."


def read(root: str, cache_dir: str | None = None, skip_bad: bool = False) -> Corpus:
    """Each event is one sample, labelled T0 to T3. A subject in Test is read from there alone."""
    files = files_like(
        existing_folder(root, _FIX), _FILE, lambda match: tuple(map(str.lower, match.groups()))
    )
    if not files:
        raise wrong_layout(root, "{Train,Test}/{ECG,EMG,GSR,RSP}/<subject>_{data,label}.npy", _FIX)
    inventory = Inventory(cache_dir, skip_bad)
    channels = [name for name in CHANNELS if any(key[1] == name for key in files)]
    present = {(split, person) for split, _, person, _ in files}
    groups, splits, missing = {}, {}, {}
    for person in sorted({person for _, person in present}):
        split = "test" if ("test", person) in present else "train"
        keys = [(split, name, person, role) for role in ("data", "label") for name in channels]
        path = next(path for key, path in files.items() if key[2] == person)
        subject = Path(path).name[: len(person)]
        if split == "test" and ("train", person) in present:
            reason = "Train may hold shifted copies of the subject's events in Test"
            inventory.leave_out("run", f"Train/{subject}", reason)
        if absent := [key for key in keys if key not in files]:
            _, name, _, role = absent[0]
            missing[subject] = f"{root} has no {split.title()}/{name.upper()}/{subject}_{role}.npy."
        else:
            groups[subject], splits[subject] = [files[key] for key in keys], split
    inventory.refuse("subject", missing)

    windows_in = lru_cache(maxsize=64)(_windows)
    for subject, found in inventory.inspect("subject", groups, _events).items():
        paths = dict(zip(channels, found.paths, strict=False))
        for row, label in enumerate(found.facts["labels"].tolist()):
            name = f"{subject}-{row:04d}"
            if found.facts["kept"][row]:
                sample = {"sample": name, "subject": subject, "label": f"T{label}"}
                load = partial(_traces, windows_in, paths, row)
                inventory.add(
                    [sample | {"split": splits[subject]}],
                    f"{found.digest}:{row}",
                    load,
                    [*paths.values()],
                )
            else:
                inventory.leave_out("sample", name, "it is a shifted copy of another sample")
    return inventory.corpus(root, channels, RATE)


def _windows(path: str) -> np.ndarray:
    array = open_array(path)
    if array.size != len(array) * WINDOW or WINDOW not in array.shape[1:]:
        raise BadSample(f"{path} has shape {array.shape}, not (windows, {WINDOW}). {_FIX}")
    if len(array) > MOST_WINDOWS:
        raise BadSample(f"{path} has {len(array):,} windows; the limit is {MOST_WINDOWS:,}.")
    return array.reshape(len(array), WINDOW)


def _events(paths: list[str]) -> Arrays:
    data_paths, label_paths = paths[: len(paths) // 2], paths[len(paths) // 2 :]
    channels = [_windows(path) for path in data_paths]
    labels = [read_classes(p, len(c), 4) for p, c in zip(label_paths, channels, strict=True)]
    for path, other in zip(label_paths, labels, strict=True):
        if not np.array_equal(other, labels[0]):
            raise BadSample(
                f"{path} and {label_paths[0]} differ, so their channels do not hold the same "
                "events. Unpack them again."
            )
    kept = np.zeros(len(labels[0]), bool)
    for label in np.unique(labels[0]):
        rows = np.flatnonzero(labels[0] == label)
        kept[rows[_one_of_each_event([channel[rows] for channel in channels])]] = True
    return {"labels": labels[0], "kept": kept}


def _one_of_each_event(channels: list[np.ndarray]) -> list[int]:
    """Of windows that are shifted copies of each other, the middle one."""
    reach = slice(_COMPARED.start, _COMPARED.stop + _LAGS[-1])
    stretch = np.stack([values[:, reach] for values in channels], axis=1, dtype=np.float64)
    stretch[~np.isfinite(stretch)] = 0
    all_slopes = np.diff(stretch)

    def shapes(lag: int) -> np.ndarray:
        # Slopes at unit length, since a copy may have been scaled or detrended on its own.
        slopes = all_slopes[..., lag : lag + _COMPARED.stop - _COMPARED.start - 1]
        slopes = _unit(slopes - slopes.mean(axis=-1, keepdims=True)).astype(np.float32)
        return _unit(slopes.reshape(len(slopes), -1))

    unshifted = shapes(0)
    precedes = np.zeros((len(unshifted),) * 2, bool)
    for lag in _LAGS:
        precedes |= shapes(lag) @ unshifted.T > _LEAST_CORRELATION_OF_COPIES
    if np.count_nonzero(precedes) == np.count_nonzero(precedes.diagonal()):
        return list(range(len(precedes)))
    from scipy.sparse.csgraph import connected_components

    count, events = connected_components(precedes, directed=False)
    off_centre = abs(precedes.sum(axis=0) - precedes.sum(axis=1))
    members = (np.flatnonzero(events == event) for event in range(count))
    return [int(rows[off_centre[rows].argmin()]) for rows in members]


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    vectors *= 1 / np.where(lengths > 0, lengths, 1)
    return vectors


def _traces(
    windows_in: Callable[[str], np.ndarray], paths: dict[str, str], row: int
) -> dict[str, Trace]:
    return lone_window({name: windows_in(path)[row] for name, path in paths.items()}, RATE)
