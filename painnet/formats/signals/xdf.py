"""XDF, in which Lab Streaming Layer records several devices and their markers."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

from painnet.errors import PainnetError
from painnet.formats.channel_kinds import kind_of
from painnet.formats.signals.contents import Event, SignalFile, SignalSettings, named_apart
from painnet.formats.signals.libraries import reading
from painnet.formats.signals.timestamps import DEVICE_SLACK, Grid, even_grid

_LEAST_BREAK_SECONDS = 0.2  # devices send in bursts, which are no gaps


def read(path: Path, settings: SignalSettings) -> SignalFile:
    """Streams with a rate are channels, and the others markers. Time starts at the first value."""
    with reading(path, "an XDF", "pyxdf") as pyxdf:
        streams = pyxdf.load_xdf(
            str(path),
            jitter_break_threshold_seconds=_LEAST_BREAK_SECONDS,
            jitter_break_threshold_samples=3,
        )[0]
        streams = [own for own in streams if len(own["time_stamps"])]
        streams = [own for own in streams if not settings.ignores(_first(own["info"], "name"))]
        streams.sort(key=lambda own: _first(own["info"], "name"))
        regular = [own for own in streams if _is_regular(own)]
        zero = min((own["time_stamps"][0] for own in regular), default=0)
        events = [
            Event(at - zero, math.nan, f"{code:.12g}" if not isinstance(code, str) else code)
            for own in streams
            if not _is_regular(own)
            for at, (code, *_) in zip(own["time_stamps"].tolist(), own["time_series"], strict=True)
        ]
        uses = Counter(label for own in regular for label, _, _ in _channels(own["info"]))
        names, signals = [], []
        for own in regular:
            stream, grid = _first(own["info"], "name"), _grid(path, own, zero)
            for (label, unit, kind), values in zip(
                _channels(own["info"]), own["time_series"].T, strict=True
            ):
                names.append(f"{stream}_{label}" if uses[label] > 1 else label)
                signals.append(grid.signal(values.astype(float), unit, kind))
    return SignalFile(path, dict(zip(named_apart(names), signals, strict=True)), sorted(events))


def _first(element: Any, name: str) -> Any:
    """pyxdf gives each XML element as a list."""
    return ((element or {}).get(name) or [""])[0] or ""


def _is_regular(stream: dict[str, Any]) -> bool:
    info = stream["info"]
    is_numbers = _first(info, "channel_format") != "string"
    return (
        is_numbers and float(_first(info, "nominal_srate")) > 0 and len(stream["time_stamps"]) > 1
    )


def _channels(info: dict[str, Any]) -> list[tuple[str, str, str | None]]:
    """Each one's label, unit and kind."""
    count, name = int(_first(info, "channel_count")), _first(info, "name")
    described = (_first(_first(info, "desc"), "channels") or {}).get("channel", [])
    channels = []
    for number, own in enumerate(described if len(described) == count else [None] * count, 1):
        label = _first(own, "label") or (f"{name}_{number}" if count > 1 else name)
        hints = map(kind_of, (label, _first(own, "type"), _first(info, "type")))
        kind = next((kind for kind in hints if kind != "other"), None)
        channels.append((label, _first(own, "unit"), kind))
    return channels


def _grid(path: Path, stream: dict[str, Any], zero: float) -> Grid:
    name, times = _first(stream["info"], "name"), stream["time_stamps"] - zero

    def fault(row: int, message: str) -> PainnetError:
        return PainnetError(f"{path}, stream {name} at {times[row]:.6g} s: {message}")

    return even_grid(times, fault, DEVICE_SLACK)
