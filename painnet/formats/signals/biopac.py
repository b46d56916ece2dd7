"""BIOPAC's AcqKnowledge: its own `.acq` files, and its text export."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings, named_apart
from painnet.formats.signals.libraries import reading
from painnet.formats.signals.tables import columns_of, read_headless
from painnet.formats.signals.units import seconds_in
from painnet.formats.tables.delimited import text_of

SIGNATURE = re.compile(rb"sec/sample\W*\d+ channels?", re.I)

_PREAMBLE = re.compile(r"([\d.,]+) *(\w*sec)/sample\W*(\d+) channels?.*\n", re.I)
_PADDING = ' \t,;"'  # which a spreadsheet adds to short lines


def read_acq(path: Path, settings: SignalSettings) -> SignalFile:
    with reading(path, "a BIOPAC", "bioread") as bioread:
        file = bioread.read(str(path))
        names = named_apart(channel.name for channel in file.channels)
        signals = {
            name: Signal(own.data.astype(float), own.samples_per_second, unit=own.units or "")
            for name, own in zip(names, file.channels, strict=True)
        }
        marks, rate = file.event_markers or [], file.samples_per_second
        # The first marks the start. Some compressed files count all from a place far beyond it.
        finish = max(signal.finish for signal in signals.values())
        zero = marks[0].sample_index if marks and marks[0].sample_index / rate > finish else 0
        events = [
            Event((mark.sample_index - zero) % 2**32 / rate, math.nan, mark.text or mark.type)
            for mark in marks
        ]
    return SignalFile(path, signals, events)


def read_text(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    """The interval, a name and a unit for each channel, a row of ids, a row of counts, values."""
    text = text_of(path, data)
    preamble = _PREAMBLE.search(text)
    count = int(preamble[3]) if preamble else 0
    *lines, body = text[preamble.end() if preamble else 0 :].split("\n", 2 * count + 2)
    lengths = re.findall(r"\d+", lines[-1]) if lines else []
    if not preamble or len(lengths) != count or "ch" not in lines[-2].lower():
        raise PainnetError(f"{path} has lost a part of AcqKnowledge's header. Export it again.")
    rate = 1 / (float(preamble[1].replace(",", ".")) * (seconds_in(preamble[2]) or 1))
    names = named_apart(line.strip(_PADDING) for line in lines[:-2:2])
    clock = [] if lines[-2].lstrip(_PADDING).lower().startswith("ch") else [""]
    sheet = read_headless(path, body, clock + names, text.count("\n", 0, len(text) - len(body)))
    channels = columns_of(sheet, [n for n in names if not settings.ignores(n)], settings)[0]
    longest, signals = max(map(int, lengths)), {}
    if len(sheet) < longest:
        raise PainnetError(f"{path} has {len(sheet):,} of its {longest:,} rows. Export it again.")
    for name, unit, length in zip(names, lines[1:-2:2], map(int, lengths), strict=True):
        if name in channels:
            whole = Signal(channels[name][:longest], round(rate, 6), unit=unit.strip(_PADDING))
            signals[name] = _slowed(whole, length)
    return SignalFile(path, signals)


def _slowed(signal: Signal, length: int) -> Signal:
    """A slower channel is either filled in, or has blanks between or below its values."""
    values = signal.values[~np.isnan(signal.values)]
    divider = round(len(signal.values) / max(length, 1))
    if len(values) != length or divider < 2:
        return signal
    return replace(signal, values=values, rate=signal.rate / divider)
