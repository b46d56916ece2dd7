"""The text files of Polar Sensor Logger, one for each sensor."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from painnet.errors import PainnetError
from painnet.formats.signals.beats import held
from painnet.formats.signals.clocks import seconds_of
from painnet.formats.signals.contents import Event, Signal, SignalFile, SignalSettings
from painnet.formats.signals.tables import columns_of, on_clock
from painnet.formats.signals.timestamps import DEVICE_SLACK
from painnet.formats.signals.units import seconds_in, split_unit
from painnet.formats.tables.sheet import Sheet, folded, read_records

SIGNATURE = re.compile(rb"Phone timestamp", re.I)

_PHONE = "Phone timestamp"
_FIX = "Export it again."


def read(path: Path, data: bytes, settings: SignalSettings) -> SignalFile:
    """The sensor's clock spaces the values. The phone's says when they began."""
    sheet = read_records(path, [_PHONE])
    phone = seconds_of(sheet, sheet.require(_PHONE, _FIX), _FIX)
    if np.isnan(phone).any():
        raise sheet.fault(int(np.isnan(phone).argmax()), f"'{_PHONE}' is empty. {_FIX}")
    clocks = [n for n in sheet.columns if "timestamp" in folded(n) and n != sheet.find(_PHONE)]
    names = [n for n in sheet.columns if "timestamp" not in folded(n) and not settings.ignores(n)]
    if names and "marker" in folded(names[0]):
        marks = zip(phone.tolist(), sheet.text(names[0]), strict=True)
        return SignalFile(path, {}, [Event(at, np.nan, code) for at, code in marks])
    if not clocks:
        return SignalFile(path, _of_beats(sheet, names, phone), clock=_PHONE)
    times = seconds_of(sheet, clocks[0], _FIX, seconds_in(split_unit(clocks[0])[1]) or 1e-9)
    units = {name: split_unit(name)[1] for name in names}
    channels = columns_of(sheet, names, settings)[0]
    signals = on_clock(sheet, times - times[0], channels, units, slack=DEVICE_SLACK)
    signals = {
        name: replace(own, origin=own.origin + float(phone[0]), kind=_kind(name, own))
        for name, own in signals.items()
    }
    return SignalFile(path, signals, clock=clocks[0])


def _kind(name: str, signal: Signal) -> str | None:
    if folded(name).startswith("channel "):  # the optical sensors' lights
        return "bvp"
    return "motion" if folded(name)[:2] in ("x ", "y ", "z ") else None


def _of_beats(sheet: Sheet, names: list[str], phone: np.ndarray) -> dict[str, Signal]:
    """Beats and heart rates come as the phone gets them."""
    name = next((n for n in names if re.search("interval|^hr\\b", folded(n))), None)
    if name is None:
        raise PainnetError(f"{sheet.path} has no sensor's clock, and no heartbeats. {_FIX}")
    beats = np.maximum.accumulate(phone)
    signal = held(beats, sheet.numbers(name, _FIX), beats[0], beats[-1])
    return {name: replace(signal, unit=split_unit(name)[1])}
