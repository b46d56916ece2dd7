"""The `signals` columns of a manifest: files with the same channels, and windows cut from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from painnet.corpora.corpus import Trace
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.signals import DATED, SignalFile, SignalSettings, read_signal_file
from painnet.formats.tables.sheet import folded

_NOWHERE = -(2**40)  # an index that no shift brings into a recording
_MOST_FILES_TRIED = 10


@dataclass(frozen=True)
class Cuts:
    """Windows in seconds. NaN stands for where all of a sample's files begin, or end."""

    starts: np.ndarray
    ends: np.ndarray
    offsets: tuple[float, ...]  # seconds to add to each file's clock
    places: list[str]  # where the manifest gives each window, for messages
    skip_bad: bool  # whether a window may lie outside, to be left out later


class Device:
    """The first file that can be read decides which channels there are, and their order."""

    def __init__(self, paths: Sequence[Path], settings: SignalSettings) -> None:
        self.settings = settings
        errors = []
        for path in list(dict.fromkeys(paths))[:_MOST_FILES_TRIED]:
            try:
                self._latest = read_signal_file(path, settings)
                break
            except PainnetError as error:
                errors.append(error)  # loading that file raises it again, beside all other faults
        else:
            raise errors[0]
        self._first = self._latest.path
        self.rates = self._latest.rates
        self.channel_names = {column: column for column in self._latest.channels}

    def read(self, path: Path) -> SignalFile:
        # A long file often serves several recordings in a row.
        file = self._latest
        if file.path != path:
            try:
                file = self._latest = read_signal_file(path, self.settings)
            except PainnetError as error:
                raise BadSample(str(error)) from None
        if set(map(folded, file.channels)) != set(map(folded, self.channel_names)):
            raise BadSample(
                f"{path} has the channels {listed(file.channels, 12)}, but {self._first} has "
                f"{listed(self.channel_names, 12)}. Name them alike, or list those that some "
                "files lack in data.ignore."
            )
        return file


def cut_traces(devices: list[Device], paths: tuple[Path, ...], cuts: Cuts) -> dict[str, Trace]:
    files = [device.read(path) for device, path in zip(devices, paths, strict=True)]
    origins = np.array([file.origin for file in files]) + cuts.offsets
    dated = origins > DATED
    if dated.any() and not np.any(np.fmax(cuts.starts, cuts.ends) > DATED):
        origins[dated] -= origins[dated].min()  # windows count from the first device to start
    finishes = origins + [file.seconds for file in files]
    starts, ends = cuts.starts, cuts.ends
    if np.ptp(origins) and origins.max() < finishes.min():
        starts, ends = (
            np.nan_to_num(starts, nan=origins.max()),
            np.nan_to_num(ends, nan=finishes.min()),
        )

    traces = {}
    faults: dict[int, str] = {}
    for device, file, origin in zip(devices, files, origins, strict=True):
        names = {folded(column): name for column, name in device.channel_names.items()}
        windows = cache(partial(_windows, origin=origin, begins=starts, ends=ends, path=file.path))
        for column, values in file.channels.items():
            rate = file.rates[column]
            first, stop, problems = windows(len(values), rate)
            faults = problems | faults
            traces[names[folded(column)]] = Trace(values.copy(), rate, first.copy(), stop.copy())
    if faults and not cuts.skip_bad:
        rows = sorted(faults)
        others = f" So too: {listed((cuts.places[r].rpartition(', ')[2] for r in rows[1:]), 20)}."
        raise BadSample(f"{cuts.places[rows[0]]}: {faults[rows[0]]}{others * (len(rows) > 1)}")
    return traces


def _windows(
    length: int, rate: float, origin: float, begins: np.ndarray, ends: np.ndarray, path: Path
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """First and one-past-last indices, and what is wrong with those that do not fit."""
    first = np.nan_to_num((begins - origin) * rate, nan=0)
    last = np.nan_to_num((ends - origin) * rate, nan=length)
    # Rounding the length, not the end, gives windows of equal duration an equal length.
    starts = np.rint(first)
    stops = np.where(np.isnan(ends), length, starts + np.rint(last - first))
    # Rounding, or a clock that starts at its first tick, may overshoot by one value.
    outside = (starts < -1) | (stops > length + 1) | (starts >= length) | (stops <= 0)
    wrong = outside | (stops <= starts)
    faults = {
        row: f"the window from {origin + first[row] / rate:.12g} to "
        f"{origin + last[row] / rate:.12g} s "
        f"{'does not lie inside' if outside[row] else 'holds no value of'} {path}, which runs "
        f"from {origin:.12g} to {origin + length / rate:.12g} s. "
        "Give start and end in seconds on that clock."
        for row in np.flatnonzero(wrong).tolist()
    }
    shift = np.where(starts < 0, 1, np.where(stops > length, -1, 0))
    bounds = np.clip([starts + shift, stops + shift], 0, length).astype(np.int64)
    bounds[:, wrong] = _NOWHERE
    return bounds[0], bounds[1], faults
