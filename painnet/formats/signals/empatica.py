"""Empatica's E4 export: a file with no header for each sensor, and its beats and tags."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.channel_kinds import kind_of
from painnet.formats.signals.beats import RATE, held
from painnet.formats.signals.clocks import moments_of
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings
from painnet.formats.signals.tables import padded, read_headless
from painnet.formats.tables.delimited import text_of
from painnet.formats.tables.numerals import number_in
from painnet.formats.tables.sheet import Sheet, contents_of, read_signal_table

# Each column has its start, then its rate, then the values.
SIGNATURE = re.compile(
    rb'\A(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*"?'
    rb"(?:1\d{9}(?:[.,]\d*)?|1[.,]\d+[eE]\+0?9|\d{4}-\d\d-\d\d[ T][\d:.]+)"
    rb'"?(?:[,;\t][^\r\n]*)? *[\r\n]'
)

_SENSORS = {"eda": "eda", "bvp": "bvp", "temp": "level", "acc": "motion", "hr": "level"}
_UNITS = {"eda": "uS", "ibi": "s"}
_NAME = re.compile(rf"(?:.*[\W_])?({'|'.join([*_SENSORS, 'ibi', 'tags'])})(?:[\W_].*)?\.csv", re.I)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+")
_RATES = re.compile(r'\s+"?\d{1,5}(?![\d:-])')  # the second line
_MOST_RATE = 10_000
_FIX = "Export it again."


def read_file(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    text = text_of(path, data).lstrip()
    first = text.partition("\n")[0]
    if "ibi" in first.lower():
        return SignalFile(path, {"ibi": _beats(path, text)})
    starts = re.findall(rf"{_DATE.pattern}|1\d{{9}}|1[.,]\d+[eE]", first)
    if date := _DATE.search(first):
        with suppress(ValueError):  # the cell is then reported as no number
            start = datetime.fromisoformat(date[0]).replace(tzinfo=UTC).timestamp()
            text = text.replace(date[0], str(start), len(starts))
    kind = kind_of(path.stem)
    names = ["value" if kind == "other" else kind]
    if len(starts) > 1:
        names = list("xyz") if len(starts) == 3 else [f"value{n + 1}" for n in range(len(starts))]
    if _RATES.match(text, len(text.partition("\n")[0])):
        sheet = read_headless(path, text, names)
        return _below_start_and_rate(sheet, 0, settings)
    raise PainnetError(
        f"{path} has no header. Add a first line that names each column, or name them as in "
        "data.header=[time,eda]."
    )


def under_header(sheet: Sheet, settings: SignalSettings) -> SignalFile | None:
    """A start and a rate must never pass for values, whatever stands above them."""
    cells = next(iter(sheet.columns.values()))[:8].to_pylist()
    numbers = [number_in(str(cell)) or 0 for cell in cells]
    row = next((row for row, number in enumerate(numbers) if number > 0), 0)
    if len(numbers) > row + 2 and 1e9 < numbers[row] < 4e9 and 0 < numbers[row + 1] <= _MOST_RATE:
        return _below_start_and_rate(sheet, row, settings)
    return None


def _below_start_and_rate(sheet: Sheet, row: int, settings: SignalSettings) -> SignalFile:
    signals = {}
    for name in sheet.columns:
        if not settings.ignores(name):
            values = sheet.numbers(name, _FIX)[row:]
            if len(values) < 3 or not (values[0] > 1e9 and 0 < values[1] <= _MOST_RATE):
                raise sheet.fault(row, f"'{name}' lacks its start, its rate or values. {_FIX}")
            # Above a single column may stand a title, which names no channel.
            kind = kind_of(sheet.path.stem)
            titled = len(sheet.columns) == 1 and kind_of(name) == "other" != kind
            signals[kind if titled else name] = Signal(
                values[2:], float(values[1]), float(values[0])
            )
    return SignalFile(sheet.path, signals)


def files_in(files: list[Path]) -> dict[str, Path]:
    """Those of a session, by what they hold. Empty if this is no such export."""
    found: dict[str, Path] = {}
    for path in files:
        if (name := _NAME.fullmatch(path.name)) and found.setdefault(name[1].lower(), path) != path:
            raise PainnetError(f"{found[name[1].lower()]} and {path} are of one sensor. Keep one.")
    sensor = next((found[name] for name in _SENSORS if name in found), None)
    is_export = sensor and SIGNATURE.search(contents_of(sensor, 256).replace(b"\0", b""))
    return found if is_export else {}


def read_session(folder: Path, files: dict[str, Path], settings: SignalSettings) -> SignalFile:
    signals = {}
    for sensor, kind in _SENSORS.items():
        if sensor in files and not settings.ignores(sensor):
            own = read_file(files[sensor], contents_of(files[sensor]), SignalSettings()).signals
            for axis, signal in own.items():
                name = f"{sensor}_{axis}" if len(own) > 1 else sensor
                signals[name] = replace(signal, kind=kind, unit=_UNITS.get(sensor, ""))
    if not signals:
        return SignalFile(folder, {})
    origin = min(signal.origin for signal in signals.values())
    finish = max(signal.finish for signal in signals.values())
    if rates := signals.get("hr"):  # it starts 10 s late, and is too slow for a short window
        times = max(round(RATE / rates.rate), 1)
        finer = replace(rates, values=rates.values.repeat(times), rate=rates.rate * times)
        signals["hr"] = padded(finer, origin, finish)
    if "ibi" in files and not settings.ignores("ibi"):
        text = _text_if_any(files["ibi"])
        signals["ibi"] = _beats(files["ibi"], text, origin, finish)
    events = []
    if "tags" in files and (text := _text_if_any(files["tags"])):
        tags = moments_of(read_headless(files["tags"], text, ["tag"]), "tag")
        tags = np.sort(tags[~np.isnan(tags)]).tolist()
        events = [Event(at, math.nan, str(number)) for number, at in enumerate(tags, 1)]
    return SignalFile(folder, signals, events)


def _text_if_any(path: Path) -> str:
    data = contents_of(path)
    return text_of(path, data).lstrip() if data.strip() else ""


def _beats(path: Path, text: str, origin: float = math.nan, finish: float = math.nan) -> Signal:
    """Below the start, each row has a beat's time since then, and its interval."""
    first, _, rows = text.partition("\n")
    ends = intervals = np.empty(0)
    if rows.strip():
        start = re.sub(r'(?i)["\s,;]*ibi.*', "", first)
        start = moments_of(read_signal_table(path, data=f"start\n{start}\n".encode()), "start")[0]
        sheet = read_headless(path, rows, ["time", "interval"], 1)
        ends, intervals = start + sheet.numbers("time", _FIX), sheet.numbers("interval", _FIX)
        ends, intervals = (own[~np.isnan(ends)] for own in (ends, intervals))
        if math.isnan(origin) and len(ends):
            origin, finish = start, ends[-1]
    if math.isnan(origin):
        raise PainnetError(f"{path} holds no beats. Name its folder instead.")
    return replace(held(ends, intervals, origin, finish), unit="s")
