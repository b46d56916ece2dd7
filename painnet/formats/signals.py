"""A file of evenly sampled signals: a table, a wearable's export or EDF."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats import edf
from painnet.formats.channel_kinds import kind_of
from painnet.formats.tables.sheet import (
    Sheet,
    contents_of,
    folded,
    ignore_setting,
    optional_column,
    read_signal_table,
)
from painnet.formats.timestamps import Grid, even_grid

# Milliseconds taken for seconds turn 2,000 Hz into 2 Hz, so slower rates must be confirmed.
LEAST_UNCONFIRMED_RATE = 3.0
RATE_TOLERANCE = 0.01
DATED = 1e8  # a clock beyond this many seconds counts from 1970

# Empatica's E4 writes no header. Each column has its start, then its rate, then the values.
_WEARABLE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*"?'
    rb"(?:1\d{9}(?:\.\d*)?|1\.\d+[eE]\+0?9|(?P<date>\d{4}-\d\d-\d\d[ T][\d:.]+))"
    rb'"?(?P<more>[,;\t][^\r\n]*)? *(?=[\r\n])'
)

# A clock must never pass for a channel: it could give away the order of the stimuli.
_CLOCK = re.compile(
    r"(t|time|times|time ?stamps?|seconds|secs?)"
    r"([ _(\[]*(s|secs?|seconds|(?P<fraction>[mμun]s|msec|milliseconds))[)\]]?)?"
)


@dataclass(frozen=True)
class SignalSettings:
    time_column: str | None
    sampling_rate: float | None
    ignore: tuple[str, ...]


@dataclass(frozen=True)
class SignalFile:
    path: Path
    channels: dict[str, np.ndarray]
    rates: dict[str, float]  # Hz
    origin: float  # seconds at the first value

    @property
    def seconds(self) -> float:
        return min(len(values) / self.rates[name] for name, values in self.channels.items())


def read_signal_file(path: Path, settings: SignalSettings, data: bytes | None = None) -> SignalFile:
    """`data` is a part of the file to read instead, under its header."""
    if path.suffix.lower() in edf.SUFFIXES:
        return _from_edf(path, settings)
    data = contents_of(path) if data is None else data
    if wearable := _WEARABLE.match(data):
        data = _with_header(path, data, wearable)
    sheet = read_signal_table(path, data=data)
    if wearable and sheet.source:  # the header is not in the file
        sheet = replace(sheet, source=replace(sheet.source, header_line=0))
    elif wearable and sheet.first_line:
        sheet = replace(sheet, first_line=1)
    ignored = {sheet.find(name) for name in settings.ignore}
    names = [name for name in sheet.columns if name not in ignored]
    clock = None if wearable else _clock_column(sheet, names, settings.time_column)
    channels = {
        name: sheet.numbers(
            name,
            "Keep one header line above the numbers, and write NaN for a missing value. "
            f"If the column is no signal, set {ignore_setting([*settings.ignore, name])}.",
        )
        for name in names
        if name != clock
    }
    if not channels:
        raise PainnetError(f"{path} has no channels. Give each signal a named column.")
    if clock is None and (export := _as_wearable(path, channels)):
        return export
    if wearable:
        raise PainnetError(
            f"{path} has no header. Add a first line that names each column. A wearable's export "
            "needs none if its first row is the start time and its second the rate."
        )
    if clock is not None:
        return _on_its_clock(sheet, clock, channels, settings.sampling_rate)
    if settings.sampling_rate is None:
        raise PainnetError(
            f"{path} has no time column. Set data.sampling_rate in Hz, or name a column of "
            "seconds with data.time_column."
        )
    return SignalFile(path, channels, dict.fromkeys(channels, settings.sampling_rate), 0.0)


def _from_edf(path: Path, settings: SignalSettings) -> SignalFile:
    signals = edf.read_edf(path, settings.ignore)
    if not signals:
        raise PainnetError(f"{path} has no channels. Export it again, or shorten data.ignore.")
    channels = {name: values for name, (values, _) in signals.items()}
    return SignalFile(path, channels, {name: rate for name, (_, rate) in signals.items()}, 0.0)


def _with_header(path: Path, data: bytes, wearable: re.Match[bytes]) -> bytes:
    """Put names above the columns, and the start in Unix time."""
    mark, *more = re.findall(rb"^[,;\t]|\d[^,;\t]*", wearable["more"] or b",")
    kind = kind_of(path.stem)
    names = ["value" if kind == "other" else kind]
    if more:
        names = list("xyz") if len(more) == 2 else [f"value{n + 1}" for n in range(len(more) + 1)]
    if wearable["date"]:
        with suppress(ValueError):  # the cell is then reported as no number
            start = datetime.fromisoformat(wearable["date"].decode()).replace(tzinfo=UTC)
            data = data.replace(wearable["date"], str(start.timestamp()).encode(), len(names))
    ending = mark * (wearable["more"] or b"").rstrip().endswith(mark)
    header = mark.join(name.encode() for name in names) + ending
    return header + b"\n" + data.removeprefix(b"\xef\xbb\xbf").lstrip()


def _as_wearable(path: Path, channels: dict[str, np.ndarray]) -> SignalFile | None:
    """A start and a rate must never pass for values, whatever stands above them."""
    first = int(np.isfinite(next(iter(channels.values()))).argmax())
    heads = np.array([values[first : first + 3] for values in channels.values()])
    if heads.shape[1] == 3 and (heads[:, :2] == heads[0, :2]).all():
        start, rate = heads[0, :2].tolist()
        if 1e9 < start < 4e9 and 0 < rate <= 10_000:
            signals = {name: values[first + 2 :] for name, values in channels.items()}
            return SignalFile(path, signals, dict.fromkeys(signals, rate), start)
    return None


def _clock_column(sheet: Sheet, names: list[str], setting: str | None) -> str | None:
    if setting != "time":
        return optional_column(sheet, "time", setting)
    clocks = [(name, match) for name in names if (match := _CLOCK.fullmatch(folded(name)))]
    if len(clocks) > 1:
        raise PainnetError(
            f"{sheet.path}: both '{clocks[0][0]}' and '{clocks[1][0]}' look like time columns. "
            "Name one in data.time_column, and list the other in data.ignore unless it is a signal."
        )
    if clocks and clocks[0][1]["fraction"]:
        raise PainnetError(
            f"{sheet.path}: '{clocks[0][0]}' is not in seconds. Convert it, or set "
            f"{ignore_setting([clocks[0][0]])} and data.sampling_rate."
        )
    return clocks[0][0] if clocks else None


def _on_its_clock(
    sheet: Sheet, clock: str, channels: dict[str, np.ndarray], stated_rate: float | None
) -> SignalFile:
    otherwise = f"or set {ignore_setting([clock])} and data.sampling_rate."
    times = sheet.numbers(clock, f"Write the time in seconds, {otherwise}")
    timed = ~np.isnan(times)
    if not timed.all():
        for values in channels.values():
            if (untimed := ~timed & ~np.isnan(values)).any():
                message = f"'{clock}' is empty. Fill it, {otherwise}"
                raise sheet.fault(int(untimed.argmax()), message)
        times, channels = times[timed], {name: values[timed] for name, values in channels.items()}
    grid = even_grid(sheet.take(timed), times)

    found = f"{sheet.path}: '{clock}', read as seconds, gives {grid.rate:.6g} Hz"
    if stated_rate is None and grid.rate < LEAST_UNCONFIRMED_RATE:
        raise PainnetError(
            f"{found}. If it holds milliseconds or row numbers, convert it to seconds, {otherwise} "
            f"If the rate is right, confirm it with data.sampling_rate={grid.rate:.6g}."
        )
    if stated_rate and not math.isclose(grid.rate, stated_rate, rel_tol=RATE_TOLERANCE):
        raise PainnetError(
            f"{found}, but data.sampling_rate={stated_rate:g}. Correct the setting, or, if the "
            f"column is wrong or in milliseconds, set {ignore_setting([clock])}."
        )
    placed = {name: _placed(values, grid) for name, values in channels.items()}
    return SignalFile(sheet.path, placed, dict.fromkeys(placed, grid.rate), grid.origin)


def _placed(values: np.ndarray, grid: Grid) -> np.ndarray:
    if grid.places[-1] + 1 == len(values):
        return values
    placed = np.full(grid.places[-1] + 1, np.nan)
    placed[grid.places] = values
    return placed
