"""Files of signals that have the same channels, and windows cut from them."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from painnet.corpora.corpus import Trace
from painnet.corpora.sessions.session import clock_shifts
from painnet.errors import BadSample, PainnetError, listed
from painnet.formats.channel_kinds import kind_of
from painnet.formats.signals import SignalFile, SignalSettings, read_signal_file
from painnet.formats.signals.contents import DATED, Signal
from painnet.formats.signals.libraries import MissingLibrary
from painnet.formats.signals.units import factor_between, match_channels
from painnet.formats.tables.sheet import folded

_NOWHERE = -(2**40)  # an index that no shift brings into a recording
_MOST_FILES_TRIED = 10
_MOST_KEPT_BYTES = 2**27  # a study reads each file for its checks, and for each feature set
_LONGEST_UNCONFIRMED_SECONDS = 1000


@dataclass(frozen=True)
class Cuts:
    """Windows in seconds. NaN stands for where all of a sample's files begin, or end."""

    starts: np.ndarray
    ends: np.ndarray
    offsets: tuple[float, ...]  # seconds to add to each file's clock
    places: list[str]  # where the manifest gives each window, for messages
    skip_bad: bool  # whether a window may lie outside, to be left out later


class Device:
    """The first file that can be read decides which channels there are, and their units."""

    def __init__(self, name: str, paths: Sequence[Path], settings: SignalSettings) -> None:
        self.name, self.settings = name, settings
        self._kept: dict[Path, SignalFile] = {}
        self._lock = threading.Lock()
        errors = []
        for path in list(dict.fromkeys(paths))[:_MOST_FILES_TRIED]:
            try:
                first = self.file(path)
                break
            except BadSample as error:
                errors.append(error)  # loading that file raises it again, beside all other faults
        else:
            raise PainnetError(str(errors[0]))
        self._first, self.left_out = path, first.left_out
        self.signals = {n: replace(own, values=np.empty(0)) for n, own in first.signals.items()}
        self.channel_names = {column: column for column in first.signals}

    @property
    def identity(self) -> tuple[object, ...]:
        """With the files' contents, this decides what is loaded."""
        usual, rare = astuple(self.settings)[:3], astuple(self.settings)[3:]
        rates = {own.rate for own in self.signals.values()}
        in_one_table = len(rates) > 1 and self._first.suffix.lower() not in (".edf", ".bdf")
        return (*usual, *rare * any(rare), *sorted(rates) * in_one_table), self.channel_names

    def file(self, path: Path) -> SignalFile:
        """The latest is always kept, since a long file often serves several recordings in a row."""
        if file := self._kept.get(path):
            return file
        try:
            file = read_signal_file(path, self.settings)
        except MissingLibrary:
            raise
        except PainnetError as error:
            raise BadSample(str(error)) from None
        with self._lock:
            while (
                self._kept
                and file.bytes + sum(f.bytes for f in self._kept.values()) > _MOST_KEPT_BYTES
            ):
                self._kept.popitem()
            self._kept[path] = file
        return file

    def channels_in(self, file: SignalFile) -> dict[str, Signal]:
        """Copies, under the corpus's names and in the first file's units."""
        found = match_channels(self.signals, list(file.signals))
        if len(found) != len(self.signals) or len(found) != len(file.signals):
            raise BadSample(
                f"{file.path} has the channels {listed(file.signals, 12)}, but {self._first} has "
                f"{listed(self.signals, 12)}. Name them alike, or list those that some "
                "files lack in data.ignore."
            )
        channels = {}
        for column, name in self.channel_names.items():
            own, unit = file.signals[found[column]], self.signals[column].unit
            if (factor := factor_between(own.unit, unit)) is None:
                raise BadSample(
                    f"{file.path} gives {column} in {own.unit}, but {self._first} in {unit}. "
                    "Export them alike."
                )
            channels[name] = replace(own, values=own.values * factor)
        return channels


def name_channels_apart(devices: list[Device]) -> None:
    """Put a device's name before a channel that two have, or whose own name says too little."""
    uses = Counter(folded(column) for device in devices for column in device.channel_names)
    for device in devices:
        for column in device.channel_names:
            vague = len(device.channel_names) == 1 and kind_of(column) == "other"
            if device.name not in ("", folded(column)) and (vague or uses[folded(column)] > 1):
                device.channel_names[column] = f"{device.name}_{column}"
    uses = Counter(folded(name) for device in devices for name in device.channel_names.values())
    if twice := [name for name, count in uses.items() if count > 1]:
        raise PainnetError(f"Two signal files of a sample both have {listed(twice)}. Rename one.")


def cut_traces(devices: list[Device], paths: tuple[Path, ...], cuts: Cuts) -> dict[str, Trace]:
    files = [device.file(path) for device, path in zip(devices, paths, strict=True)]
    starts, ends = cuts.starts, cuts.ends
    dated = bool(np.any(np.fmax(starts, ends) > DATED))
    shifts = clock_shifts([file.origin for file in files], cuts.offsets, dated)
    signals = {
        name: (replace(signal, origin=signal.origin + shift), file)
        for device, file, shift in zip(devices, files, shifts.tolist(), strict=True)
        for name, signal in device.channels_in(file).items()
    }
    origins, finishes = np.array([(own.origin, own.finish) for own, _ in signals.values()]).T
    if np.ptp(origins) and origins.max() < finishes.min():
        starts = np.nan_to_num(starts, nan=origins.max())
        ends = np.nan_to_num(ends, nan=finishes.min())

    traces = {}
    faults: dict[int, str] = {}
    windows = cache(partial(_windows, begins=starts, ends=ends))
    for name, (own, file) in signals.items():
        first, stop, problems = windows(len(own.values), own.rate, own.origin, file.path)
        faults = problems | faults
        traces[name] = Trace(own.values, own.rate, first.copy(), stop.copy())
        if file.may_be_milliseconds and not problems:
            _require_seconds(file, traces[name])
    if faults and not cuts.skip_bad:
        first_row, *rows = sorted(faults)
        places = dict.fromkeys(cuts.places[row].rpartition(", ")[2] for row in rows)
        others = f" So too: {listed(places, 20)}." * bool(rows)
        raise BadSample(f"{cuts.places[first_row]}: {faults[first_row]}{others}")
    return traces


def _require_seconds(file: SignalFile, trace: Trace) -> None:
    """Read as seconds, a clock in milliseconds makes a file a thousand times as long."""
    if trace.stops.max() <= len(trace.values) / 1000 + 1:
        sign = "every window lies in the file's first thousandth"
    elif (trace.stops - trace.starts).min() > _LONGEST_UNCONFIRMED_SECONDS * trace.rate:
        sign = f"a sample then lasts over {_LONGEST_UNCONFIRMED_SECONDS:,} s"
    else:
        return
    rate = max(signal.rate for signal in file.signals.values())
    raise BadSample(
        f"{file.path}: '{file.clock}', read as seconds, gives {rate:.6g} Hz, and {sign}. If that "
        f"is right, confirm it with data.sampling_rate={rate:.6g}. If the column holds "
        f"milliseconds, set data.sampling_rate={1000 * rate:.6g}."
    )


def _windows(
    length: int, rate: float, origin: float, path: Path, begins: np.ndarray, ends: np.ndarray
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
